"""What the search over states, families and starts costs, and what it loses by dropping starts early.

    python scripts/benchmarks/hmm_search.py small      a small grid, against running every start to the end
    python scripts/benchmarks/hmm_search.py default    the default budget, on a small and a large market
    python scripts/benchmarks/hmm_search.py full       the paper's grid at 100 starts, on 61,330 contracts

The market is simulated in the shape of the paper's, and follows no HMM. Times are CPU seconds of one thread.
"""

import argparse
import time
from collections.abc import Callable, Sequence

import numpy as np
from scipy import special
from threadpoolctl import threadpool_limits

from gigsignal.reputation.hmm import newton
from gigsignal.reputation.hmm.blocks import pack
from gigsignal.reputation.hmm.climb import climb
from gigsignal.reputation.hmm.emissions import FAMILIES, Family
from gigsignal.reputation.hmm.model import Fit
from gigsignal.reputation.hmm.search import Budget, search
from gigsignal.reputation.hmm.sequences import Sequences, positions
from gigsignal.reputation.hmm.starts import random_starts

COMPETENCIES = 5
Method = Callable[[Sequences, Family, Budget, int], list[Fit]]


def market(contracts: int, paper: bool) -> list[Sequences]:
    """Each competency's contracts: 3.5 a contractor, rated in ninths, most at the top, by an expertise that drifts."""
    rng = np.random.default_rng(0)
    ends = np.cumsum(1 + rng.geometric(0.4, contracts))
    lengths = np.diff(np.r_[0, ends[ends < contracts - 1], contracts])
    owner, done = np.repeat(np.arange(len(lengths)), lengths), 1 + positions(lengths)

    def running_sum(values: np.ndarray) -> np.ndarray:
        sums = np.cumsum(values, axis=0)
        return sums - (sums - values)[done == 1][owner]

    def standardised(columns: np.ndarray) -> np.ndarray:
        return ((columns - columns.mean(0)) / columns.std(0)).clip(-5, 5)

    tastes, talents = rng.normal(size=(2, len(lengths), COMPETENCIES))[:, owner]
    weights = special.softmax(tastes + 0.7 * rng.normal(size=tastes.shape), axis=1)
    expertise = talents + rng.normal(size=len(lengths))[owner, None] + running_sum(rng.normal(0, 0.3, talents.shape))
    x = np.c_[rng.random(contracts) < 0.3, rng.normal(size=(contracts, 2)), rng.random(contracts) < 0.05]
    quality = (weights * expertise).sum(1) + x @ [0.2, 0.1, 0.3, 0.5] + rng.standard_t(4, contracts)
    ratings = np.round(9 * (0.95 + 0.16 * quality).clip(0, 1)) / 9
    earned, applications = running_sum(rng.lognormal(4, 1.2, contracts)), running_sum(rng.geometric(0.1, contracts))
    z = np.c_[running_sum(ratings) / done, np.log(earned), np.log(done), done / applications]
    if paper:
        scaled = [(w * ratings, standardised(w[:, None] * z), standardised(w[:, None] * x)) for w in weights.T]
        return [Sequences(y, lengths, np.ones(contracts), z, x) for y, z, x in scaled]
    return [Sequences(ratings, lengths, w, standardised(z), standardised(x)) for w in weights.T]


def exhaustive(sample: Sequences, family: Family, budget: Budget, seed: int) -> list[Fit]:
    """The same starts, each taken to its own maximum on all contracts, by the same optimisers."""
    blocks = pack(sample, family)
    starts = [hmm for states in budget.states for hmm in random_starts(sample, family, states, budget.starts, seed)]
    starts = [climb(hmm, blocks, fresh=True)[1] for hmm in starts]
    return [newton.fit(climb(hmm, blocks, fresh=False)[1], sample) for hmm in starts]


def run(
    label: str, method: Method, sample: Sequences, budget: Budget, families: Sequence[Family] = FAMILIES
) -> tuple[float, list[Fit]]:
    start = time.process_time()
    fits = [fit for family in families for fit in method(sample, family, budget, 0)]
    seconds, best = time.process_time() - start, min(fits, key=lambda fit: fit.bic)
    choice = f"{best.hmm.family} with {best.hmm.states} states, BIC {best.bic:.1f}"
    print(
        f"{label:28} {seconds:6.1f} s  {choice}; {sum(f.converged for f in fits)} of {len(fits)} converged", flush=True
    )
    return seconds, fits


def small_grid(sample: Sequences, states: Sequence[int]) -> None:
    budget, families = Budget(tuple(states), starts=30, every_size=True), FAMILIES[::2]
    slow, everything = run("exhaustive", exhaustive, sample, budget, families)
    fast, found = run("search", search, sample, budget, families)
    for fit in found:
        cell = fit.hmm.family, fit.hmm.states
        bics = np.array([other.bic for other in everything if (other.hmm.family, other.hmm.states) == cell])
        print(f"{cell}: BIC {fit.bic - bics.min():+.2f}; {np.sum(bics < bics.min() + 2)} starts reach the best")
    print(f"{slow / fast:.1f}x sooner, BIC {min(f.bic for f in found) - min(f.bic for f in everything):+.2f}")


def whole_search(samples: list[Sequences], budget: Budget) -> None:
    times = [run(f"{len(s):,} contracts, competency {index}", search, s, budget)[0] for index, s in enumerate(samples)]
    print(f"{sum(times):.1f} CPU seconds in all")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["small", "default", "full"])
    parser.add_argument("--paper", action="store_true", help="scale ratings, Z and X by the weights, as the paper does")
    parser.add_argument("--states", type=int, nargs="+", default=[3, 4], help="for the small grid")
    parser.add_argument("--starts", type=int, default=100, help="for the full grid")
    options = parser.parse_args()
    threadpool_limits(1)
    search(market(200, options.paper)[0], "beta", Budget(states=(3,)), 0)  # compiles
    if options.what == "small":
        small_grid(market(30_000, options.paper)[0], options.states)
    elif options.what == "default":
        for size in (3000, 40_000):
            whole_search(market(size, options.paper), Budget())
    else:
        whole_search(market(61_330, options.paper), Budget(starts=options.starts, every_size=True))
