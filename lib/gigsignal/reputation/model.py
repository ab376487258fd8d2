"""The reputation model's parameters. They hold no contractor's or employer's id."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator, TypeAdapter
from scipy import special

from gigsignal.errors import GigsignalError
from gigsignal.models.splits import Split
from gigsignal.reputation.arrays import Array
from gigsignal.reputation.blend import Blend
from gigsignal.reputation.competencies import Norms
from gigsignal.reputation.histories import HmmScalers
from gigsignal.reputation.hmm.model import Fit
from gigsignal.reputation.kalman import Kalman

FORMAT = 1
StoredFit = Annotated[Fit, PlainValidator(Fit.from_dict), PlainSerializer(Fit.to_dict)]
_SKILLS_IN_A_LABEL = 3


@dataclass(frozen=True)
class MappedSkill:
    """A skill's place on a two-dimensional map, on which skills that are asked for together lie close."""

    skill: str
    x: float
    y: float
    competency: int
    tasks: int
    """The number of training contracts with the skill."""


@dataclass(frozen=True)
class Competency:
    top_skills: list[str]
    fit: StoredFit
    """Its HMM. `fit.hmm.means` are the states' expected ratings on [0, 1], the entry state first."""
    transitions: Array
    """[states, states]: the chance of each move, averaged over the training contracts."""
    occupancy: Array
    """[states]: the share of the training contracts that were begun in each state."""

    @property
    def label(self) -> str:
        return ", ".join(self.top_skills[:_SKILLS_IN_A_LABEL]) or "general"


@dataclass(frozen=True)
class Aggregation:
    """The parameters that turn a contractor's signals into a rating on [0, 1]."""

    kalman: Kalman
    blend: Blend
    entry: Array
    """[competencies]: a newcomer's expertise."""


@dataclass(frozen=True)
class Deflation:
    """The logistic curve from expertise on [0, 1] to `score`."""

    center: float
    scale: float

    def __call__(self, expertise: np.ndarray) -> np.ndarray:
        return special.expit((expertise - self.center) / self.scale)


@dataclass(frozen=True)
class Baselines:
    """The paper's two baselines on [0, 1], each with the quadratic that best maps it to the next training rating."""

    prior_tasks: float
    prior_rating: float
    curves: dict[str, Array]

    def raw(self, counts: np.ndarray, totals: np.ndarray) -> dict[str, np.ndarray]:
        return {
            "running_mean": totals / np.where(counts > 0, counts, np.nan),
            "bayesian_average": (self.prior_tasks * self.prior_rating + totals) / (self.prior_tasks + counts),
        }

    def calibrated(self, name: str, raw: np.ndarray) -> np.ndarray:
        return np.polyval(self.curves[name], raw - self.prior_rating)


@dataclass(frozen=True)
class ReputationModel:
    scale: tuple[float, float]
    split: Split
    norms: Norms
    inputs: HmmScalers
    competencies: list[Competency]
    aggregation: Aggregation
    deflation: Deflation
    baselines: Baselines
    skill_map: list[MappedSkill]
    validation: dict[str, float]
    """Mean squared errors, in the user's scale, over the validation contracts that have an earlier contract."""
    warnings: list[str]

    @property
    def span(self) -> float:
        return self.scale[1] - self.scale[0]

    def to_scale(self, ratings: Any) -> Any:
        """Converts ratings from [0, 1] to the user's scale."""
        return self.scale[0] + self.span * ratings

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, **TypeAdapter(ReputationModel).dump_python(self, mode="json")}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "ReputationModel":
        if stored.get("format") != FORMAT:
            raise GigsignalError(
                f"The stored reputation model has format {stored.get('format')}, and this version of gigsignal reads "
                f"format {FORMAT}. Train a new one with `gigsignal run`."
            )
        return TypeAdapter(cls).validate_python(stored)
