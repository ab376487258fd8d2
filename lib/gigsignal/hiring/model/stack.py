"""Networks of one shape, trained side by side on the same batches as batched matrix products.

Nothing within a step reads a value back from the device: batches are planned on the host from the pools' sizes.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional as F

from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.resident import Chunk, log_softmax
from gigsignal.hiring.model.scaling import per_bid, rows_of, slices_of, starts_of

Dropout = Callable[[torch.Tensor], torch.Tensor]

_SLICE_BIDS = 4096
_ROW_MULTIPLE = 256
_BYTE_UNIT = 1 / 32


def fastest_dtype(device: torch.device) -> torch.dtype:
    """The hidden layers' dtype in training. CPUs with bfloat16 instructions multiply about four times faster in it."""
    has_bfloat16 = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)
    return torch.bfloat16 if device.type == "cpu" and has_bfloat16() else torch.float32


def encoded(
    encode: Callable[[Pools], np.ndarray], device: torch.device, *, as_bytes: bool = False
) -> Callable[[Pools], list[Chunk]]:
    """Turns pools into a network's inputs: in half precision so that more fit, or in bytes if they lie in (-4, 4)."""

    def compact(pools: Pools) -> torch.Tensor:
        inputs = encode(pools)
        if not as_bytes:
            return torch.from_numpy(inputs).half()
        inputs /= _BYTE_UNIT
        return torch.from_numpy(np.rint(inputs, out=inputs).astype(np.int8))

    def prepare(pools: Pools) -> list[Chunk]:
        inputs = torch.cat([compact(part) for part in pools.slices(_SLICE_BIDS)])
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
        # Batches are equal in size, because a small last batch would take a full step on a noisy gradient.
        edges = np.linspace(0, len(order), -(-len(order) // size) + 1).round().astype(np.int64)
        starts, first = np.append(starts_of(sizes), sizes.sum()), per_bid(edges[:-1], np.diff(edges))
        rows = chunk.to_device(rows_of(chunk.sizes, order))
        pool = chunk.to_device(per_bid(np.arange(len(order)) - first, sizes))
        winners = chunk.to_device(starts[:-1] - starts[first] + chunk.winner[order])
        for pools, bids in zip(pairwise(edges.tolist()), pairwise(starts[edges].tolist()), strict=True):
            inputs = chunk.inputs.index_select(0, rows[slice(*bids)])
            yield Batch(inputs, pool[slice(*bids)], winners[slice(*pools)])


class ParameterViews(NamedTuple):
    """Views of the flat parameters: per layer [M, outputs, inputs] and [M, outputs, 1], and scales [M, 1, inputs]."""

    hidden_weights: list[torch.Tensor]
    output_weights: torch.Tensor
    biases: list[torch.Tensor]
    input_scales: torch.Tensor

    @property
    def weights(self) -> list[torch.Tensor]:
        return [*self.hidden_weights, self.output_weights]


@dataclass(frozen=True)
class NetworkShape:
    """The layout of M networks' layers in one tensor [M, parameters], which an optimiser updates all at once."""

    inputs: int
    hidden: tuple[int, ...]
    gated: bool = False
    """False for the paper's ReLU layers. True for SiLU layers, a learned scale on each input, and a first layer whose
    units each multiply two responses, which makes interactions easy to learn."""
    dtype: torch.dtype = torch.float32

    def initial(self, seeds: Sequence[int]) -> torch.Tensor:
        """Glorot-uniform weights, zero biases and unit scales. A member's start depends on its own seed alone."""
        parameters = torch.zeros(len(seeds), sum(rows * columns for rows, columns in self._sizes))
        parts = self.parts(parameters)
        for member, seed in enumerate(seeds):
            random = np.random.default_rng(seed)
            for weights in (layer[member] for layer in parts.weights):
                limit = np.sqrt(6 / sum(weights.shape))
                weights.copy_(torch.from_numpy(random.uniform(-limit, limit, weights.shape)))
        parts.input_scales.fill_(1)
        return parameters

    def parts(self, parameters: torch.Tensor) -> ParameterViews:
        flat = parameters.split([rows * columns for rows, columns in self._sizes], dim=1)
        *layers, input_scales = (part.view(len(part), *size) for part, size in zip(flat, self._sizes, strict=True))
        weights, biases = layers[::2], layers[1::2]
        return ParameterViews(weights[:-1], weights[-1], biases, input_scales)

    def layers(self, parameters: torch.Tensor) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Each layer's weights and biases, with the inputs' scales folded in."""
        parts = self.parts(parameters)
        first, *others = parts.weights
        return list(zip([first * parts.input_scales if self.gated else first, *others], parts.biases, strict=True))

    def forward(
        self, parameters: torch.Tensor, inputs: torch.Tensor, drop: Dropout | None = None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Utilities [M, N] of inputs [N, columns], and the last hidden layer's responses [M, width, N]."""
        *hidden, (output, _) = self.layers(parameters)
        bids, unit = len(inputs), _BYTE_UNIT if inputs.dtype == torch.int8 else 1
        if self.dtype != torch.float32:
            # The CPU compiles a bfloat16 kernel for every new shape, so row counts are rounded up to a few.
            inputs = F.pad(inputs, (0, 0, 0, -bids % _ROW_MULTIPLE))
        columns = inputs.to(self.dtype).T

        def first_layer(weights: torch.Tensor, biases: torch.Tensor) -> torch.Tensor:
            """One product for all members, since they share their inputs."""
            matrix, offsets = (part.flatten(0, 1).to(self.dtype) for part in (weights * unit, biases))
            return torch.addmm(offsets, matrix, columns).unflatten(0, weights.shape[:2])

        if self.gated:
            gate, value = map(first_layer, *(part.chunk(2, dim=1) for part in hidden[0]))
            signal = F.silu(gate) * value
        else:
            signal = first_layer(*hidden[0]).relu()
        for weights, biases in hidden[1:]:
            signal = torch.baddbmm(biases.to(self.dtype), weights.to(self.dtype), drop(signal) if drop else signal)
            signal = F.silu(signal) if self.gated else signal.relu_()
        utilities = torch.bmm(output.to(self.dtype), drop(signal) if drop else signal)
        return utilities[:, 0, :bids].float(), signal[:, :, :bids]

    def gradient(self, parameters: torch.Tensor, batch: Batch, drop: Dropout | None = None) -> torch.Tensor:
        """[M, parameters]: the gradient of each member's mean negative log-likelihood."""
        parameters = parameters.detach().requires_grad_()
        utilities, _ = self.forward(parameters, batch.inputs, drop)
        errors = log_softmax(utilities.detach(), batch.pool, len(batch.winners)).exp_()
        errors[:, batch.winners] -= 1
        # Passing `errors` as grad_outputs would make torch import sympy, which takes half a second.
        return torch.autograd.grad((utilities * errors).sum() / len(batch.winners), parameters)[0]

    def utilities(self, parameters: torch.Tensor, chunk: Chunk) -> torch.Tensor:
        """[M, N], without dropout."""
        runs = slices_of(chunk.sizes, _SLICE_BIDS)
        return torch.cat([self.forward(parameters, chunk.inputs[rows])[0] for _, rows in runs], dim=1)

    def log_likelihood(self, parameters: torch.Tensor, chunks: Iterable[Chunk], ensemble: bool = False) -> np.ndarray:
        """The mean log-likelihood per pool: [M] for the members, or with `ensemble` [1] for their mean utility."""
        total, pools = parameters.new_zeros(1, dtype=torch.float64), 0
        for chunk in chunks:
            utilities = self.utilities(parameters, chunk)
            utilities = utilities.mean(0, keepdim=True) if ensemble else utilities
            log_chances = log_softmax(utilities, chunk.pool_of_bids(), len(chunk.sizes))
            total = total + log_chances[:, chunk.to_device(starts_of(chunk.sizes) + chunk.winner)].double().sum(1)
            pools += len(chunk.sizes)
        return (total / pools).cpu().numpy()

    @cached_property
    def _sizes(self) -> list[tuple[int, int]]:
        outputs = [self.hidden[0] * (2 if self.gated else 1), *self.hidden[1:], 1]
        layers = zip(outputs, (self.inputs, *self.hidden), strict=True)
        weights_and_biases = [size for rows, columns in layers for size in ((rows, columns), (rows, 1))]
        input_scales = (1, self.inputs if self.gated else 0)
        return [*weights_and_biases, input_scales]
