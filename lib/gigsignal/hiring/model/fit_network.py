"""Trains the default deep choice model: a small ensemble, by AdamW on a one-cycle schedule."""

import math
from collections.abc import Callable

import numpy as np
import torch

from gigsignal.hiring.model.encoder import Encoder
from gigsignal.hiring.model.network import Network
from gigsignal.hiring.model.pools import Source
from gigsignal.hiring.model.recipe import Recipe
from gigsignal.hiring.model.resident import GIGABYTE, Resident, find_device
from gigsignal.hiring.model.stack import Shape, batches, encoded
from gigsignal.hiring.model.survey import Survey


def fit_network(
    train: Source,
    validation: Source | None,
    survey: Survey,
    recipe: Recipe,
    progress: Callable[[str], None],
    stop_after: int | None = None,
) -> tuple[Network, int]:
    """The network at its best epoch on `validation`, and that epoch. Without validation, at epoch `stop_after`."""
    encoder, device, settings = Encoder.of(survey), find_device(recipe.device), recipe.network
    budget = recipe.memory_gb * GIGABYTE
    data = Resident(train, encoded(encoder, device), budget)
    held_out = validation and Resident(validation, encoded(encoder, device), budget - data.held_bytes)
    epochs = settings.epochs or (5 if survey.pools > 20_000 else 10)
    size = settings.batch_size or int(np.clip(survey.pools // 50, 32, 256))
    shape = Shape(encoder.width, settings.hidden, torch.nn.functional.silu)
    random = np.random.default_rng(abs(recipe.seed))
    parameters = shape.initial(random.integers(2**63, size=settings.members or 3).tolist()).to(device)
    shape.layers(parameters)[-1][0].zero_()
    mean, square = torch.zeros_like(parameters), torch.zeros_like(parameters)
    best, best_epoch, best_score, step, seen = parameters.clone(), 0, -math.inf, 0, 0
    for epoch in range(1, (epochs if stop_after is None else stop_after) + 1):
        for batch in batches(data(epoch), size, random):
            step, seen = step + 1, seen + len(batch.winners)
            done = seen / (epochs * survey.pools)
            rate = settings.learning_rate * max(0, min(done / 0.1, (1 - done) / 0.9))
            gradient = shape.gradient(parameters, batch)
            mean.lerp_(gradient, 0.1)
            square.lerp_(gradient.square_(), 0.01)
            parameters.mul_(1 - rate * 0.3)
            parameters.addcdiv_(mean, (square / (1 - 0.99**step)).sqrt_().add_(1e-8), value=-rate / (1 - 0.9**step))
        score = float(shape.log_likelihood(parameters, held_out(), ensemble=True)[0]) if held_out else epoch
        progress(f"network: epoch {epoch} of {epochs}" + (f", validation L {score:.4f}" if held_out else ""))
        if score > best_score:
            best, best_epoch, best_score = parameters.clone(), epoch, score
        if epoch - best_epoch >= settings.patience:
            break
    weights, biases = ([part.numpy().copy() for part in parts] for parts in zip(*shape.layers(best.cpu()), strict=True))
    return Network(encoder, weights, biases), best_epoch
