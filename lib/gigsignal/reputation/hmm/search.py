"""The choice of states and starting points, as pure and seeded units of work: one sample and family each."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from gigsignal.reputation.hmm import newton
from gigsignal.reputation.hmm.blocks import Block, at_ends, pack
from gigsignal.reputation.hmm.emissions import DISTRIBUTIONS, Family
from gigsignal.reputation.hmm.likelihood import value_and_gradient
from gigsignal.reputation.hmm.model import Fit, Hmm
from gigsignal.reputation.hmm.sequences import Sequences

SAMPLE_TASKS = 40_000
"""How many tasks a search should be given at most. `newton.finish` takes its winner to the rest."""

_FIRST_ROUND_TASKS = 2500
_GROWTH = 3
_ROUND_STEPS = 25


@dataclass(frozen=True)
class Budget:
    states: tuple[int, ...] = (2, 3, 4, 5, 6)
    """The numbers of states to try, counting the entry state."""
    starts: int = 4
    """Starting points for each number of states."""
    every_size: bool = False
    """Whether to go on adding states after BIC has begun to rise."""


def search(sample: Sequences, family: Family, budget: Budget, seed: int) -> list[Fit]:
    """The best fit found for each number of states that was tried. Choose among them by `bic`."""
    rounds = [pack(part, family) for part in _growing_samples(sample, seed)]
    fits: list[Fit] = []
    for states in sorted(set(budget.states)):
        starts = random_starts(sample, family, states, budget.starts if states > 2 else 1, seed)
        fits.append(newton.fit(_race(starts, rounds), sample))
        if not budget.every_size and len(fits) > 1 and fits[-1].bic > fits[-2].bic:
            break
    return fits


def _growing_samples(sample: Sequences, seed: int) -> list[Sequences]:
    order = np.random.default_rng(seed).permutation(len(sample.lengths))
    samples, tasks = [], _FIRST_ROUND_TASKS
    while 2 * tasks < len(sample):
        longest = tasks // 20
        count = np.searchsorted(np.cumsum(sample.lengths[order].clip(max=longest)), tasks) + 1
        samples.append(sample.select(order[:count], longest))
        tasks *= _GROWTH
    return [*samples, sample]


def _race(runners: list[Hmm], rounds: list[list[Block]]) -> Hmm:
    for blocks in rounds:
        results = sorted((climb(hmm, blocks, _ROUND_STEPS) for hmm in runners), key=lambda result: -result[0])
        runners = [hmm for _, hmm in results[: -(-len(results) // _GROWTH)]]
    return runners[0]


def climb(hmm: Hmm, blocks: list[Block], steps: int) -> tuple[float, Hmm]:
    """At most so many steps of L-BFGS. Returns the log-posterior that they reached, and where."""
    precision = hmm.prior_precision

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = value_and_gradient(hmm.at(parameters), blocks)
        return 0.5 * precision @ parameters**2 - value, precision * parameters - gradient

    found = optimize.minimize(
        objective, hmm.parameters.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": steps}
    )
    return -found.fun, hmm.at(found.x)


def random_starts(sample: Sequences, family: Family, states: int, count: int, seed: int) -> list[Hmm]:
    """Models whose states are scattered around the sample's own distribution, and tend to persist."""
    top, bottom, between = at_ends(sample.ratings)
    ratings = sample.ratings[between] if between.any() else np.array([0.5])
    distribution, typical = DISTRIBUTIONS[family], float(np.clip(ratings.mean(), 0.02, 0.98))
    floor = least_deviation(ratings) * distribution.spread_per_rating(typical)
    spread = max(float(ratings.std()) * distribution.spread_per_rating(typical), floor)
    starts = []
    for index in range(count):
        rng = np.random.default_rng([seed, states, index])
        hmm = Hmm.blank(family, states, sample.z.shape[1], sample.x.shape[1], floor)
        parts, levels = (
            hmm.parts,
            np.r_[0.5, (np.arange(states - 1) + rng.uniform(0.1, 0.9, states - 1)) / (states - 1)],
        )
        parts.location[:, 0] = distribution.link(np.quantile(ratings, levels))
        parts.top[:, 0] = np.log((top.sum() + 1) / ((~top).sum() + 1)) + rng.uniform(0, 1) * special.logit(levels)
        parts.bottom[:, 0] = np.log((bottom.sum() + 1) / (between.sum() + 1))
        parts.spread[:, 0] = np.log(spread * rng.uniform(0.3, 1, states))
        parts.moves[1:, :, 0] = rng.uniform(0, 3) * np.eye(states - 1)
        starts.append(hmm)
    return starts


def least_deviation(ratings: np.ndarray) -> float:
    """The floor under a state's standard deviation: 0.01, or more where ratings come in coarse steps."""
    values, counts = np.unique(ratings.round(6), return_counts=True)
    gaps = np.diff(np.r_[0, values, 1])
    step = np.average(np.minimum(gaps[:-1], gaps[1:]), weights=counts)
    return max(0.01, float(step) / np.sqrt(2 * np.pi))
