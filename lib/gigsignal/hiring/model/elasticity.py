"""Own elasticities: by how many percent a bid's probability rises when its raw attribute rises by one percent."""

from dataclasses import dataclass

import numpy as np

from gigsignal.hiring.model.fast_sums import pool_sums
from gigsignal.hiring.model.logit import LogitColumns
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import starts_of, zero_missing


@dataclass(frozen=True)
class Elasticities:
    """The sum of some bids' elasticities for a weight of 1, in a form that needs no raw attribute once the fit is done.

    A bid with value x and chance p has x (1 - p), less a little for the missing values, which follow the pool's mean.
    Pool scaling divides that by the pool's range, and the highest and lowest bids also move the range. A tie for
    either end is a kink, where the slope is the mean of both sides'. Added over a pool, all of this is linear in
    the pool's expected row.
    """

    bids: np.ndarray
    """[C], for the columns other than flags: the bids that have an elasticity."""
    constant: np.ndarray
    """[C]"""
    slopes: np.ndarray
    """float32 [P, C]"""

    @classmethod
    def of(cls, pools: Pools, design: LogitColumns) -> "Elasticities":
        starts, values, scaled = starts_of(pools.sizes), pools.values, pools.scaled
        known = np.broadcast_to(pools.sizes[:, None].astype(np.float32), pools.spans.shape)
        winner = scaled[starts + pools.winner]
        if design.flagged:
            known = pool_sums((~np.isnan(values)).astype(np.float32), starts)
            values, scaled = zero_missing(values), zero_missing(scaled)
        share = 1 / np.maximum(known, 1)
        mean, mean_scaled = pool_sums(values, starts) * share, pool_sums(scaled, starts) * share
        winner = np.where(np.isnan(winner), mean_scaled, winner)

        if design.scaling == "none":
            constant = (known - 1) * mean - (winner - mean_scaled) * pools.spans
            terms = known, constant, np.full_like(mean, -1)
        else:
            # Where all bids are equal, the scaled value jumps at the least change, so there is no slope.
            varies = pools.spans > 0
            lowest = mean / np.maximum(pools.spans, ~varies) - mean_scaled  # In units of the range.
            top = _moving_the_end(pool_sums(np.floor(scaled), starts))
            bottom = _moving_the_end(known - pool_sums(np.ceil(scaled), starts))
            slopes = lowest * (top - bottom) + (top - 1)
            constant = lowest * (known - 1 - top) + known * mean_scaled - top + slopes * winner
            terms = known * varies, constant * varies, slopes * varies
        bids, constant, slopes = (design.with_hourly_price(term, pools.hourly) for term in terms)
        return cls(bids.sum(axis=0, dtype=np.float64), constant.sum(axis=0, dtype=np.float64), slopes)

    def total(self, expected: np.ndarray) -> np.ndarray:
        """[C], from each pool's expected difference from its winner [P, K]."""
        return self.constant + np.einsum("pc,pc->c", self.slopes, expected[:, : len(self.constant)])


def _moving_the_end(bids: np.ndarray) -> np.ndarray:
    """How many of the bids at one end of the range move it: a sole bid does, and tied bids count half."""
    return np.maximum(0.5 * bids, 1)
