"""Training data that stays on the device when it fits, and is read again on every pass when it doesn't."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch

from gigsignal.errors import SettingsError
from gigsignal.hiring.model.pools import Pools, PoolSource, regroup
from gigsignal.hiring.model.scaling import per_bid

GIGABYTE = 2**30
_CHUNK_BIDS = 2**18  # Pools are shuffled within a chunk, and chunks among themselves.


def find_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise SettingsError("hiring.device is cuda, but torch finds no GPU here. Use auto or cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


@contextmanager
def one_thread() -> Iterator[None]:
    """Keeps each torch operation on one CPU thread.

    Our operations are small. Synchronising threads after each is tens of times slower beside a busy process like a JVM.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@dataclass(frozen=True)
class Chunk:
    """Whole pools: their inputs on the device, and their layout on the host, where batches are planned."""

    inputs: torch.Tensor
    """[N, columns]"""
    sizes: np.ndarray
    winner: np.ndarray

    @property
    def nbytes(self) -> int:
        return self.inputs.nbytes

    def to_device(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.inputs.device)

    def pool_of_bids(self) -> torch.Tensor:
        return self.to_device(per_bid(np.arange(len(self.sizes)), self.sizes))


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


class Cache[Held: Sized]:
    """The chunks that `prepare` makes of a source's pools: cached if all fit the budget, else remade on every pass."""

    def __init__(self, source: PoolSource, prepare: Callable[[Pools], list[Held]], budget_bytes: float) -> None:
        self._source, self._prepare = source, prepare
        self._held: list[Held] | None = []
        self.held_bytes = 0
        for chunk in self._read(0):
            self._held.append(chunk)
            self.held_bytes += chunk.nbytes
            if self.held_bytes > budget_bytes:
                self._held, self.held_bytes = None, 0
                break

    @property
    def holds_all(self) -> bool:
        return self._held is not None

    def __call__(self, epoch: int = 0) -> Iterator[Held]:
        if self._held is None:
            return self._read(epoch)
        held = self._held
        return (held[position] for position in np.random.default_rng(epoch).permutation(len(held)))

    def _read(self, epoch: int) -> Iterator[Held]:
        for pools in regroup(self._source(epoch), _CHUNK_BIDS):
            yield from self._prepare(pools)


ChunkCache = Cache[Chunk]


def log_softmax(utilities: torch.Tensor, pool: torch.Tensor, pools: int) -> torch.Tensor:
    """Log choice probabilities [..., N] from utilities [..., N], where `pool` [N] numbers each bid's pool."""
    index, shape = pool.expand_as(utilities), (*utilities.shape[:-1], pools)
    highest = utilities.new_full(shape, -torch.inf).scatter_reduce_(-1, index, utilities, "amax")
    shifted = utilities - highest.gather(-1, index)
    return shifted - utilities.new_zeros(shape).scatter_add_(-1, index, shifted.exp()).log_().gather(-1, index)
