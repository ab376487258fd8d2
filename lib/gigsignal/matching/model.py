"""The published matching model. It holds parameters only, and needs only numpy."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from gigsignal.errors import GigsignalError
from gigsignal.hiring.model.model import HiringModel
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import softmax_within_pools
from gigsignal.matching.attributes import retrieval_scores_of
from gigsignal.matching.cuts import Memory
from gigsignal.matching.tables import RANKER, RULE

_FORMAT = 1
_LEAST_SCORE = 1e-6


@dataclass(frozen=True)
class MatchingModel:
    memory: Memory
    ranker: HiringModel | None
    """None where too little could be learned. Candidates are then ranked by their retrieval score."""
    found_share: float
    """How often a post's hire was among its candidates."""

    @property
    def family(self) -> str:
        return RANKER if self.ranker else RULE

    def choice_probabilities(self, pools: Pools) -> np.ndarray:
        """[N]: each candidate's chance, given that one of them is hired."""
        if self.ranker is None:
            return softmax_within_pools(np.log(retrieval_scores_of(pools.values) + _LEAST_SCORE), pools.sizes)
        # Alone, the network learns too much of who was busy at each cut. The logit steadies it.
        utilities = self.ranker.utilities(pools)
        return softmax_within_pools((utilities["dcm"] + utilities["clm"]) / 2, pools.sizes)

    def to_dict(self) -> dict[str, Any]:
        ranker = self.ranker.to_dict() if self.ranker else None
        return {"format": _FORMAT, "memory": asdict(self.memory), "ranker": ranker, "found_share": self.found_share}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "MatchingModel":
        if stored["format"] != _FORMAT:
            raise GigsignalError(
                f"The stored matching model has format {stored['format']}, and this version reads {_FORMAT}. "
                "Train a new one with `gigsignal run`."
            )
        ranker = HiringModel.from_dict(stored["ranker"]) if stored["ranker"] else None
        return cls(Memory(**stored["memory"]), ranker, stored["found_share"])
