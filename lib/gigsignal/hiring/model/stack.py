"""Networks of one shape, trained side by side on the same batches as batched matrix products.

Nothing within a step reads a value back from the device: batches are planned on the host from the pools' sizes.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch

from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.resident import Chunk, log_softmax
from gigsignal.hiring.model.scaling import per_bid, rows_of, slices_of, starts_of

_SLICE_BIDS = 4096


def encoded(encode: Callable[[Pools], np.ndarray], device: torch.device) -> Callable[[Pools], list[Chunk]]:
    """Turns pools into a network's inputs, held in half precision so that twice as many fit."""

    def prepare(pools: Pools) -> list[Chunk]:
        inputs = torch.cat([torch.from_numpy(encode(part)).half() for part in pools.slices(_SLICE_BIDS)])
        return [Chunk(inputs.to(device), pools.sizes, pools.winner)]

    return prepare


@dataclass(frozen=True)
class Batch:
    inputs: torch.Tensor
    """[N, columns]"""
    pool: torch.Tensor
    """[N]: each bid's pool, counted from 0."""
    winners: torch.Tensor
    """[P]: rows of `inputs`."""


def batches(chunks: Iterable[Chunk], size: int, random: np.random.Generator) -> Iterator[Batch]:
    """Shuffled batches of about `size` pools."""
    for chunk in chunks:
        order = random.permutation(len(chunk.sizes))
        sizes = chunk.sizes[order]
        # Even batches, because a last one of a few pools would take a full step on mere noise.
        edges = np.linspace(0, len(order), -(-len(order) // size) + 1).round().astype(np.int64)
        starts, first = np.append(starts_of(sizes), sizes.sum()), per_bid(edges[:-1], np.diff(edges))
        rows = chunk.to_device(rows_of(chunk.sizes, order))
        pool = chunk.to_device(per_bid(np.arange(len(order)) - first, sizes))
        winners = chunk.to_device(starts[:-1] - starts[first] + chunk.winner[order])
        for pools, bids in zip(pairwise(edges.tolist()), pairwise(starts[edges].tolist()), strict=True):
            inputs = chunk.inputs.index_select(0, rows[slice(*bids)]).float()
            yield Batch(inputs, pool[slice(*bids)], winners[slice(*pools)])


@dataclass(frozen=True)
class Shape:
    """Where the layers of M networks lie in one tensor [M, parameters], which an optimiser updates in one go."""

    inputs: int
    hidden: tuple[int, ...]
    activation: Callable[[torch.Tensor], torch.Tensor]

    def initial(self, seeds: Sequence[int]) -> torch.Tensor:
        """Glorot-uniform weights and zero biases. A member's start depends on its own seed alone."""
        limits = np.concatenate(
            [np.repeat([np.sqrt(6 / (rows + columns)), 0], [rows * columns, columns]) for rows, columns in self._sizes]
        )
        return torch.from_numpy(
            np.stack([np.random.default_rng(seed).uniform(-limits, limits) for seed in seeds])
        ).float()

    def layers(self, parameters: torch.Tensor) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Views of each layer's weights [M, inputs, outputs] and biases [M, 1, outputs]."""
        parts = parameters.split([size for rows, columns in self._sizes for size in (rows * columns, columns)], dim=1)
        return [
            (weights.unflatten(1, size), biases[:, None])
            for weights, biases, size in zip(parts[::2], parts[1::2], self._sizes, strict=True)
        ]

    def forward(
        self,
        parameters: torch.Tensor,
        inputs: torch.Tensor,
        drop: Callable[[torch.Tensor], torch.Tensor] | None = None,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Utilities [M, N], and the last hidden layer's responses [M, N, width]."""
        *hidden, (output, _) = self.layers(parameters)
        signal = inputs.expand(len(parameters), -1, -1)
        for weights, biases in hidden:
            signal = self.activation(torch.baddbmm(biases, signal, weights))
            signal = drop(signal) if drop else signal
        return torch.bmm(output.mT, signal.mT)[:, 0], signal

    def gradient(
        self, parameters: torch.Tensor, batch: Batch, drop: Callable[[torch.Tensor], torch.Tensor] | None = None
    ) -> torch.Tensor:
        """[M, parameters]: of each member's mean negative log-likelihood."""
        parameters = parameters.detach().requires_grad_()
        utilities, _ = self.forward(parameters, batch.inputs, drop)
        errors = log_softmax(utilities.detach(), batch.pool, len(batch.winners)).exp_()
        errors[:, batch.winners] -= 1
        # Passing `errors` as grad_outputs would make torch import sympy, which takes half a second.
        return torch.autograd.grad((utilities * errors).sum() / len(batch.winners), parameters)[0]

    def utilities(self, parameters: torch.Tensor, chunk: Chunk) -> torch.Tensor:
        """[M, N], without dropout."""
        runs = slices_of(chunk.sizes, _SLICE_BIDS)
        return torch.cat([self.forward(parameters, chunk.inputs[rows].float())[0] for _, rows in runs], dim=1)

    def log_likelihood(self, parameters: torch.Tensor, chunks: Iterable[Chunk], ensemble: bool = False) -> np.ndarray:
        """The mean over pools for each member [M], or [1] for the mean of their utilities."""
        total, pools = parameters.new_zeros(1, dtype=torch.float64), 0
        for chunk in chunks:
            utilities = self.utilities(parameters, chunk)
            utilities = utilities.mean(0, keepdim=True) if ensemble else utilities
            log_chances = log_softmax(utilities, chunk.pool_of_bids(), len(chunk.sizes))
            total = total + log_chances[:, chunk.to_device(starts_of(chunk.sizes) + chunk.winner)].double().sum(1)
            pools += len(chunk.sizes)
        return (total / pools).cpu().numpy()

    @property
    def _sizes(self) -> list[tuple[int, int]]:
        return list(pairwise((self.inputs, *self.hidden, 1)))
