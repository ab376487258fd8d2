"""Decayed running sums over rows sorted by owner, then time. Times are Unix microseconds."""

import numpy as np

from gigsignal.numerics.compiled import compiled
from gigsignal.numerics.time_units import DAY

SUM_UNIT = 2.0**-30
"""Values are rounded to multiples of this before summing, so that the order of addition cannot change a sum."""


def fading(elapsed: np.ndarray, half_life_days: float | np.ndarray) -> np.ndarray:
    """The share of its weight that a rating keeps after `elapsed`."""
    return np.exp2(-elapsed / (half_life_days * DAY))


def running_sums(values: np.ndarray, first: np.ndarray, keep: float | np.ndarray = 1.0) -> np.ndarray:
    """[rows, columns]: each row plus `keep` times the sums before it, starting again where `first` [rows] is set."""
    sums = np.array(values, dtype=float, order="C")
    _accumulate(sums, np.ascontiguousarray(np.broadcast_to(keep, sums.shape) * ~first[:, None]))
    return sums


@compiled()
def _accumulate(sums: np.ndarray, keep: np.ndarray) -> None:
    for row in range(1, sums.shape[0]):
        for column in range(sums.shape[1]):
            sums[row, column] += keep[row, column] * sums[row - 1, column]
