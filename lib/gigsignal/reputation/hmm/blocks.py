"""Packs contracts into cache-sized blocks for vector instructions: all first contracts, then all second, and so on."""

from typing import NamedTuple

import numpy as np

from gigsignal.reputation.hmm.emissions import DISTRIBUTIONS, Family
from gigsignal.reputation.hmm.sequences import Sequences, positions

_BLOCK_CONTRACTS = 2048
_EDGE = 1e-6  # Rescaling can leave a top rating a rounding error short of 1.


class ContractBlock(NamedTuple):
    """Whole contractors, longest history first, so that each step's contractors are a prefix of the step before's."""

    rows: np.ndarray
    """(contracts,): each contract's row in the `Sequences`."""
    steps: np.ndarray
    """(longest + 1,): where each step's contracts begin. Unsigned, so that numba skips its negative-index checks."""
    weights: np.ndarray
    features: np.ndarray
    """(1 + signals + covariates, contracts): ones, then Z, then X."""
    ends: np.ndarray
    """(3, contracts): the weight in the row for the rating's kind (top, bottom or in between), and 0 in the others."""
    statistics: np.ndarray
    """What the emission family needs to know of each rating: see `Distribution.statistics`."""


def at_ends(ratings: np.ndarray) -> np.ndarray:
    """(3, contracts): whether each rating is at the top, at the bottom, or in between."""
    top, bottom = ratings >= 1 - _EDGE, ratings <= _EDGE
    return np.stack([top, bottom, ~(top | bottom)])


def pack(sequences: Sequences, family: Family) -> list[ContractBlock]:
    order = np.argsort(-sequences.lengths, kind="stable")[: np.count_nonzero(sequences.lengths)]
    firsts, lengths = sequences.firsts[order], sequences.lengths[order].astype(np.int64)
    size = len(sequences) / max(round(len(sequences) / _BLOCK_CONTRACTS), 1)
    cuts = np.flatnonzero(np.diff((np.cumsum(lengths) - lengths) // size)) + 1
    groups = zip(np.split(firsts, cuts), np.split(lengths, cuts), strict=True)
    return [_block(sequences, family, *group) for group in groups] if len(order) else []


def _block(sequences: Sequences, family: Family, firsts: np.ndarray, lengths: np.ndarray) -> ContractBlock:
    widths = np.searchsorted(-lengths, -np.arange(lengths[0]))
    rows = firsts[positions(widths)].astype(np.int64) + np.repeat(np.arange(len(widths)), widths)
    ratings, weights = sequences.ratings[rows].astype(float), sequences.weights[rows].astype(float)
    ends = at_ends(ratings)
    features = np.ascontiguousarray(np.vstack([np.ones(len(rows)), sequences.z[rows].T, sequences.x[rows].T]))
    statistics = DISTRIBUTIONS[family].statistics(np.where(ends[2], ratings, 0.5))
    steps = np.r_[0, np.cumsum(widths)].astype(np.uint64)
    return ContractBlock(rows, steps, weights, features, ends * weights, statistics)
