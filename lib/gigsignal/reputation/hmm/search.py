"""The search over numbers of states and starting points: a pure, seeded unit of work for one sample and family."""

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
_HEAT_SIZE = 3  # one start in so many goes on, to a sample so many times as large
_FINALISTS = 6  # so many always reach the finals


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
    """Knock-out heats on growing samples, then finals on all the contracts.

    Each heat draws its own contractors, because a single small sample leads every start to the same accident of it.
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
    """After a climb each, the highest first."""
    results = [climb(hmm, blocks, fresh=fresh) for hmm in runners]
    return [hmm for _, hmm in sorted(results, key=lambda result: -result[0])]


def _subsample(sample: Sequences, contracts: int, rng: np.random.Generator) -> Sequences:
    """Random contractors with about so many contracts. Busy ones are cut short, so that none fills the sample."""
    order, longest = rng.permutation(len(sample.lengths)), contracts // 20
    count = np.searchsorted(np.cumsum(sample.lengths[order].clip(max=longest)), contracts) + 1
    return sample.select(order[:count], longest)
