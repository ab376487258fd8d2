"""Forward-backward: the likelihood, its gradient, and state probabilities.

Arrays here are (states, contracts), in a block's order, unless they say otherwise.
"""

from typing import NamedTuple

import numpy as np

from gigsignal.reputation.hmm.blocks import ContractBlock, pack
from gigsignal.reputation.hmm.emissions import DISTRIBUTIONS, MOVES, emit
from gigsignal.reputation.hmm.model import Hmm
from gigsignal.reputation.hmm.sequences import Sequences
from gigsignal.reputation.hmm.vector_math import exp, kernel, summing_kernel

TINY = 1e-150  # Keeps every state barely possible, which avoids division by zero and slow denormal numbers.


class Forward(NamedTuple):
    log_likelihood: float
    values: np.ndarray
    """(predictors, states, contracts): the emission's four scores, then each move's probability if one is made."""
    filtered: np.ndarray
    """The state during a contract, given that contract and the earlier ones."""
    following: np.ndarray
    """The state during the next contract, given this one and the earlier ones."""


class Backward(NamedTuple):
    smoothed: np.ndarray
    """The state during a contract, given the whole sequence."""
    scores: np.ndarray
    """(predictors, states, contracts): the log-likelihood's derivatives by the linear predictors."""


class Track(NamedTuple):
    """State probabilities that use no later contract: (contracts, states) each, in the order of the sequences."""

    predicted: np.ndarray
    """Just before each contract."""
    following: np.ndarray
    """Just after it: filtered on its rating, then moved by its transition."""


def track(hmm: Hmm, sequences: Sequences) -> Track:
    following = np.empty((len(sequences), hmm.states))
    for block in pack(sequences, hmm.family):
        following[block.rows] = forward(hmm, block).following.T
    predicted = np.roll(following, 1, axis=0)
    predicted[sequences.firsts[sequences.lengths > 0]] = np.eye(hmm.states)[0]
    return Track(predicted, following)


def value_and_gradient(hmm: Hmm, blocks: list[ContractBlock]) -> tuple[float, np.ndarray]:
    """The log-likelihood, and its gradient by the flat parameters."""
    value, gradient = 0.0, np.zeros(hmm.parameters.shape)
    for block in blocks:
        filtering = forward(hmm, block)
        value += filtering.log_likelihood
        add_gradient(backward(block, filtering).scores, *hmm.layout, block.features, gradient)
    return value, gradient.ravel()


def linear_predictors(hmm: Hmm, block: ContractBlock) -> np.ndarray:
    """(predictors, states, contracts)."""
    values = np.empty((MOVES + hmm.states - 1, hmm.states, len(block.rows)))
    _multiply(np.ascontiguousarray(hmm.parameters), *hmm.layout, block.features, values)
    return values


def emissions(hmm: Hmm, block: ContractBlock, values: np.ndarray) -> np.ndarray:
    """Returns the weighted log-densities, and overwrites the emission's predictors in `values` with their scores."""
    log_density = np.empty((hmm.states, len(block.rows)))
    emit(DISTRIBUTIONS[hmm.family].law, float(hmm.floor), block.statistics, block.ends, values, log_density)
    return log_density


def forward(hmm: Hmm, block: ContractBlock) -> Forward:
    values = linear_predictors(hmm, block)
    filtered = emissions(hmm, block, values)
    following, peaks, totals = np.zeros(filtered.shape), filtered.max(axis=0), np.empty(len(block.rows))
    _forward(block.steps, block.weights, peaks, values, filtered, following, totals)
    return Forward(float(peaks.sum() + np.log(totals).sum()), values, filtered, following)


def backward(block: ContractBlock, filtering: Forward) -> Backward:
    values, filtered, following = filtering.values, filtering.filtered, filtering.following
    smoothed, scores = np.empty(filtered.shape), np.empty(values.shape)
    surprise, moved = np.ones(filtered.shape), np.zeros(filtered.shape)
    _backward(block.steps, block.weights, values, filtered, following, surprise, moved, smoothed, scores)
    return Backward(smoothed, scores)


