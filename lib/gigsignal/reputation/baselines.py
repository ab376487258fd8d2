"""What reputations are measured against: the paper's two baselines, and the HMMs with no blend."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gigsignal.reputation.arrays import Array
from gigsignal.reputation.blend import BAYESIAN
from gigsignal.reputation.histories import Histories
from gigsignal.reputation.hmm.likelihood import Track
from gigsignal.reputation.hmm.model import Hmm
from gigsignal.reputation.signals import Usual

BASELINES = ("running_mean", BAYESIAN)
HMM_ALONE = "hmm_alone"


@dataclass(frozen=True)
class Baselines:
    """Each estimate on [0, 1] has the quadratic that best maps it to the next training rating."""

    prior_tasks: float
    prior_rating: float
    curves: dict[str, Array]

    @classmethod
    def fit(cls, histories: Histories, rows: np.ndarray, usual: Usual, others: Mapping[str, np.ndarray]) -> "Baselines":
        """Fits the curves to those of the `rows` that have a history."""
        rows, curves = rows[histories.earlier_ratings()[0][rows] > 0], {}
        for name, raw in {**cls(usual.contracts, usual.rating, {}).raw(histories), **others}.items():
            excess = np.linalg.lstsq(np.vander(raw[rows] - usual.rating, 3), histories.ratings[rows] - usual.rating)[0]
            curves[name] = excess + np.array([0, 0, usual.rating])
        return cls(usual.contracts, usual.rating, curves)

    @property
    def others(self) -> list[str]:
        return [name for name in self.curves if name not in BASELINES]

    def raw(self, histories: Histories) -> dict[str, np.ndarray]:
        counts, totals = histories.earlier_ratings()
        return {
            "running_mean": totals / np.where(counts > 0, counts, np.nan),
            BAYESIAN: (self.prior_tasks * self.prior_rating + totals) / (self.prior_tasks + counts),
        }

    def calibrated(self, name: str, raw: np.ndarray) -> np.ndarray:
        return np.polyval(self.curves[name], raw - self.prior_rating)


def hmm_expectations(histories: Histories, hmms: Sequence[Hmm], tracks: Sequence[Track]) -> np.ndarray:
    """[contracts]: the rating that the HMMs expect of each contract, from the states before its cutoff."""
    following = np.column_stack([tracked.following @ hmm.means for tracked, hmm in zip(tracks, hmms, strict=True)])
    means = np.where(histories.earlier[:, None] >= 0, following[histories.earlier], [hmm.means[0] for hmm in hmms])
    return (histories.weights * means).sum(axis=1)
