"""The paper's recipe: ReLU layers, dropout, plain SGD and early stopping, for many seeds and rates at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from gigsignal.hiring.model.resident import ChunkCache, one_thread
from gigsignal.hiring.model.stack import NetworkShape, batches


@dataclass(frozen=True)
class PaperRecipe:
    """The settings shared by networks that train together. The defaults are the paper's choice."""

    layers: int = 4
    """The number of layers, counting the output layer."""
    width: int = 100
    dropout: float = 0.3
    batch_size: int = 64
    max_epochs: int = 100
    patience: int = 5

    def shape(self, inputs: int) -> NetworkShape:
        return NetworkShape(inputs, (self.width,) * (self.layers - 1))


@dataclass(frozen=True)
class Member:
    seed: int
    learning_rate: float


@one_thread()
def fit_paper(
    train: ChunkCache,
    validation: ChunkCache,
    recipe: PaperRecipe,
    members: Sequence[Member],
    seed: int,
    on_epoch: Callable[[int, np.ndarray], None] = lambda epoch, best: None,
) -> torch.Tensor:
    """Each member's parameters [M, parameters] at its own best epoch on `validation`.

    `seed` orders the batches and draws the dropout masks, which all members share. So a member's result does not
    depend on its companions, and those that stop early leave the stack.
    """
    inputs = next(train()).inputs
    shape, device = recipe.shape(inputs.shape[1]), inputs.device
    random, generator = np.random.default_rng(seed), torch.Generator(device).manual_seed(seed)

    def drop(signal: torch.Tensor) -> torch.Tensor:
        lots = torch.rand(signal.shape[1:], generator=generator, device=device)
        return signal * lots.ge_(recipe.dropout).div_(1 - recipe.dropout)

    parameters = shape.initial([member.seed for member in members]).to(device)
    rates = torch.tensor([[member.learning_rate] for member in members], device=device)
    best, best_scores = parameters.clone(), shape.log_likelihood(parameters, validation())
    running, best_epochs = np.arange(len(members)), np.zeros(len(members), int)
    for epoch in range(1, recipe.max_epochs + 1):
        for batch in batches(train(epoch), recipe.batch_size, random):
            parameters.addcmul_(shape.gradient(parameters, batch, drop if recipe.dropout else None), rates, value=-1)
        scores = shape.log_likelihood(parameters, validation())
        better = np.flatnonzero(scores > best_scores[running])
        improved = running[better]
        best[improved], best_scores[improved], best_epochs[improved] = parameters[better], scores[better], epoch
        on_epoch(epoch, best_scores)
        staying = np.flatnonzero(epoch - best_epochs[running] < recipe.patience)
        if not len(staying):
            break
        running, parameters, rates = running[staying], parameters[staying], rates[staying]
    return best
