"""Forward-backward: the likelihood, its gradient, and state probabilities.

numpy takes the exponentials and the matrix products, which it vectorises and numba does not. numba takes the
recursions. Arrays here are (states, tasks) in a block's order, unless they say otherwise.
"""

from typing import NamedTuple

import numpy as np

from gigsignal.compiled import compiled
from gigsignal.reputation.hmm.blocks import Block, pack
from gigsignal.reputation.hmm.emissions import DISTRIBUTIONS
from gigsignal.reputation.hmm.model import Hmm
from gigsignal.reputation.hmm.sequences import Sequences

TINY = 1e-150  # keeps every state barely possible, so that nothing divides by zero or slows to denormal speed
_LARGEST_SCORE = 100.0  # a trial step may go anywhere, and its exponentials must stay finite


class Emission(NamedTuple):
    log_density: np.ndarray
    """Times the task's weight."""
    scores: list[np.ndarray]
    """Its derivatives by location, top, bottom and spread."""


class Forward(NamedTuple):
    log_likelihood: float
    moves: np.ndarray
    """(states, states - 1, tasks): where a transition after the task leads, if one is made."""
    filtered: np.ndarray
    """The state during a task, given that task and the earlier ones."""
    following: np.ndarray
    """The state during the next task, given the same."""


class Backward(NamedTuple):
    smoothed: np.ndarray
    """The state during a task, given the whole sequence."""
    move_scores: np.ndarray
    """(states, states - 1, tasks): the log-likelihood's derivatives by the softmax scores."""


class Track(NamedTuple):
    """State probabilities that never see the future: (tasks, states) each, in the order of the sequences."""

    predicted: np.ndarray
    """Just before each task."""
    following: np.ndarray
    """Just after it: filtered on its rating, then moved by its transition."""


def track(hmm: Hmm, sequences: Sequences) -> Track:
    following = np.empty((len(sequences), hmm.states))
    for block in pack(sequences, hmm.family):
        following[block.rows] = forward(hmm, block, emit(hmm, block).log_density).following.T
    predicted = np.roll(following, 1, axis=0)
    predicted[sequences.firsts[sequences.lengths > 0]] = np.eye(hmm.states)[0]
    return Track(predicted, following)


def value_and_gradient(hmm: Hmm, blocks: list[Block]) -> tuple[float, np.ndarray]:
    """The log-likelihood, and its gradient by the flat parameters."""
    value, gradient = 0.0, hmm.at(np.zeros(hmm.parameters.size))
    by_moves, *by_emission = gradient.parts
    for block in blocks:
        log_density, scores = emit(hmm, block)
        filtering = forward(hmm, block, log_density)
        smoothed, move_scores = backward(block, filtering)
        value += filtering.log_likelihood
        by_moves += move_scores @ block.z.T
        for part, score in zip(by_emission, scores, strict=True):
            score *= smoothed
            part += score @ block.x[: part.shape[1]].T
    return value, gradient.parameters.ravel()


def emit(hmm: Hmm, block: Block) -> Emission:
    parts = hmm.parts
    x = block.x if hmm.covariates else block.x[:, :1]
    location, top = _bounded(parts.location @ x), _bounded(parts.top @ x)
    bottom, excess = _bounded(parts.bottom.copy()), np.exp(_bounded(parts.spread.copy()))
    is_top, is_bottom, is_between = block.ends
    density, by_location, by_spread = DISTRIBUTIONS[hmm.family].score(block.statistics, location, hmm.floor + excess)
    not_top, not_bottom = 1 / (1 + np.exp(top)), 1 / (1 + np.exp(bottom))
    density += block.statistics[0]
    density *= is_between
    density += top * is_top + np.log(not_top) * block.weights
    density += np.log(np.hstack([np.exp(bottom) * not_bottom, not_bottom])) @ block.ends[1:]
    by_top = not_top * block.weights - (is_bottom + is_between)
    by_bottom = np.hstack([not_bottom, not_bottom - 1]) @ block.ends[1:]
    by_location *= is_between
    by_spread *= is_between
    by_spread *= excess
    return Emission(density, [by_location, by_top, by_bottom, by_spread])


def forward(hmm: Hmm, block: Block, log_density: np.ndarray) -> Forward:
    moves = _bounded(hmm.parts.moves @ block.z)
    np.exp(moves, out=moves)
    moves *= 1 / moves.sum(axis=1, keepdims=True)
    peak = log_density.max(axis=0)
    filtered = np.exp(log_density - peak)
    following, totals = np.zeros_like(filtered), np.zeros_like(peak)
    _forward(block.steps, block.weights, moves, filtered, following, totals)
    return Forward(float(peak.sum() + np.log(totals).sum()), moves, filtered, following)


def backward(block: Block, filtering: Forward) -> Backward:
    _, moves, filtered, following = filtering
    smoothed, move_scores = np.empty_like(filtered), np.empty_like(moves)
    surprise, moved = np.ones_like(filtered), np.zeros_like(filtered)
    _backward(block.steps, block.weights, moves, filtered, following, surprise, moved, smoothed, move_scores)
    return Backward(smoothed, move_scores)


def _bounded(scores: np.ndarray) -> np.ndarray:
    return scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE, out=scores)


@compiled(error_model="numpy", fastmath={"contract"})
def _forward(
    steps: np.ndarray,
    weights: np.ndarray,
    moves: np.ndarray,
    filtered: np.ndarray,
    following: np.ndarray,
    totals: np.ndarray,
) -> None:
    """`filtered` comes in as the densities; `following` and `totals`, each task's likelihood, as zeros."""
    states = len(filtered)
    for step in range(len(steps) - 1):
        start, stop = steps[step], steps[step + 1]
        back = start - steps[max(step - 1, 0)]
        for k in range(states):
            for i in range(start, stop):
                predicted = following[k, i - back] if step else 1.0 * (k == 0)
                joint = filtered[k, i] * predicted + TINY
                filtered[k, i] = joint
                totals[i] += joint
        for k in range(states):
            for i in range(start, stop):
                filtered[k, i] /= totals[i]
                following[k, i] += (1 - weights[i]) * filtered[k, i]
            for to in range(states - 1):
                for i in range(start, stop):
                    following[to + 1, i] += weights[i] * filtered[k, i] * moves[k, to, i]


@compiled(error_model="numpy", fastmath={"contract"})
def _backward(
    steps: np.ndarray,
    weights: np.ndarray,
    moves: np.ndarray,
    filtered: np.ndarray,
    following: np.ndarray,
    surprise: np.ndarray,
    moved: np.ndarray,
    smoothed: np.ndarray,
    move_scores: np.ndarray,
) -> None:
    """`surprise`, ones at first, is how much likelier later tasks make each next state; `moved`, zeros, is its mean."""
    states = len(filtered)
    for step in range(len(steps) - 2, -1, -1):
        start, stop = steps[step], steps[step + 1]
        back = start - steps[max(step - 1, 0)]
        for k in range(states):
            for to in range(states - 1):
                for i in range(start, stop):
                    moved[k, i] += moves[k, to, i] * surprise[to + 1, i]
            for i in range(start, stop):
                smoothed[k, i] = filtered[k, i] * ((1 - weights[i]) * surprise[k, i] + weights[i] * moved[k, i])
            if step:
                for i in range(start, stop):
                    surprise[k, i - back] = smoothed[k, i] / (following[k, i - back] + TINY)
    for k in range(states):
        for to in range(states - 1):
            for j in range(len(weights)):
                gain = surprise[to + 1, j] - moved[k, j]
                move_scores[k, to, j] = weights[j] * filtered[k, j] * moves[k, to, j] * gain
