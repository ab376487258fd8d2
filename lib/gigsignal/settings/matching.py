"""Settings under `matching`."""

from pydantic import Field, PositiveInt

from gigsignal.settings.group import SettingsGroup


class MatchingSettings(SettingsGroup):
    top: int = Field(default=20, ge=1, le=100)
    """How many contractors are suggested for each open post."""
    max_per_contractor: PositiveInt | None = None
    """The most open posts that one contractor is suggested for. By default there is no limit."""
    history_bids: PositiveInt = 1_000_000
    """The model looks back over two years, or over fewer days if those hold this many bids. Training fixes the days."""
