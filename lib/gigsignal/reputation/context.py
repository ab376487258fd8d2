"""The context of a rating: the same employer's other ratings, and the market's rating level at the time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gigsignal.history.ledger import Ledger
from gigsignal.numerics.time_units import DAY
from gigsignal.reputation.competencies import Norms
from gigsignal.reputation.scans import fading, running_sums

CONTEXT_SCHEMA = (
    "cutoff long, residual double, peers double, peer_total double, peer_ratings double, peer_time long, rehires double"
)
"""The columns that `add_context` adds, besides `weight_0`, `weight_1` and so on."""

_LEVEL_PRIOR_COUNT = 20.0


def add_context(contracts: pd.DataFrame, norms: Norms) -> pd.DataFrame:
    """Adds the context columns. Needs all of a rater's contracts.

    A contract's prediction may use what was known before its `cutoff`: its own end, or its post's first rating if that
    came sooner. Its `peers` are the rater's ratings of other contractors, up to the moment of its own rating.
    """
    contracts = contracts.sort_values(["rater", "rated", "post_id", "contractor_id"], ignore_index=True)
    means = norms.vocabulary.means(contracts.skills)
    ratings = contracts.rating.to_numpy()
    residual = norms.standardised(ratings) - means @ norms.skill_ease
    rated, raters = contracts.rated.to_numpy(), contracts.rater.to_numpy()
    values = np.stack([np.ones(len(contracts)), residual, ratings, rated // DAY])
    pairs = contracts.groupby(["rater", "contractor_id"], sort=False).ngroup().to_numpy()
    own, everyone = (Ledger(accounts, rated).totals(values, accounts, rated + 1) for accounts in (pairs, raters))
    peers, total, peer_ratings, days = everyone - own
    first_rating = contracts.rated.groupby(contracts.post_id).transform("min")
    return contracts.assign(
        cutoff=np.minimum.reduce([first_rating, contracts.ended, rated]),
        residual=residual,
        peers=peers,
        peer_total=total,
        peer_ratings=peer_ratings,
        peer_time=(days // peers.clip(min=1)).astype(np.int64) * DAY,
        rehires=own[0] - 1,
        **{f"weight_{d}": weights for d, weights in enumerate((means @ norms.weights).T)},
    )


@dataclass(frozen=True)
class Calendar:
    """The whole market's ratings, summed by day and competency, and by week and skill."""

    days: np.ndarray
    """[days]: Unix days, rising."""
    weights: np.ndarray
    """[days, competencies]."""
    residuals: np.ndarray
    """[days, competencies]: sums of weight times residual."""
    weekly: pd.DataFrame
    """The `weekly_sums` that the skills' levels come from."""
    now: int
    """The time that today's reputations are for."""
    coverage: float = 1.0
    """The share of the market's contractors whose ratings are summed."""

    def level(self, half_life_days: float) -> "MarketLevel":
        """The recent mean residual in each competency."""
        sums = self.weights, self.residuals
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
