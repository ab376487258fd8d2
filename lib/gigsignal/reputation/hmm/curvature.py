"""The exact Hessian of the log-likelihood, in a form that adds up over buckets of whole contractors.

By Louis's identity it is the expected Hessian of a known path of states plus the variance of that path's score.
Every parameter belongs to one state, so terms within a contract form one block per state. Terms between contracts
use the expected score of the past given the present state, which one more forward recursion carries along.
"""

from typing import NamedTuple

import numpy as np

from gigsignal.reputation.hmm.blocks import ContractBlock, pack
from gigsignal.reputation.hmm.emissions import MOVES
from gigsignal.reputation.hmm.likelihood import (
    TINY,
    Backward,
    Forward,
    add_gradient,
    backward,
    emissions,
    forward,
    linear_predictors,
)
from gigsignal.reputation.hmm.model import Hmm
from gigsignal.reputation.hmm.sequences import Sequences
from gigsignal.reputation.hmm.vector_math import kernel

_CHUNK_CONTRACTS = 128  # Past scores take states x parameters numbers per contract, and should fit the cache.
_DIFFERENCE_STEP = 1e-6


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
    """Returns a flattened `Summary`. Adding those of several buckets gives the summary of all their contractors."""
    return summarise_blocks(hmm, pack(sequences, hmm.family)).flatten()


def summarise_blocks(hmm: Hmm, blocks: list[ContractBlock]) -> Summary:
    size, own = hmm.parameters.size, np.arange(hmm.states)
    evidence, value, gradient = 0.0, 0.0, np.zeros(hmm.parameters.shape)
    half = np.zeros(hmm.parameters.shape * 2)  # the Hessian is this plus its transpose
    for block in blocks:
        filtering = forward(hmm, block)
        smoothing = backward(block, filtering)
        evidence += float(block.weights.sum())
        value += filtering.log_likelihood
        add_gradient(smoothing.scores, *hmm.layout, block.features, gradient)
        half[own, :, own] += _within_contracts(hmm, block, filtering, smoothing)
        half += _between_contracts(hmm, block, filtering, smoothing).reshape(half.shape)
    square = half.reshape(size, size)
    return Summary(evidence, value, gradient.ravel(), square + square.T)


def _within_contracts(hmm: Hmm, block: ContractBlock, filtering: Forward, smoothing: Backward) -> np.ndarray:
    """(states, parameters of a state twice): half of each contract's expected second derivative plus squared score."""
    values, (smoothed, scores), (predictor, feature) = filtering.values, smoothing, hmm.layout
    predictors = linear_predictors(hmm, block)[:MOVES]
    half = np.zeros((hmm.states, len(predictor), len(predictor)))
    for row in range(len(values)):
        pairs = scores[row] * values[: row + 1]
        if row < MOVES:  # Finite differences of the scores replace each family's second derivatives.
            nudged = predictors.copy()
            nudged[row] += _DIFFERENCE_STEP
            emissions(hmm, block, nudged)
            pairs += (nudged[: row + 1] - values[: row + 1]) * (smoothed / _DIFFERENCE_STEP)
        else:
            pairs[MOVES:] = -pairs[MOVES:] - values[row] * scores[MOVES : row + 1]
            pairs[row] += scores[row]
        pairs[row] /= 2
        columns = np.flatnonzero(predictor <= row)
        layout = predictor[columns], feature[columns]
        for d in np.flatnonzero(predictor == row):
            sums = np.zeros((hmm.states, len(columns)))
            add_gradient(pairs, *layout, block.features * block.features[feature[d]], sums)
            half[:, d, columns] = sums
    return half


def _between_contracts(hmm: Hmm, block: ContractBlock, filtering: Forward, smoothing: Backward) -> np.ndarray:
    """(states, parameters of a state, parameters): covariances of each contract's score with the scores before it."""
    order = np.argsort(block.rows)  # contractor by contractor
    first = np.append(order < block.steps[1], True)
    past = np.empty((hmm.states, _CHUNK_CONTRACTS, hmm.parameters.size))
    ahead = np.zeros((hmm.states, hmm.parameters.size))
    gradients = np.empty((_CHUNK_CONTRACTS, hmm.parameters.size))
    by_state = gradients.reshape(-1, *hmm.parameters.shape).transpose(1, 2, 0)
    total = np.zeros((*hmm.parameters.shape, hmm.parameters.size))
    inputs = (*hmm.layout, block.features, block.weights, filtering.values, filtering.filtered, filtering.following)
    for start in range(0, len(order), _CHUNK_CONTRACTS):
        contracts = order[start : start + _CHUNK_CONTRACTS]
        _past_scores(contracts, first[start:], *inputs, smoothing.scores, gradients, past, ahead)
        total += by_state[:, :, : len(contracts)] @ past[:, : len(contracts)]
    return total


@kernel
def _past_scores(
    contracts: np.ndarray,
    first: np.ndarray,
    predictor: np.ndarray,
    feature: np.ndarray,
    features: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    filtered: np.ndarray,
    following: np.ndarray,
    scores: np.ndarray,
    gradients: np.ndarray,
    past: np.ndarray,
    ahead: np.ndarray,
) -> None:
    """Fills gradients[t], and past[k, t]: the earlier score given state k, less its mean and half of gradients[t].

    `ahead` is that score of earlier contracts before the next one, and carries over from chunk to chunk.
    """
    states, width, size = len(filtered), len(predictor), gradients.shape[1]
    for t in range(len(contracts)):
        i = contracts[t]
        for k in range(states):
            for d in range(width):
                gradients[t, k * width + d] = scores[predictor[d], k, i] * features[feature[d], i]
        for k in range(states):
            for p in range(size):
                past[k, t, p] = (0.0 if first[t] else ahead[k, p]) - 0.5 * gradients[t, p]
                ahead[k, p] = -0.5 * gradients[t, p]
        if first[t + 1]:
            continue
        for to in range(states):
            arrival = MOVES + to - 1
            for k in range(states):
                share = filtered[k, i] / (following[to, i] + TINY)
                moved = share * weights[i] * values[arrival, k, i] if to else 0.0
                came = moved + share * (1 - weights[i]) * (k == to)  # the chance of k now, given `to` next
                if came < 1e-14:
                    continue
                for p in range(size):
                    ahead[to, p] += came * past[k, t, p]
                for d in range(width):
                    value = values[predictor[d], k, i]
                    score = came * value if predictor[d] < MOVES else moved * ((predictor[d] == arrival) - value)
                    ahead[to, k * width + d] += score * features[feature[d], i]
