"""A trained deep choice model, in numpy so that scoring needs no torch."""

from dataclasses import dataclass

import numpy as np

from gigsignal.hiring.model.encoder import Encoder
from gigsignal.hiring.model.pools import Pools


@dataclass(frozen=True)
class Network:
    """An ensemble of M networks. A bid's utility is the mean of theirs."""

    encoder: Encoder
    weights: list[np.ndarray]
    """For each layer, float32 [M, outputs, inputs]. The first has two outputs for each unit: its gate and its value."""
    biases: list[np.ndarray]
    """For each layer, float32 [M, outputs, 1]."""

    def utilities(self, pools: Pools) -> np.ndarray:
        """float64 [N]."""
        first = self.weights[0]
        signal = (np.concatenate(first) @ self.encoder(pools).T).reshape(*first.shape[:2], -1)
        signal += self.biases[0]
        gate, value = np.split(signal, 2, axis=1)
        signal = _silu(gate) * value
        for weights, biases in zip(self.weights[1:-1], self.biases[1:-1], strict=True):
            signal = _silu(weights @ signal + biases)
        return (self.weights[-1] @ signal)[:, 0].mean(axis=0, dtype=np.float64)


def _silu(signal: np.ndarray) -> np.ndarray:
    """x * sigmoid(x), in a form that cannot overflow."""
    half = 0.5 * signal
    result = np.tanh(half)
    result *= half
    result += half
    return result
