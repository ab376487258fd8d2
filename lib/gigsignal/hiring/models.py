"""All that a hiring run learns: who is hired, and whether anybody is."""

from dataclasses import dataclass
from typing import Any

from gigsignal.hiring.model.fill import FillModel
from gigsignal.hiring.model.model import HiringModel
from gigsignal.hiring.model.stored import from_json, to_json


@dataclass(frozen=True)
class Models:
    choice: HiringModel
    fill: FillModel | None
    """None if no post had settled, and in format 1."""
    fill_without_bids: list[float] | None = None
    trial: "Models | None" = None
    """The forward trial's models. They are not published."""

    def to_dict(self) -> dict[str, Any]:
        stored = {
            "model": self.choice.to_dict(),
            "fill": to_json(self.fill),
            "fill_without_bids": self.fill_without_bids,
        }
        return stored | ({"trial_models": self.trial.to_dict()} if self.trial else {})

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Models":
        return cls(
            HiringModel.from_dict(stored["model"]),
            from_json(FillModel, stored.get("fill")),
            stored.get("fill_without_bids"),
            cls.from_dict(stored["trial_models"]) if "trial_models" in stored else None,
        )
