"""Contracts laid out for vector instructions: cache-sized blocks, all first contracts, then all second contracts, and so on."""

from typing import NamedTuple

import numpy as np

from gigsignal.reputation.hmm.emissions import DISTRIBUTIONS, Family
from gigsignal.reputation.hmm.sequences import Sequences, positions

_BLOCK_CONTRACTS = 2048
_EDGE = 1e-6  # rescaling leaves a top rating a rounding error short of 1


class ContractBlock(NamedTuple):
    """Whole contractors, longest first, so that those who reach a step are a prefix of those who reached the last."""

    rows: np.ndarray
    """(contracts,): where each contract came from."""
    steps: np.ndarray
    """(longest + 1,): where each step's contracts begin. Unsigned, so that numba need not look out for negative indices."""
    weights: np.ndarray
    features: np.ndarray
    """(1 + signals + covariates, contracts): ones, then Z, then X."""
    ends: np.ndarray
    """(3, contracts): the weight again, in the row of a top, a bottom or an in-between rating."""
    statistics: np.ndarray
    """What the family needs of each rating."""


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
    return ContractBlock(
        rows, np.r_[0, np.cumsum(widths)].astype(np.uint64), weights, features, ends * weights, statistics
    )
