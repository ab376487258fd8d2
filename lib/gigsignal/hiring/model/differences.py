"""Pools as each bid's difference from its pool's winner, and a conditional logit's likelihood on them."""

from dataclasses import dataclass

import numpy as np
import torch

from gigsignal.hiring.model.fast_sums import pool_sums, products, widened
from gigsignal.hiring.model.newton import Slope, Sums
from gigsignal.hiring.model.scaling import per_bid, starts_of

PIECE_VALUES = 250_000
"""About how many values to put in one `Differences`, so that they stay in a CPU's cache."""
_SAFE_UTILITY = 50  # Up to this, the exponentials of a pool add up without overflow in float32.


@dataclass(frozen=True)
class Differences:
    rows: np.ndarray
    """float32 [N, K]. A winner's row is zero."""
    sizes: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, columns: np.ndarray, sizes: np.ndarray, winner: np.ndarray) -> "Differences":
        starts = starts_of(sizes)
        rows = per_bid(columns[starts + winner], sizes)
        return cls(np.subtract(columns, rows, out=rows), sizes, starts)

    def gaps(self) -> np.ndarray:
        """[3, K]: the sums of the positive differences, of the negative ones' sizes, and of the squares."""
        ones, above = np.ones(len(self.rows), np.float32), np.maximum(self.rows, 0)
        sums = [ones @ above, ones @ np.subtract(above, self.rows, out=above)]
        with np.errstate(over="ignore"):
            squares = ones @ np.square(self.rows, out=above)
        if not np.isfinite(squares).all():
            squares = np.square(self.rows, dtype=np.float64).sum(axis=0)
        return np.array([*sums, squares], np.float64)

    def slope(self, weights: np.ndarray) -> Slope:
        """In float32, and several times faster than `sums`."""
        chances, log_likelihood = self._softmax(self.rows @ weights.astype(np.float32))
        return Slope(log_likelihood, -(chances @ self.rows).astype(np.float64))

    def sums(self, weights: np.ndarray) -> Sums:
        """In float64, which tells nearly collinear columns from collinear ones."""
        rows, own = widened(self.rows), slice(len(weights))
        chances, log_likelihood = self._softmax(rows[:, own] @ weights)
        expected = pool_sums(rows, self.starts, chances)
        torch.from_numpy(rows).mul_(torch.from_numpy(np.sqrt(chances))[:, None])  # numpy is slow on short rows.
        return Sums(log_likelihood, -expected.sum(axis=0)[own], (products(rows) - products(expected))[own, own])

    def expected(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The bids' chances [N], and each pool's expected row [P, K], which is minus the pool's gradient."""
        chances, _ = self._softmax(self.rows @ weights.astype(np.float32))
        return chances, pool_sums(self.rows, self.starts, chances).astype(np.float64)

    def _softmax(self, utilities: np.ndarray) -> tuple[np.ndarray, float]:
        """The chances and the log-likelihood. The winner's utility is 0, so its chance is 1 over the pool's total."""
        highest = np.zeros(1, utilities.dtype)
        if utilities.max() > _SAFE_UTILITY:
            highest = np.maximum.reduceat(utilities, self.starts)
            utilities -= per_bid(highest, self.sizes)
        chances = np.exp(utilities, out=utilities)
        totals = np.add.reduceat(chances, self.starts)
        chances /= per_bid(totals, self.sizes)
        return chances, -float((np.log(totals) + highest).sum(dtype=np.float64))
