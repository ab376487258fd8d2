"""Maximum likelihood for one conditional logit by Newton's method, handling collinear and separating columns."""

from collections.abc import Generator
from dataclasses import dataclass, fields

import numpy as np

_COLLINEAR = 1e-9  # A column is dropped if earlier columns leave no more than this share of its variance unexplained.
_CONVERGED = 1e-9  # Twice the log-likelihood that one more step would gain.
_MAX_PASSES = 100
_PRIOR_SPREAD = 2.5  # For a separating column: the standard deviation of the utility that a typical gap is worth.


@dataclass(frozen=True)
class Sums:
    """What Newton's method needs to know of some pools at given weights. The sums of disjoint pools can be added."""

    pools: int
    bids: int
    log_likelihood: float
    gradient: np.ndarray
    information: np.ndarray
    """[K, K]: minus the Hessian."""
    score_products: np.ndarray
    """[K, K]: the sum of each pool's gradient times itself."""
    responsiveness: float
    """The sum of p (1 - p) over bids: how far probabilities move with utility."""

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))


@dataclass(frozen=True)
class Estimate:
    weights: np.ndarray
    """[K], 0 for a column that was dropped."""
    sums: Sums
    prior: np.ndarray
    """[K]: the precision of the prior on each weight. Above 0 only where a column separates."""
    dropped: dict[int, list[int]]
    """Maps each dropped column to the earlier columns that it is a combination of. The list is empty for a constant."""
    converged: bool

    @property
    def kept(self) -> np.ndarray:
        return np.array([column not in self.dropped for column in range(len(self.weights))])

    @property
    def precision(self) -> np.ndarray:
        return self.sums.information + np.diag(self.prior)


def maximise(at_zero: Sums, gaps: np.ndarray, start: np.ndarray | None = None) -> Generator[np.ndarray, Sums, Estimate]:
    """A generator that yields weights and is sent their `Sums`, so that one pass over the data can serve many fits.

    `gaps` [3, K] sums the differences between bids and their pool's winner: positive, negative and squared.
    """
    above, below, squares = gaps
    typical_gap = squares / np.maximum(above + below, np.finfo(float).tiny)
    dropped = _unidentified(at_zero.information)
    kept = np.array([column not in dropped for column in range(len(typical_gap))])
    separating = kept & ((above == 0) | (below == 0))
    while True:
        prior = separating * (typical_gap / _PRIOR_SPREAD) ** 2
        weights = np.zeros(len(kept)) if start is None else start * kept
        sums = at_zero if start is None else (yield weights)
        if sums.log_likelihood < at_zero.log_likelihood:
            weights, sums = np.zeros(len(kept)), at_zero
        weights, sums, step, converged = yield from _climb(weights, sums, prior, kept)
        # If columns separate only in combination, the gain vanishes but the steps do not shrink.
        escaping = ~separating & (np.abs(step) * typical_gap > 0.01) & (np.abs(step) > 0.005 * np.abs(weights))
        if not escaping.any():
            return Estimate(weights + step * converged, sums, prior, dropped, converged)
        separating |= escaping


def invert(matrix: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The inverse of a positive semi-definite matrix's kept part, with zeros elsewhere, whatever the columns' units."""
    kept = kept & (np.diag(matrix) > 0)
    part, inverse = np.ix_(kept, kept), np.zeros_like(matrix)
    spread = np.sqrt(np.diag(matrix)[kept])
    units = np.outer(spread, spread)
    values, vectors = np.linalg.eigh(matrix[part] / units)
    inverse[part] = (vectors / np.maximum(values, 1e-14)) @ vectors.T / units
    return inverse


def _climb(
    weights: np.ndarray, sums: Sums, prior: np.ndarray, kept: np.ndarray
) -> Generator[np.ndarray, Sums, tuple[np.ndarray, Sums, np.ndarray, bool]]:
    """Takes Newton steps. Returns the last weights, their sums, the next step, and whether that is negligible."""
    length = 1.0
    for _ in range(_MAX_PASSES):
        gradient = sums.gradient - prior * weights
        step = invert(sums.information + np.diag(prior), kept) @ gradient
        if gradient @ step < _CONVERGED:
            return weights, sums, step, True
        trial = weights + length * step
        trial_sums = yield trial
        gain = trial_sums.log_likelihood - sums.log_likelihood - prior @ (trial**2 - weights**2) / 2
        if gain >= 1e-12 * sums.log_likelihood:
            weights, sums, length = trial, trial_sums, min(1.0, 4 * length)
        else:
            length /= 4
    return weights, sums, step, False


def _unidentified(information: np.ndarray) -> dict[int, list[int]]:
    """Finds the constant and collinear columns. Of several collinear columns, the first is kept."""
    spread = np.sqrt(np.maximum(np.diag(information), 0))
    correlation = information / np.maximum(np.outer(spread, spread), np.finfo(float).tiny)
    residual = correlation.copy()
    kept: list[int] = []
    dropped: dict[int, list[int]] = {}
    for column in range(len(spread)):
        if residual[column, column] > _COLLINEAR:
            residual -= np.outer(residual[column], residual[column]) / residual[column, column]
            kept.append(column)
        else:
            shares = np.linalg.solve(correlation[np.ix_(kept, kept)], correlation[kept, column])
            dropped[column] = [other for other, share in zip(kept, shares, strict=True) if abs(share) > 1e-4]
    return dropped
