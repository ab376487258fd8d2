"""What features are made from, besides the input. Stored with the model, so that scoring makes the same ones."""

from dataclasses import asdict, dataclass
from typing import Any

from gigsignal.hiring.country import Hires
from gigsignal.models.splits import Split


@dataclass(frozen=True)
class FeatureDesign:
    attributes: list[str]
    split: Split
    country_hires: Hires
    typical_amounts: dict[str, float] | None = None
    """The unit of `earning_score`, by currency. A model in format 1 has none, and gets the amounts as they are."""

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"split": asdict(self.split)}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "FeatureDesign":
        return cls(
            stored["attributes"], Split(**stored["split"]), stored["country_hires"], stored.get("typical_amounts")
        )
