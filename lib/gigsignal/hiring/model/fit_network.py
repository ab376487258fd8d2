"""Trains the default deep choice model: a small ensemble, by SOAP on a one-cycle schedule."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat

import numpy as np
import torch

from gigsignal.hiring.model.encoder import Encoder
from gigsignal.hiring.model.network import Network
from gigsignal.hiring.model.pools import PoolSource
from gigsignal.hiring.model.resident import GIGABYTE, ChunkCache, find_device, one_thread
from gigsignal.hiring.model.soap import Soap
from gigsignal.hiring.model.stack import Batch, NetworkShape, batches, encoded, fastest_dtype
from gigsignal.hiring.model.survey import Survey
from gigsignal.settings.recipe import Recipe

_WARM_UP = 0.05
_SMALL_START = 0.1
_BIDS_FOR_THREADS = 2048


@dataclass(frozen=True)
class Stop:
    """Training ends after `epoch` of a schedule that was planned for `epochs`."""

    epoch: int
    epochs: int


@one_thread()
def fit_network(
    train: PoolSource, validation: PoolSource, survey: Survey, recipe: Recipe, progress: Callable[[str], None]
) -> tuple[Network, Stop]:
    """Returns the network at its best epoch on `validation`. If that is a schedule's last, tries a longer one too."""
    trainer = _Trainer(train, survey, recipe)
    held_out = ChunkCache(validation, trainer.prepare, recipe.memory_gb * GIGABYTE - trainer.data.held_bytes)
    best, best_stop, best_score = trainer.start(), Stop(0, 1), -math.inf
    for epochs in recipe.network.schedules(survey.pools):
        scores = []
        for epoch, parameters in enumerate(trainer.run(epochs), start=1):
            scores.append(float(trainer.shape.log_likelihood(parameters, held_out(), ensemble=True)[0]))
            progress(f"network: epoch {epoch} of {epochs}, validation L {scores[-1]:.4f}")
            if scores[-1] > best_score:
                best, best_stop, best_score = parameters.clone(), Stop(epoch, epochs), scores[-1]
            if np.argmax(scores) < len(scores) - recipe.network.patience:
                break
        if best_stop != Stop(epochs, epochs):
            break
    return trainer.network(best), best_stop


@one_thread()
def fit_network_until(
    stop: Stop, train: PoolSource, survey: Survey, recipe: Recipe, progress: Callable[[str], None]
) -> Network:
    trainer = _Trainer(train, survey, recipe)
    parameters, run = trainer.start(), trainer.run(stop.epochs)
    for epoch in range(1, stop.epoch + 1):
        parameters = next(run)
        progress(f"network: epoch {epoch} of {stop.epoch}")
    return trainer.network(parameters)


class _Trainer:
    def __init__(self, train: PoolSource, survey: Survey, recipe: Recipe) -> None:
        self._pools, self._seed, self._recipe = survey.pools, abs(recipe.seed), recipe.network
        self._encoder, self._device = Encoder.of(survey), find_device(recipe.device)
        self.prepare = encoded(self._encoder, self._device, as_bytes=True)
        self.data = ChunkCache(train, self.prepare, recipe.memory_gb * GIGABYTE)
        inputs = self._encoder(survey.sample.take(np.arange(1))).shape[1]
        self.shape = NetworkShape(inputs, recipe.network.hidden, gated=True, dtype=fastest_dtype(self._device))

    def start(self) -> torch.Tensor:
        seeds = np.random.default_rng(self._seed).integers(2**63, size=self._recipe.members_for(self._pools))
        parameters = self.shape.initial(seeds.tolist())
        parts = self.shape.parts(parameters)
        parts.output_weights.mul_(_SMALL_START)  # All bids start with nearly equal chances.
        # Inputs that are relative to the pool start with a small weight, because the softmax already compares bids.
        parts.input_scales[..., self._encoder.relative_columns] = _SMALL_START
        return parameters.to(self._device)

    def run(self, epochs: int) -> Iterator[torch.Tensor]:
        """Yields the parameters after each epoch. The next epoch overwrites them in place."""
        parameters, random, seen = self.start(), np.random.default_rng(self._seed), 0
        optimiser = Soap(self.shape, parameters, self._recipe.weight_decay)
        size = self._recipe.batch_size_for(self._pools)
        for epoch in range(1, epochs + 1):
            with ThreadPoolExecutor(initializer=torch.set_num_threads, initargs=(1,)) as threads:
                for batch in batches(self.data(epoch), size, random):
                    done = (seen + len(batch.winners) / 2) / (epochs * self._pools)
                    rate = self._recipe.learning_rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
                    optimiser.step(self._gradient(parameters, batch, threads), rate)
                    seen += len(batch.winners)
            yield parameters

    def _gradient(self, parameters: torch.Tensor, batch: Batch, threads: ThreadPoolExecutor) -> torch.Tensor:
        """On a CPU, a large batch gets a thread per member. The threads join once a step, and sleep while waiting."""
        if self._device.type != "cpu" or len(batch.inputs) < _BIDS_FOR_THREADS:
            return self.shape.gradient(parameters, batch)
        return torch.cat(list(threads.map(self.shape.gradient, parameters.split(1), repeat(batch))))

    def network(self, parameters: torch.Tensor) -> Network:
        layers = self.shape.layers(parameters.cpu())
        weights, biases = ([part.numpy().copy() for part in parts] for parts in zip(*layers, strict=True))
        return Network(self._encoder, weights, biases)
