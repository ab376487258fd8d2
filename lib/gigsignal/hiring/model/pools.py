"""Bidding pools as flat arrays: no pool is padded."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from gigsignal.hiring.model.scaling import rows_of, scale_within_pools, slices_of, starts_of

_BID_FIELDS = ("values", "scaled")
_LARGEST_VALUE = 1e30  # Leaves float32 room for sums over the largest pool.


@dataclass(frozen=True)
class Pools:
    """P pools with N bids in all, each with A attributes."""

    sizes: np.ndarray
    """int32 [P], at least 1."""
    values: np.ndarray
    """float32 [N, A]: raw attributes in pool order, NaN where missing."""
    scaled: np.ndarray
    """float32 [N, A]: the same after `scale_within_pools`."""
    spans: np.ndarray
    """float32 [P, A]: each pool's highest value less its lowest, taken before the values were rounded."""
    winner: np.ndarray
    """int32 [P]: the hired bid's position in its pool, -1 if there is none."""
    category: np.ndarray
    """str [P]: lower case, empty if there is none."""
    budget: np.ndarray
    """float32 [P], NaN if there is none."""
    hourly: np.ndarray
    """bool [P]."""
    completed: np.ndarray
    """bool [P]: whether the winner completed the job."""
    cluster: np.ndarray
    """int64 [P]: pools with the same number, unless it is 0, are not independent of each other."""

    @classmethod
    def of(
        cls,
        sizes: ArrayLike,
        values: ArrayLike,
        winner: ArrayLike = -1,
        category: ArrayLike = "",
        budget: ArrayLike = np.nan,
        hourly: ArrayLike = False,
        completed: ArrayLike = True,
        cluster: ArrayLike = 0,
    ) -> "Pools":
        """Scales `values` before rounding them to float32. A single value stands for every pool."""
        counts = np.asarray(sizes, np.int32)
        bounded = np.clip(np.asarray(values, np.float64), -_LARGEST_VALUE, _LARGEST_VALUE)
        spans = np.empty((len(counts), bounded.shape[1]), np.float32)

        def column(value: ArrayLike, dtype: type) -> np.ndarray:
            return np.broadcast_to(value, counts.shape).astype(dtype)

        return cls(
            counts,
            bounded.astype(np.float32, order="C"),
            scale_within_pools(bounded, counts, spans),
            spans,
            column(winner, np.int32),
            column(category, object),
            column(np.clip(budget, -_LARGEST_VALUE, _LARGEST_VALUE), np.float32),
            column(hourly, bool),
            column(completed, bool),
            column(cluster, np.int64),
        )

    @classmethod
    def concatenate(cls, blocks: Sequence["Pools"]) -> "Pools":
        if len(blocks) == 1:
            return blocks[0]
        return cls(*(np.concatenate([getattr(block, field.name) for block in blocks]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def winner_rows(self) -> np.ndarray:
        """The row of each pool's hired bid. Meaningless for a pool without one."""
        return starts_of(self.sizes) + self.winner

    @property
    def size_and_budget(self) -> np.ndarray:
        """float32 [P, 2]: the numbers that describe a post as a whole."""
        return np.column_stack([self.sizes, self.budget]).astype(np.float32)

    def take(self, pools: np.ndarray) -> "Pools":
        """The pools at these positions, or where this mask is true."""
        if pools.dtype == bool and pools.all():
            return self
        return self._select(pools, rows_of(self.sizes, pools))

    def slices(self, bids: int) -> Iterator["Pools"]:
        """Views of consecutive pools, with about `bids` bids each."""
        return (self._select(pools, rows) for pools, rows in slices_of(self.sizes, bids))

    def category_codes(self, known: Sequence[str]) -> np.ndarray:
        """Each pool's position in `known`, or `len(known)` for any other category."""
        codes = {name: code for code, name in enumerate(known)}
        return np.array([codes.get(name, len(known)) for name in self.category.tolist()], np.int64)

    def _select(self, pools: np.ndarray | slice, rows: np.ndarray | slice) -> "Pools":
        names = [field.name for field in fields(self)]
        return Pools(*(getattr(self, name)[rows if name in _BID_FIELDS else pools] for name in names))


PoolSource = Callable[[int], Iterable[Pools]]
"""Given an epoch number, reads a split once: the same blocks each time, in an order seeded by the epoch."""


def regroup(blocks: Iterable[Pools], bids: int) -> Iterator[Pools]:
    """The pools that show a choice (a winner and a rival), in chunks of about `bids` bids."""
    waiting: list[Pools] = []
    held = 0
    for block in blocks:
        for part in block.take((block.winner >= 0) & (block.sizes > 1)).slices(bids):
            if waiting and held + len(part.values) > bids:
                yield Pools.concatenate(waiting)
                waiting, held = [], 0
            waiting.append(part)
            held += len(part.values)
    if waiting:
        yield Pools.concatenate(waiting)
