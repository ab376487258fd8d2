"""Settings under `reputation`."""

from typing import Annotated, Literal

from pydantic import Field

from gigsignal.settings.group import SettingsGroup, Shares, SplitBy

Families = Annotated[tuple[Literal["gaussian", "gamma", "beta", "lognormal"], ...], Field(min_length=1)]
StateCounts = Annotated[tuple[Annotated[int, Field(ge=2, le=12)], ...], Field(min_length=1)]


class StudySettings(SettingsGroup):
    starts: int = Field(default=1000, ge=1)
    """Random starts for each competency, family and number of states."""
    states: StateCounts = (2, 3, 4, 5, 6)
    """The numbers of states to compare, counting the entry state."""
    families: Families = ("gaussian", "gamma", "beta", "lognormal")
    """The emission families to compare."""
    sample_tasks: int = Field(default=61_330, ge=100)
    """The study samples contractors with two or more contracts, up to this many contracts in all."""


class ReputationSettings(SettingsGroup):
    competencies: int = Field(default=5, ge=1, le=30)
    """How many competencies the skills are grouped into. A market with fewer skills gets one for each."""
    split: Shares = (0.56, 0.1, 0.34)
    """The shares of the data that are used for training, validation and testing."""
    split_by: SplitBy = "hash"
    """`hash` of the contractor, or `time`: the oldest contracts train and the newest test."""
    states: StateCounts = (3, 4, 5)
    """The numbers of HMM states to try, in order, until BIC gets worse. They include the entry state, so 2 would put
    every experienced contractor in the same state."""
    families: Families = ("gaussian", "gamma", "beta", "lognormal")
    """The emission families to try."""
    starts: int = Field(default=2, ge=1)
    """Random starts for each competency, family and number of states."""
    search_tasks: int = Field(default=20_000, ge=100)
    """Each HMM's states and family are chosen on a sample of this many contracts. It is then fitted to all of them."""
    max_passes: int = Field(default=20, ge=1)
    """The most passes over all training contracts. An HMM that needs more is reported as not converged."""
    study: StudySettings = StudySettings()
