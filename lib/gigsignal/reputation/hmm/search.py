"""Searches numbers of states and starting points for one sample and family. It is pure, and reproducible by seed."""

import math
from dataclasses import dataclass

import numpy as np

from gigsignal.reputation.hmm import newton
from gigsignal.reputation.hmm.blocks import ContractBlock, pack
from gigsignal.reputation.hmm.climb import climb
from gigsignal.reputation.hmm.emissions import Family
from gigsignal.reputation.hmm.likelihood import value_and_gradient
from gigsignal.reputation.hmm.model import Fit, Hmm
from gigsignal.reputation.hmm.sequences import Sequences
from gigsignal.reputation.hmm.starts import random_starts

_FIRST_HEAT_CONTRACTS = 2500
_HEAT_SIZE = 3  # The best of this many starts goes on, to a sample this many times as large.
_FINALISTS = 6  # At least this many starts reach the finals.


@dataclass(frozen=True)
class Budget:
    states: tuple[int, ...] = (2, 3, 4, 5, 6)
    """The numbers of states to try, counting the entry state."""
    starts: int = 4
    """Starting points for each number of states."""
    every_size: bool = False
    """Fit every number of states to the end. Otherwise stop adding states once BIC rises, and finish only the best."""


def search(sample: Sequences, family: Family, budget: Budget, seed: int) -> list[Fit]:
    """The best fit found for each number of states that was tried. Choose among them by `bic`."""
    blocks, evidence = pack(sample, family), float(sample.weights.sum())
    fits: list[Fit] = []
    for states in sorted(set(budget.states)):
        starts = random_starts(sample, family, states, budget.starts, seed)
        winner = _tournament(starts, sample, blocks, np.random.default_rng([seed, states, 1]))
        fits.append(Fit(winner.ordered(), value_and_gradient(winner, blocks)[0], evidence, converged=False))
        if not budget.every_size and len(fits) > 1 and fits[-1].bic > fits[-2].bic:
            break
    best = min(fits, key=lambda fit: fit.bic)
    return [newton.fit(fit.hmm, sample) if budget.every_size or fit is best else fit for fit in fits]


def _tournament(runners: list[Hmm], sample: Sequences, blocks: list[ContractBlock], rng: np.random.Generator) -> Hmm:
    """Picks the best start, by knock-out heats on growing samples and then finals on all the contracts.

    Each heat draws its own contractors, because on one shared small sample every start would fit the same noise.
    """
    family, contracts, fresh = runners[0].family, _FIRST_HEAT_CONTRACTS, True
    while 2 * contracts <= len(sample):
        count = max(math.ceil(len(runners) / _HEAT_SIZE), min(len(runners), _FINALISTS))
        heats = [runners[first::count] for first in range(count)]
        runners = [_ranked(heat, pack(_subsample(sample, contracts, rng), family), fresh=fresh)[0] for heat in heats]
        contracts, fresh = contracts * _HEAT_SIZE, False
    while len(runners) > 1:
        # The last few are only halved: a start may cross a plateau before it pulls ahead.
        count = math.ceil(len(runners) / (_HEAT_SIZE if len(runners) > _FINALISTS else 2))
        runners, fresh = _ranked(runners, blocks, fresh=fresh)[:count], False
    return climb(runners[0], blocks, fresh=fresh)[1]


def _ranked(runners: list[Hmm], blocks: list[ContractBlock], *, fresh: bool) -> list[Hmm]:
    """Climbs from each start, and returns the results with the highest log-posterior first."""
    results = [climb(hmm, blocks, fresh=fresh) for hmm in runners]
    return [hmm for _, hmm in sorted(results, key=lambda result: -result[0])]


def _subsample(sample: Sequences, contracts: int, rng: np.random.Generator) -> Sequences:
    """Draws contractors with about this many contracts in all. Long histories are cut, so that none dominates."""
    order, longest = rng.permutation(len(sample.lengths)), contracts // 20
    count = np.searchsorted(np.cumsum(sample.lengths[order].clip(max=longest)), contracts) + 1
    return sample.select(order[:count], longest)
