"""The context of a rating: the same employer's other ratings, and the market's rating level at the time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gigsignal.history.ledger import NEVER, Ledger
from gigsignal.reputation.competencies import Norms
from gigsignal.reputation.scans import DAY, fading, running_sums

CONTEXT_SCHEMA = "cutoff long, residual double, peers double, peer_total double, peer_time long, rehires double"
"""The columns that `add_context` adds, besides `weight_0`, `weight_1` and so on."""

_LEVEL_PRIOR_COUNT = 20.0


def add_context(contracts: pd.DataFrame, norms: Norms) -> pd.DataFrame:
    """Adds the context columns. Needs all of a rater's contracts. Only those marked `informs` are context for others.

    A contract's prediction may use what was known before its `cutoff`: its own end, or its post's first rating if that
    came sooner. Its `peers` are the rater's ratings of other contractors, up to the moment of its own rating.
    """
    contracts = contracts.sort_values(["rater", "rated", "post_id", "contractor_id"], ignore_index=True)
    means = norms.vocabulary.means(contracts.skills)
    residual = norms.standardised(contracts.rating.to_numpy()) - means @ norms.skill_ease
    rated, informs = contracts.rated.to_numpy(), contracts.informs.to_numpy()
    ones, raters = np.ones(len(contracts)), contracts.rater.to_numpy()
    values = np.stack([informs, informs * residual, informs * (rated // DAY), ones])
    pairs = contracts.groupby(["rater", "contractor_id"], sort=False).ngroup().to_numpy()
    own, everyone = (Ledger(accounts, rated).totals(values, accounts, rated + 1) for accounts in (pairs, raters))
    peers, total, days, _ = everyone - own
    first_rating = contracts.rated.where(informs, NEVER).groupby(contracts.post_id).transform("min")
    return contracts.assign(
        cutoff=np.minimum.reduce([first_rating, contracts.ended, rated]),
        residual=residual,
        peers=peers,
        peer_total=total,
        peer_time=(days // peers.clip(min=1)).astype(np.int64) * DAY,
        rehires=own[-1] - 1,
        **{f"weight_{d}": weights for d, weights in enumerate((means @ norms.weights).T)},
    )


@dataclass(frozen=True)
class Calendar:
    """The whole market's ratings, summed by day and competency."""

    days: np.ndarray
    """[days]: Unix days, rising."""
    weights: np.ndarray
    """[days, competencies]."""
    residuals: np.ndarray
    """[days, competencies]: sums of weight times residual."""
    now: int
    """The time of the latest rating."""

    def level(self, half_life_days: float, *, pooled: bool = False) -> "MarketLevel":
        """The recent mean residual in each competency, or in all of them together."""
        sums = [part.sum(axis=1, keepdims=True) if pooled else part for part in (self.weights, self.residuals)]
        days = np.r_[self.days[0] - 1 if len(self.days) else 0, self.days]
        keep = fading(np.diff(days, prepend=days[0]) * DAY, half_life_days)[:, None]
        never = np.zeros(len(days), dtype=bool)
        weights, residuals = (running_sums(np.pad(part, ((1, 0), (0, 0))), never, keep) for part in sums)
        return MarketLevel(days, weights, residuals, half_life_days)


@dataclass(frozen=True)
class MarketLevel:
    """Exponentially decayed sums at the end of each day. The first row is zero, for times before any rating."""

    days: np.ndarray
    weights: np.ndarray
    residuals: np.ndarray
    half_life_days: float

    def at(self, times: np.ndarray) -> np.ndarray:
        """[times, competencies]: the mean residual over the whole days before each time, shrunk toward 0."""
        rows = np.searchsorted(self.days[1:], times // DAY)
        kept = fading((times // DAY - self.days[rows]).clip(min=0) * DAY, self.half_life_days)[:, None]
        return kept * self.residuals[rows] / (kept * self.weights[rows] + _LEVEL_PRIOR_COUNT)
