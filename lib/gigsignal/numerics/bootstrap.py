"""Confidence intervals from sums that executors can add up.

Independent units (pools, contractors) are hashed into `GROUPS` groups, and only each group's sums reach the driver.
Resampling the groups then has the same variance as resampling the units.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

GROUPS = 200
_RESAMPLES = 1000


def interval(sums: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray]) -> tuple[float, float, float]:
    """A statistic and its 95% interval.

    `sums` is [groups, quantities], in a fixed order. `statistic` maps totals [quantities, ...] to values [...].
    """
    groups = len(sums)
    with np.errstate(divide="ignore", invalid="ignore"):
        value, resampled = float(statistic(sums.sum(axis=0))), statistic((_draws(groups) @ sums).T)
    resampled = resampled[np.isfinite(resampled)]
    if groups < 2 or not len(resampled):
        return value, np.nan, np.nan
    low, high = np.quantile(resampled, [0.025, 0.975])
    return value, float(low), float(high)


@lru_cache(maxsize=16)
def _draws(groups: int) -> np.ndarray:
    """[resamples, groups]: how often each group is drawn. Drawing takes far longer than a statistic does."""
    return np.random.default_rng(0).multinomial(groups, np.full(groups, 1 / groups), _RESAMPLES).astype(float)
