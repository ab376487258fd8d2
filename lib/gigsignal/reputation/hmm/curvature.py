"""The exact Hessian of the log-likelihood, in a form that adds up over buckets of whole contractors.

By Louis's identity it is the expected Hessian of a known path of states plus the variance of that path's score.
Every parameter belongs to one state, so terms within a task form one block per state. Terms between tasks go through
the expected score of the past given the present state, which one more forward recursion carries along.
"""

from typing import NamedTuple

import numpy as np

from gigsignal.compiled import compiled
from gigsignal.reputation.hmm.blocks import Block, pack
from gigsignal.reputation.hmm.likelihood import TINY, Backward, Forward, backward, emit, forward
from gigsignal.reputation.hmm.model import Hmm
from gigsignal.reputation.hmm.sequences import Sequences

_CHUNK_TASKS = 256  # the past's scores take states x parameters numbers a task, and should stay in the cache
_NUDGE = 1e-6


class Summary(NamedTuple):
    evidence: float
    log_likelihood: float
    gradient: np.ndarray
    hessian: np.ndarray

    def flatten(self) -> np.ndarray:
        upper = self.hessian[np.triu_indices(len(self.gradient))]
        return np.r_[self.evidence, self.log_likelihood, self.gradient, upper]

    @classmethod
    def unflatten(cls, flat: np.ndarray, parameters: int) -> "Summary":
        hessian, upper = np.empty((parameters, parameters)), np.triu_indices(parameters)
        hessian[upper] = hessian.T[upper] = flat[2 + parameters :]
        return cls(float(flat[0]), float(flat[1]), flat[2 : 2 + parameters], hessian)


def summarise(hmm: Hmm, sequences: Sequences) -> np.ndarray:
    """A flat `Summary`. The sum of several buckets' is that of all their contractors."""
    return summarise_blocks(hmm, pack(sequences, hmm.family)).flatten()


def summarise_blocks(hmm: Hmm, blocks: list[Block]) -> Summary:
    states, width = hmm.parameters.shape
    predictor, feature = _layout(hmm)
    evidence, value, gradient = 0.0, 0.0, np.zeros((states, width))
    half = np.zeros((states, width, states, width))
    for block in blocks:
        log_density, scores = emit(hmm, block)
        filtering = forward(hmm, block, log_density)
        smoothing = backward(block, filtering)
        features, emission_scores = np.vstack([block.z, block.x[1:]]), np.stack(scores, axis=1)
        evidence += float(block.weights.sum())
        value += filtering.log_likelihood

        pairs = _within_tasks(hmm, block, emission_scores, filtering, smoothing)
        products = (features[:, None] * features).reshape(-1, len(block.rows))
        sums = (pairs.reshape(-1, len(block.rows)) @ products.T).reshape(*pairs.shape[:3], len(features), -1)
        own = np.arange(states)
        half[own, :, own] += sums[:, predictor[:, None], predictor, feature[:, None], feature] / 2

        expected = np.concatenate([smoothing.move_scores, emission_scores * smoothing.smoothed[:, None]], axis=1)
        gradient += (expected @ features.T)[:, predictor, feature]
        half += _between_tasks(hmm, block, features, emission_scores, expected, filtering).reshape(half.shape)
    square = half.reshape(gradient.size, gradient.size)
    return Summary(evidence, value, gradient.ravel(), square + square.T)


def _layout(hmm: Hmm) -> tuple[np.ndarray, np.ndarray]:
    """For each parameter of a state: the linear predictor that it enters, and the row of [1, z, x] that it multiplies."""
    z, x = np.arange(1 + hmm.signals), np.r_[0, 1 + hmm.signals + np.arange(hmm.covariates)]
    features = [*[z] * (hmm.states - 1), x, x, x[:1], x[:1]]
    return np.repeat(np.arange(len(features)), [len(rows) for rows in features]), np.concatenate(features)


