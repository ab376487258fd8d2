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

    def to_dict(self) -> dict[str, Any]:
        return {"attributes": self.attributes, "split": asdict(self.split), "country_hires": self.country_hires}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "FeatureDesign":
        return cls(stored["attributes"], Split(**stored["split"]), stored["country_hires"])
