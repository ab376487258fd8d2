"""The default hiring model against the logit, LightGBM, the paper's recipe and, where it is known, the truth.

    python scripts/benchmarks/hiring.py simulated
    GIGSIGNAL_REAL_DATA=DIR python scripts/benchmarks/hiring.py topcoder

Needs lightgbm. Every model starts from the same pools in memory, so no time includes Spark or reading.
"""

import argparse
import time
from collections.abc import Callable

import lightgbm
import numpy as np
import pandas as pd
from hiring_markets import Market, add_market_options, load_market
from hiring_shared import on_device, plain_epochs, timed

from gigsignal.hiring.model.encoder import LogScale
from gigsignal.hiring.model.fit import fit_hiring
from gigsignal.hiring.model.fit_paper import PaperRecipe
from gigsignal.hiring.model.metrics import log_likelihood, pool_metrics
from gigsignal.hiring.model.model import HiringModel
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import centre_within_pools, per_bid, softmax_within_pools
from gigsignal.numerics.bootstrap import GROUPS, interval
from gigsignal.settings.recipe import Recipe
from gigsignal.studies.hiring.sample import paper_attributes

Curve = list[tuple[float, float]]
"""Seconds since the start, and the validation L then."""

TREES = {
    "learning_rate": 0.1,
    "num_leaves": 31,
    "min_data_in_leaf": 100,
    "lambda_l2": 10,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "force_col_wise": True,
    "metric": "None",
    "verbose": -1,
}


def fit_default(market: Market, seed: int) -> tuple[HiringModel, Curve]:
    start, curve = time.perf_counter(), []

    def note(message: str) -> None:
        if "validation L" in message:
            curve.append((time.perf_counter() - start, float(message.split()[-1])))

    sources = (lambda _: [market.pools["train"]]), (lambda _: [market.pools["validation"]])
    return fit_hiring(*sources, market.attributes, Recipe(seed, device="cpu"), note), curve


def fit_trees(market: Market, seed: int) -> Callable[[Pools], np.ndarray]:
    """LightGBM with a pool-softmax objective. It gets the network's views, less the ramps: trees need none."""
    train, validation = market.pools["train"], market.pools["validation"]
    scale, categories = LogScale.of(train.values[:100_000]), sorted(set(train.category))
    hired = np.bincount(train.winner_rows, minlength=len(train.values))

    def views(pools: Pools) -> np.ndarray:
        post = np.column_stack([pools.category_codes(categories), pools.sizes, pools.budget, pools.hourly])
        distances = centre_within_pools(scale(pools.values), pools.sizes)
        return np.concatenate([per_bid(post, pools.sizes), pools.values, pools.scaled, distances], 1, dtype=np.float32)

    def objective(utilities: np.ndarray, _: object) -> tuple[np.ndarray, np.ndarray]:
        chances = softmax_within_pools(utilities, train.sizes)
        return chances - hired, chances * (1 - chances)

    def likelihood(utilities: np.ndarray, _: object) -> tuple[str, float, bool]:
        return "L", log_likelihood(softmax_within_pools(utilities, validation.sizes), validation).mean(), True

    data = lightgbm.Dataset(views(train), hired, categorical_feature=[0])
    trees = lightgbm.train(
        TREES | {"objective": objective, "seed": seed},
        data,
        num_boost_round=2000,
        valid_sets=[data.create_valid(views(validation))],
        feval=likelihood,
        callbacks=[lightgbm.early_stopping(20, verbose=False)],
    )
    return lambda pools: softmax_within_pools(trees.predict(views(pools)), pools.sizes)


def fit_paper_recipe(market: Market, seed: int, max_epochs: int) -> Curve:
    """One network for all categories, on the paper's attributes."""
    columns = [market.attributes.index(name) for name in paper_attributes(market.attributes)]
    data = [on_device(market.pools[split], "cpu", columns) for split in ("train", "validation")]
    next(plain_epochs(data[1], data[1], seed))  # torch.optim's imports are not the recipe's fault.
    start, curve = time.perf_counter(), []
    for score in plain_epochs(*data, seed):
        curve.append((time.perf_counter() - start, score))
        if len(curve) == max_epochs or np.argmax([score for _, score in curve]) < len(curve) - PaperRecipe.patience:
            break
    return curve


def ratio_of_sums(above: np.ndarray, below: np.ndarray) -> tuple[float, float, float]:
    """With its 95% interval over pools."""
    groups = np.arange(len(above)) % GROUPS
    sums = np.column_stack([np.bincount(groups, above), np.bincount(groups, below)])
    return interval(sums, lambda totals: totals[0] / totals[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_market_options(parser)
    parser.add_argument(
        "--paper-epochs", type=int, default=15, help="the most that the paper's recipe gets; 0 skips it"
    )
    options = parser.parse_args()
    market = load_market(options)
    test = market.pools["test"]
    print(", ".join(f"{len(pools):,} {split} pools" for split, pools in market.pools.items()))

    (model, curve), seconds = timed(lambda: fit_default(market, options.seed))
    trees, tree_seconds = timed(lambda: fit_trees(market, options.seed))
    chances = model.probabilities(test) | {"lightgbm": trees(test)}
    if market.truth is not None:
        chances["truth"] = market.truth
    scores = {name: log_likelihood(each, test) for name, each in chances.items()}
    table = {name: [scores[name].mean(), pool_metrics(chances[name], test)["top_1"].mean()] for name in chances}
    print(pd.DataFrame(table, index=["test L", "top-1"]).T.round(4))
    print(f"dcm and clm together {seconds:.1f} s, lightgbm {tree_seconds:.1f} s: {tree_seconds / seconds:.1f}x")
    lead = ratio_of_sums(scores["dcm"] - scores["lightgbm"], np.ones(len(test)))
    print("dcm's lead over lightgbm in L: {:.4f} ({:.4f} to {:.4f})".format(*lead))
    for name in ("dcm", "lightgbm") if market.truth is not None else ():
        share = ratio_of_sums(scores[name] - scores["clm"], scores["truth"] - scores["clm"])
        print("{} closes {:.1%} ({:.1%} to {:.1%}) of the gap from the logit to the truth".format(name, *share))

    if options.paper_epochs:
        paper = fit_paper_recipe(market, options.seed, options.paper_epochs)
        paper_seconds, best = max(paper, key=lambda point: point[1])
        reached = next((when for when, score in curve if score >= best), np.inf)
        print(
            f"the paper's recipe: best validation L {best:.4f} of {len(paper)} epochs after {paper_seconds:.0f} s; "
            f"dcm passes it after {reached:.1f} s: {paper_seconds / reached:.0f}x"
        )


if __name__ == "__main__":
    main()
