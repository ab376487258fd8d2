"""Maximum likelihood for one conditional logit by Newton's method, handling collinear and separating columns."""

from collections.abc import Generator
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import torch

_COLLINEAR = 1e-9  # A column is dropped if earlier columns leave no more than this share of its variance unexplained.
_CONVERGED = 1e-9  # Twice the log-likelihood that one more step would gain.
_NEGLIGIBLE_STEP = 1e-4  # In utility, for a typical gap. The last step is still taken, and leaves about its square.
_MAX_PASSES = 100
_MAX_SLOPE_PASSES = 15
_PRIOR_SPREAD = 2.5  # For a separating column: the standard deviation of the utility that a typical gap is worth.


@dataclass(frozen=True)
class Slope:
    """The likelihood of some pools at given weights. The slopes of disjoint pools can be added."""

    log_likelihood: float
    gradient: np.ndarray

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))


@dataclass(frozen=True)
class Sums(Slope):
    """What Newton's method needs to know of some pools at given weights."""

    information: np.ndarray
    """[K, K]: minus the Hessian."""


@dataclass(frozen=True)
class Outline:
    """What is known of some pools before any weights are tried. The outlines of disjoint pools can be added."""

    pools: int
    chance: float
    """The log-likelihood of equal chances."""
    gaps: np.ndarray
    """[3, K]: the sums of the differences between bids and their pool's winner: positive, negative and squared."""

    def __add__(self, other: "Outline") -> "Outline":
        return Outline(self.pools + other.pools, self.chance + other.chance, self.gaps + other.gaps)

    @property
    def typical_gap(self) -> np.ndarray:
        above, below, squares = self.gaps
        return squares / np.maximum(above + below, np.finfo(float).tiny)

    @property
    def tolerance(self) -> np.ndarray:
        """[K]: the largest change in each weight that is negligible."""
        return _NEGLIGIBLE_STEP / np.maximum(self.typical_gap, 1e-100)


@dataclass(frozen=True)
class Estimate:
    weights: np.ndarray
    """[K], 0 for a column that was dropped."""
    sums: Sums
    covariance: np.ndarray
    prior: np.ndarray
    """[K]: the precision of the prior on each weight. Above 0 only where a column separates."""
    dropped: dict[int, list[int]]
    """Maps each dropped column to the earlier columns that it is a combination of. The list is empty for a constant."""
    converged: bool

    @property
    def kept(self) -> np.ndarray:
        return np.array([column not in self.dropped for column in range(len(self.weights))])


def approach(
    start: np.ndarray, covariance: np.ndarray, tolerance: np.ndarray
) -> Generator[np.ndarray, Slope, np.ndarray]:
    """Nears the maximum by BFGS, from a guess at the inverse information. It only saves `climb` dearer passes."""
    weights, slope = start, (yield start)
    for _ in range(_MAX_SLOPE_PASSES):
        step = covariance @ slope.gradient
        if (np.abs(step) < 4 * tolerance).all():  # The step after this one would be far smaller.
            return weights + step
        trial = yield weights + step
        change = slope.gradient - trial.gradient
        if not (np.isfinite(change).all() and step @ change > 0):
            break
        projection = np.eye(len(step)) - np.outer(step, change) / (step @ change)
        covariance = projection @ covariance @ projection.T + np.outer(step, step) / (step @ change)
        # After a step that went too far, the next is shorter. The margin is for float32's rounding.
        if trial.log_likelihood >= (1 + 1e-7) * slope.log_likelihood:
            weights, slope = weights + step, trial
    return weights


def maximise(outline: Outline, start: np.ndarray, slack: float = 1) -> Generator[np.ndarray, Sums, Estimate]:
    """A generator that yields weights and is sent their `Sums`, so that one pass over the data can serve many fits.

    `slack` multiplies the tolerance.
    """
    at_start = yield start
    if start.any() and at_start.log_likelihood < outline.chance:
        start = np.zeros(len(start))
        at_start = yield start
    dropped, typical_gap = _unidentified(at_start.information), outline.typical_gap
    kept = np.array([column not in dropped for column in range(len(start))])
    if (start * typical_gap)[~kept].any():
        # The kept columns take over the part that the dropped ones had in the utilities.
        start = invert(at_start.information, kept) @ at_start.information @ start
        at_start = yield start
    tolerance = slack * outline.tolerance
    separating = kept & (outline.gaps[:2] == 0).any(axis=0)
    while True:
        prior = separating * (typical_gap / _PRIOR_SPREAD) ** 2
        weights, sums, step, converged = yield from climb(start * kept, at_start, prior, kept, tolerance)
        # If columns separate only in combination, the gain vanishes but the steps do not shrink.
        escaping = ~separating & (np.abs(step) * typical_gap > 0.01) & (np.abs(step) > 0.005 * np.abs(weights))
        if not escaping.any():
            covariance = invert(sums.information + np.diag(prior), kept)
            return Estimate(weights + step * converged, sums, covariance, prior, dropped, converged)
        separating |= escaping


def invert(matrix: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The inverse of a positive semi-definite matrix's kept part, with zeros elsewhere, whatever the columns' units."""
    kept = kept & (np.diag(matrix) > 0)
    part, inverse = np.ix_(kept, kept), np.zeros_like(matrix)
    spread = np.sqrt(np.diag(matrix)[kept])
    units = np.outer(spread, spread)
    values, vectors = torch.linalg.eigh(torch.from_numpy(matrix[part] / units))  # Not numpy's, for `one_thread`.
    inverse[part] = (vectors / values.clamp(min=1e-14) @ vectors.T).numpy() / units
    return inverse


def climb(
    weights: np.ndarray, sums: Sums, prior: np.ndarray, kept: np.ndarray, tolerance: np.ndarray
) -> Generator[np.ndarray, Sums, tuple[np.ndarray, Sums, np.ndarray, bool]]:
    """Takes Newton steps. Returns the last weights, their sums, the next step, and whether that is negligible."""
    length = 1.0
    for _ in range(_MAX_PASSES):
        gradient = sums.gradient - prior * weights
        step = invert(sums.information + np.diag(prior), kept) @ gradient
        if gradient @ step < _CONVERGED or (np.abs(step) < tolerance).all():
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
