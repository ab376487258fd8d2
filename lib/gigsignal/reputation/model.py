"""The reputation model's parameters. They hold no contractor's or employer's id."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from pydantic import PlainSerializer, PlainValidator, TypeAdapter

from gigsignal.errors import GigsignalError
from gigsignal.models.splits import Split
from gigsignal.reputation.arrays import Array
from gigsignal.reputation.baselines import Baselines
from gigsignal.reputation.blend import BAYESIAN, PUBLISHED, Blend, Deflation
from gigsignal.reputation.competencies import Norms
from gigsignal.reputation.context import Calendar
from gigsignal.reputation.format_1 import upgraded
from gigsignal.reputation.histories import HmmScalers
from gigsignal.reputation.hmm.model import Fit
from gigsignal.reputation.skill_levels import SkillLevels
from gigsignal.reputation.uncertainty import Uncertainty

FORMAT = 2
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
    """The parameters that turn contractors' ratings into reputations, and into what those are compared with."""

    blends: dict[str, Blend]
    """The full blend, the Bayesian average written as a blend, and the ablations."""
    deflations: dict[str, Deflation]
    """For each blend that can be published."""
    uncertainty: Uncertainty
    baselines: Baselines


@dataclass(frozen=True)
class ReputationModel:
    scale: tuple[float, float]
    split: Split
    norms: Norms
    inputs: HmmScalers
    competencies: list[Competency]
    aggregation: Aggregation
    skill_map: list[MappedSkill]
    warnings: list[str]
    family: str = PUBLISHED
    """The blend that gives the published figures."""
    trial: list[dict[str, Any]] = field(default_factory=list)
    """The forward trial's rows of `metrics`."""

    @property
    def blend(self) -> Blend:
        return self.aggregation.blends[self.family]

    @property
    def deflation(self) -> Deflation:
        return self.aggregation.deflations[self.family]

    @property
    def compared(self) -> list[str]:
        """The predictions that are measured beside the baselines."""
        return [name for name in [*self.aggregation.blends, *self.aggregation.baselines.others] if name != BAYESIAN]

    @property
    def span(self) -> float:
        return self.scale[1] - self.scale[0]

    def offsets(self, calendar: Calendar) -> np.ndarray:
        """Today's offset for each of the vocabulary's `names`, and last for a contract without skills."""
        mixtures, usual = self.norms.vocabulary.mixtures, self.blend.usual
        levels = SkillLevels(calendar, usual.rating).at(mixtures, np.full(mixtures.shape[0], calendar.now))
        return self.blend.offsets(levels)

    def to_scale(self, ratings: Any) -> Any:
        """Converts ratings from [0, 1] to the user's scale."""
        return self.scale[0] + self.span * ratings

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, **TypeAdapter(ReputationModel).dump_python(self, mode="json")}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "ReputationModel":
        if stored.get("format") == 1:
            stored = upgraded(stored)
        elif stored.get("format") != FORMAT:
            raise GigsignalError(
                f"The stored reputation model has format {stored.get('format')}, and this version of gigsignal reads "
                f"formats up to {FORMAT}. Train a new one with `gigsignal run`."
            )
        return TypeAdapter(cls).validate_python(stored)