@kernel
def _multiply(
    parameters: np.ndarray, predictor: np.ndarray, feature: np.ndarray, features: np.ndarray, values: np.ndarray
) -> None:
    """Multiplies parameters by features in plain loops. BLAS is several times slower on matrices this thin."""
    for k in range(len(parameters)):
        for d in range(len(predictor)):
            row, column, parameter = predictor[d], feature[d], parameters[k, d]
            for i in range(features.shape[1]):
                values[row, k, i] = values[row, k, i] + parameter * features[column, i] if column else parameter


@summing_kernel
def add_gradient(
    scores: np.ndarray, predictor: np.ndarray, feature: np.ndarray, features: np.ndarray, gradient: np.ndarray
) -> None:
    """Turns derivatives by the linear predictors into derivatives by the parameters."""
    for k in range(len(gradient)):
        for d in range(len(predictor)):
            total = 0.0
            for i in range(features.shape[1]):
                total += scores[predictor[d], k, i] * features[feature[d], i]
            gradient[k, d] += total


@kernel
def _forward(
    steps: np.ndarray,
    weights: np.ndarray,
    peaks: np.ndarray,
    values: np.ndarray,
    filtered: np.ndarray,
    following: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Pass `filtered` as log-densities and `following` as zeros. Fills `totals` with the scaled likelihoods."""
    predictors, states, contracts = values.shape
    for k in range(states):
        for j in range(contracts):
            filtered[k, j], totals[j] = exp(filtered[k, j] - peaks[j]), 0.0
        for move in range(MOVES, predictors):
            for j in range(contracts):
                values[move, k, j] = odds = exp(values[move, k, j])
                totals[j] += odds
        for move in range(MOVES, predictors):
            for j in range(contracts):
                values[move, k, j] /= totals[j]

    for step in range(len(steps) - 1):
        start, stop = steps[step], steps[step + 1]
        back = start - steps[max(step - 1, 0)]
        for k in range(states):
            for i in range(start, stop):
                predicted = following[k, i - back] if step else 1.0 * (k == 0)
                filtered[k, i] = joint = filtered[k, i] * predicted + TINY
                totals[i] = totals[i] + joint if k else joint
        for k in range(states):
            for i in range(start, stop):
                filtered[k, i] /= totals[i]
                following[k, i] += (1 - weights[i]) * filtered[k, i]
            for to in range(1, states):
                for i in range(start, stop):
                    following[to, i] += weights[i] * filtered[k, i] * values[MOVES + to - 1, k, i]


@kernel
def _backward(
    steps: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    filtered: np.ndarray,
    following: np.ndarray,
    surprise: np.ndarray,
    moved: np.ndarray,
    smoothed: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Pass ones as `surprise` (how much likelier later ratings make each next state), zeros as `moved` (its mean)."""
    _, states, contracts = values.shape
    for step in range(len(steps) - 2, -1, -1):
        start, stop = steps[step], steps[step + 1]
        back = start - steps[max(step - 1, 0)]
        for k in range(states):
            for to in range(1, states):
                for i in range(start, stop):
                    moved[k, i] += values[MOVES + to - 1, k, i] * surprise[to, i]
            for i in range(start, stop):
                smoothed[k, i] = filtered[k, i] * ((1 - weights[i]) * surprise[k, i] + weights[i] * moved[k, i])
            if step:
                for i in range(start, stop):
                    surprise[k, i - back] = smoothed[k, i] / (following[k, i - back] + TINY)

    for k in range(states):
        for predictor in range(MOVES):
            for j in range(contracts):
                scores[predictor, k, j] = values[predictor, k, j] * smoothed[k, j]
        for to in range(1, states):
            for j in range(contracts):
                chance = weights[j] * filtered[k, j] * values[MOVES + to - 1, k, j]
                scores[MOVES + to - 1, k, j] = chance * (surprise[to, j] - moved[k, j])
