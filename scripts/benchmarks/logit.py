"""The conditional logit, with both kinds of standard error and elasticities, against xlogit's fit without any.

    python scripts/benchmarks/logit.py

Needs xlogit. With GIGSIGNAL_REAL_DATA set, it also fits Swissmetro beside Biogeme's published figures.
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from hiring_markets import Market, add_market_options, load_market
from hiring_shared import ATTRIBUTES, made_up_pools, timed
from xlogit import MultinomialLogit

from gigsignal.hiring.model.coefficients import coefficient_rows
from gigsignal.hiring.model.fit_logit import fit_logit
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import starts_of
from gigsignal.hiring.model.survey import Survey
from gigsignal.settings.recipe import Recipe

POOLS = 20_000
REPEATS = 5
BIOGEME = pd.DataFrame(
    {"biogeme": [-0.70119, -0.15463, -1.27786, -1.08379], "biogeme_robust": [0.0826, 0.0582, 0.104, 0.0682]},
    index=["asc_train", "asc_car", "time", "cost"],
)


def fit(pools: Pools, attributes: list[str], scaling: str) -> tuple[float, list[dict]]:
    survey = Survey.of([pools], attributes)
    fitted = fit_logit(lambda epoch: [pools], survey, Recipe(scaling=scaling))
    return fitted.pooled.estimate.sums.log_likelihood, coefficient_rows(fitted, survey, "price")


def compare(label: str, pools: Pools) -> None:
    """xlogit needs pools of one size, so it gets them padded with unavailable bids, outside its time."""
    positions = np.arange(pools.sizes.max())
    available = (positions < pools.sizes[:, None]).ravel()
    rows = np.where(available, (starts_of(pools.sizes)[:, None] + positions).ravel(), 0)
    padded = {
        "X": pools.scaled[rows].astype(float),
        "y": (positions == pools.winner[:, None]).ravel(),
        "alts": np.tile(positions, len(pools)),
        "ids": np.repeat(np.arange(len(pools)), len(positions)),
        "avail": None if available.all() else available,
    }
    peer, ours, theirs = MultinomialLogit(), [], []
    for _ in range(REPEATS):
        (likelihood, estimates), seconds = timed(lambda: fit(pools, ATTRIBUTES, "pool"))
        ours.append(seconds)
        theirs.append(timed(lambda: peer.fit(**padded, varnames=ATTRIBUTES, verbose=0, skip_std_errs=True))[1])
    difference = np.abs([row["estimate"] for row in estimates] - peer.coeff_).max()
    print(
        f"{label}: gigsignal {min(ours):.3f} s, xlogit {min(theirs):.2f} s, {min(theirs) / min(ours):.1f}x. "
        f"Log-likelihoods {likelihood:.3f} and {peer.loglikelihood:.3f}; estimates within {difference:.0e}."
    )


def market_pools(market: Market, largest: int) -> Pools:
    """23 attributes without price_budget, which scales to a copy of price."""
    train, columns = market.pools["train"], [i for i, name in enumerate(market.attributes) if name != "price_budget"]
    pools = train.take(np.flatnonzero(train.sizes <= largest)[:POOLS])
    values = np.nan_to_num(pools.scaled[:, columns[: len(ATTRIBUTES)]])
    return Pools.of(pools.sizes, values, pools.winner)


def swissmetro(folder: Path) -> None:
    bids = pd.read_csv(folder / "bids.csv")
    posts = bids.groupby("post_id")
    pools = Pools.of(posts.size(), bids[BIOGEME.index], posts.cumcount()[bids.hired == 1])
    likelihood, rows = fit(pools, list(BIOGEME.index), "none")
    print(f"\nSwissmetro: log-likelihood {likelihood:.3f}, Biogeme -5331.252")
    print(pd.DataFrame(rows).set_index("attribute")[["estimate", "robust_std_error"]].join(BIOGEME).round(5))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_market_options(parser)
    market = load_market(parser.parse_args())
    print(f"{POOLS:,} pools, {len(ATTRIBUTES)} attributes, best of {REPEATS}")
    for largest in (market.pools["train"].sizes.max(), 100, 26):
        compare(f"the market's pools of up to {largest} bids", market_pools(market, largest))
    equal = made_up_pools(POOLS, 0, sizes=(14, 14))
    compare("independent attributes, 14 bids each", equal)
    employers = np.random.default_rng(0).integers(1, POOLS // 4, POOLS)
    compare("the same, clustered by employer", replace(equal, cluster=employers))
    if "GIGSIGNAL_REAL_DATA" in os.environ:
        swissmetro(Path(os.environ["GIGSIGNAL_REAL_DATA"]) / "swissmetro")
