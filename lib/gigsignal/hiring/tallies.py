"""Sums that each block contributes to the metrics and the country audit. Executors add them up."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gigsignal.bootstrap import GROUPS
from gigsignal.hiring.attributes import BY_COUNTRY
from gigsignal.hiring.blocks import Block
from gigsignal.hiring.model.metrics import TOP_N, log_likelihood, pool_metrics
from gigsignal.hiring.model.model import HiringModel
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import per_bid

CALIBRATION_BINS = 10
RULES_OF_THUMB = {"cheapest_bid": ("price", -1), "best_rated": ("overall_reputation", 1)}
"""Baselines that pick by one attribute, and whether they like it high or low."""
TYPE = "array<struct<kind: string, part: string, first: string, second: string, sums: array<double>>>"


def quantities(attributes: Sequence[str]) -> dict[str, list[str]]:
    """What each kind of tally sums, in order."""
    tops = [f"top_{n}" for n in TOP_N]
    accuracy = [f"{model} {metric}" for model in ("dcm", "clm", "chance") for metric in ("log_likelihood", *tops)]
    accuracy += [f"{rule} {top}" for rule, (name, _) in RULES_OF_THUMB.items() if name in attributes for top in tops]
    return {
        "accuracy": ["pools", *accuracy],
        "calibration": ["bids", "hires", "expected"],
        "country": ["bids", "hires", "expected", "expected_without_match"],
        "profile": ["bids", "known", "total", "squares"],
    }


def tally_block(block: Block, model: HiringModel, probabilities: Mapping[str, np.ndarray]) -> Iterator[dict[str, Any]]:
    names, pools = quantities(model.attributes), block.pools
    category = block.posts["category"].fill_null("").to_numpy()

    def rows(kind: str, first: Any, second: Any, values: Mapping[str, Any], counted: Any = True) -> Iterator[Any]:
        frame = pd.DataFrame({"first": first, "second": second, "counted": counted, **values})
        sums = frame[frame.counted].groupby(["first", "second"])[names[kind]].sum()
        for keys, row in zip(sums.index, sums.to_numpy(float).tolist(), strict=True):
            yield {"kind": kind, "part": block.part, "first": keys[0], "second": str(keys[1]), "sums": row}

    magnitudes = np.sign(pools.values) * np.log1p(np.abs(pools.values))
    moments = {"known": ~np.isnan(magnitudes), "total": magnitudes, "squares": magnitudes**2}
    profile = {name: np.nansum(values, axis=0, dtype=float) for name, values in moments.items()}
    yield from rows("profile", model.attributes, "", profile | {"bids": len(magnitudes)})

    decided = pools.winner >= 0
    if not decided.any():
        return
    group = pd.util.hash_array(block.posts["post_id"].to_numpy()) % GROUPS
    yield from rows("accuracy", category, group, _accuracy(pools, model.attributes, probabilities), decided)

    published, counted = probabilities[model.chosen], per_bid(decided, pools.sizes)
    outcomes = {"bids": 1, "hires": block.bids["hired"].fill_null(False).to_numpy(), "expected": published}
    bins = np.minimum(published * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    yield from rows("calibration", "", bins, outcomes, counted)

    if "country_match" in model.attributes:
        blind = model.probabilities(_without(pools, np.isin(model.attributes, BY_COUNTRY)))[model.chosen]
        outcomes["expected_without_match"] = blind
        yield from rows("country", per_bid(category, pools.sizes), block.bids["country"].to_numpy(), outcomes, counted)


def _accuracy(pools: Pools, attributes: list[str], probabilities: Mapping[str, np.ndarray]) -> dict[str, Any]:
    chances = {**probabilities, "chance": per_bid(1 / pools.sizes, pools.sizes)}
    rules = {
        rule: sign * pools.values[:, attributes.index(name)]
        for rule, (name, sign) in RULES_OF_THUMB.items()
        if name in attributes
    }
    values: dict[str, Any] = {f"{model} log_likelihood": log_likelihood(p, pools) for model, p in chances.items()}
    for model, scores in (chances | rules).items():
        values |= {f"{model} {metric}": hits for metric, hits in pool_metrics(scores, pools).items()}
    return values | {"pools": 1}


def _without(pools: Pools, attributes: np.ndarray) -> Pools:
    values, scaled = pools.values.copy(), pools.scaled.copy()
    values[:, attributes] *= 0  # a missing value stays missing
    scaled[:, attributes] *= 0
    return replace(pools, values=values, scaled=scaled)
