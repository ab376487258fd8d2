"""Contractors' contracts, as the HMM takes them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Sequences:
    """Flat arrays with a row per contract. Each contractor's rows are contiguous and in time order."""

    ratings: np.ndarray
    """(contracts,), in [0, 1]."""
    lengths: np.ndarray
    """(contractors,): how many contracts each one has."""
    weights: np.ndarray
    """(contracts,), in [0, 1]: the power of a contract's likelihood, and the chance of a transition after it."""
    z: np.ndarray
    """(contracts, signals), standardised: what is known just after a contract. Drives the next transition."""
    x: np.ndarray
    """(contracts, covariates), standardised: a contract's own circumstances. Drives its rating; 0 is neutral."""

    def __post_init__(self) -> None:
        contracts = self.lengths.sum()
        if (self.lengths < 0).any() or any(len(a) != contracts for a in (self.ratings, self.weights, self.z, self.x)):
            raise ValueError(f"lengths add up to {contracts}, so ratings, weights, z and x need as many rows")
        if not all(((a >= 0) & (a <= 1)).all() for a in (self.ratings, self.weights)):
            raise ValueError("ratings and weights must lie in [0, 1]")
        if not all(a.ndim == 2 and np.isfinite(a).all() for a in (self.z, self.x)):
            raise ValueError("z and x must be matrices of finite numbers")

    def __len__(self) -> int:
        return len(self.ratings)

    @property
    def firsts(self) -> np.ndarray:
        """(contractors,): the row of each one's first contract."""
        return np.cumsum(self.lengths) - self.lengths

    def select(self, contractors: np.ndarray, longest: int | None = None) -> "Sequences":
        """These contractors, in this order, each cut to their first `longest` contracts."""
        lengths = self.lengths[contractors].clip(max=longest)
        rows = np.repeat(self.firsts[contractors], lengths) + positions(lengths)
        return Sequences(self.ratings[rows], lengths, self.weights[rows], self.z[rows], self.x[rows])


def positions(lengths: np.ndarray) -> np.ndarray:
    """(contracts,): each contract's place in its contractor's sequence, from 0."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
