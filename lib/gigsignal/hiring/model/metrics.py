"""How well scores predict hires, pool by pool. A pool without a winner gets NaN."""

import numpy as np

from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import per_bid, per_pool

TOP_N = (1, 2, 3)


def pool_metrics(scores: np.ndarray, pools: Pools) -> dict[str, np.ndarray]:
    """The chance [P] that the winner is among the n best of `scores` [N] when ties are broken by lot.

    NaN scores rank last, tied with each other.
    """
    ranked = np.where(np.isnan(scores), -np.inf, scores)
    winners = per_bid(ranked[pools.winner_rows], pools.sizes)
    ahead = per_pool(np.add, (ranked > winners).astype(np.int32), pools.sizes)
    tied = np.maximum(per_pool(np.add, (ranked == winners).astype(np.int32), pools.sizes), 1)
    return {f"top_{n}": np.where(pools.winner >= 0, np.clip((n - ahead) / tied, 0, 1), np.nan) for n in TOP_N}


def log_likelihood(probabilities: np.ndarray, pools: Pools) -> np.ndarray:
    """The log [P] of each winner's probability, finite even if that underflowed."""
    chosen = np.maximum(probabilities[pools.winner_rows].astype(np.float64), np.finfo(np.float64).tiny)
    return np.where(pools.winner >= 0, np.log(chosen), np.nan)
