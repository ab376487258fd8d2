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
    """For each layer, float32 [M, inputs, outputs]."""
    biases: list[np.ndarray]
    """For each layer, float32 [M, 1, outputs]."""

    def utilities(self, pools: Pools) -> np.ndarray:
        """float64 [N]."""
        signal = self.encoder(pools)
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            signal = signal @ weights
            signal += biases
            signal *= 0.5
            signal += signal * np.tanh(signal)  # x * sigmoid(x), in a form that cannot overflow
        return (signal @ self.weights[-1])[:, :, 0].mean(axis=0, dtype=np.float64)