def _within_tasks(hmm: Hmm, block: Block, scores: np.ndarray, filtering: Forward, smoothing: Backward) -> np.ndarray:
    """(states, predictors, predictors, tasks): the expected second derivative plus squared score of each task."""
    levels, by_move = hmm.states - 1, smoothing.move_scores
    pairs = np.empty((hmm.states, levels + 4, levels + 4, len(block.rows)))
    mixed = by_move[:, :, None] * filtering.moves[:, None]
    pairs[:, :levels, :levels] = -mixed - mixed.swapaxes(1, 2)
    pairs[:, range(levels), range(levels)] += by_move
    pairs[:, :levels, levels:] = by_move[:, :, None] * scores[:, None]
    pairs[:, levels:, :levels] = pairs[:, :levels, levels:].swapaxes(1, 2)
    for index in range(4):  # differences of the analytic scores spare each family its second derivatives
        nudged = hmm.at(hmm.parameters.copy())
        nudged.parts[1 + index][:, 0] += _NUDGE
        second = (np.stack(emit(nudged, block).scores, axis=1) - scores) / _NUDGE
        pairs[:, levels + index, levels:] = (second + scores[:, index, None] * scores) * smoothing.smoothed[:, None]
    return pairs


def _between_tasks(
    hmm: Hmm, block: Block, features: np.ndarray, scores: np.ndarray, expected: np.ndarray, filtering: Forward
) -> np.ndarray:
    """(states, parameters of a state, parameters): covariances of each task's score with the scores before it."""
    predictor, feature = _layout(hmm)
    order = np.argsort(block.rows)  # contractor by contractor
    past = np.zeros((_CHUNK_TASKS + 1, hmm.states, hmm.parameters.size))
    total = np.zeros((*hmm.parameters.shape, hmm.parameters.size))
    for start in range(0, len(order), _CHUNK_TASKS):
        tasks = order[start : start + _CHUNK_TASKS]
        design, emission, gradient, moves, filtered, following = (
            np.ascontiguousarray(np.moveaxis(a, -1, 0)[tasks]) for a in (features, scores, expected, *filtering[1:])
        )
        design = np.take(design, feature, axis=1)
        gradient = np.take(gradient, predictor, axis=2) * design[:, None]
        first, weights = tasks < block.steps[1], block.weights[tasks]
        flat = gradient.reshape(len(tasks), -1)
        _carry(first, weights, moves, filtered, following, emission, predictor, design, flat, past)
        total += gradient.transpose(1, 2, 0) @ past[: len(tasks)].swapaxes(0, 1)
        past[0] = past[len(tasks)]
    return total


@compiled(error_model="numpy", fastmath={"contract"})
def _carry(
    first: np.ndarray,
    weights: np.ndarray,
    moves: np.ndarray,
    filtered: np.ndarray,
    following: np.ndarray,
    scores: np.ndarray,
    predictor: np.ndarray,
    design: np.ndarray,
    gradient: np.ndarray,
    past: np.ndarray,
) -> None:
    """Fills past[t, k]: the earlier tasks' score given state k at t, less its mean and half of task t's gradient.

    Tasks are on the first axis. past[0] continues the previous chunk, and the row after the last starts the next.
    """
    states, width, size = filtered.shape[1], design.shape[1], gradient.shape[1]
    levels = states - 1
    own = np.empty(levels + 4)
    for t in range(len(first)):
        for k in range(states):
            for p in range(size):
                past[t, k, p] = (0.0 if first[t] else past[t, k, p]) - 0.5 * gradient[t, p]
                past[t + 1, k, p] = -0.5 * gradient[t, p]
        if t + 1 < len(first) and first[t + 1]:
            continue
        for to in range(states):
            for k in range(states if to else 1):
                share = filtered[t, k] / (following[t, to] + TINY)
                moved = share * weights[t] * moves[t, k, to - 1] if to else 0.0
                came = moved + (share * (1 - weights[t]) if k == to else 0.0)
                if came < 1e-14:
                    continue
                for p in range(size):
                    past[t + 1, to, p] += came * past[t, k, p]
                for m in range(levels):
                    own[m] = moved * ((m == to - 1) - moves[t, k, m])
                for m in range(4):
                    own[levels + m] = came * scores[t, k, m]
                for d in range(width):
                    past[t + 1, to, k * width + d] += own[predictor[d]] * design[t, d]
