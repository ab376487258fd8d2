"""Sums that each block contributes to the metrics and the country audit. Executors add them up."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gigsignal.hiring.blocks import PoolBlock
from gigsignal.hiring.model.metrics import TOP_N, log_likelihood, pool_metrics
from gigsignal.hiring.model.model import HiringModel
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import per_bid, per_pool
from gigsignal.history.columns import numbers
from gigsignal.numerics.bootstrap import GROUPS
from gigsignal.settings.attributes import BY_COUNTRY, FROM_PROFILE
from gigsignal.settings.group import SPLITS

CALIBRATION_BINS = 10
RULES_OF_THUMB = {"cheapest_bid": ("price", -1), "best_rated": ("overall_reputation", 1)}
"""Baselines that pick by one attribute, and whether they like it high or low."""
COLUMNS = dict.fromkeys(("kind", "part", "first", "second"), "string") | {"sums": "array<double>"}
"""A tally has its kind's `quantities`, summed by two keys, such as a category and a country."""


def quantities(attributes: Sequence[str]) -> dict[str, list[str]]:
    """What each kind of tally sums, in order."""
    tops = [f"top_{n}" for n in TOP_N]
    accuracy = [f"{model} {metric}" for model in ("dcm", "clm", "chance") for metric in ("log_likelihood", *tops)]
    accuracy += [f"{rule} {top}" for rule, (name, _) in RULES_OF_THUMB.items() if name in attributes for top in tops]
    return {
        "accuracy": ["pools", *accuracy],
        "calibration": ["bids", "hires", "expected"],
        "country": ["bids", "hires", "expected", "expected_without_match"],
        "without_profiles": ["pools", "top_1", "top_1_with"],
        "profile": ["bids", "known", "total", "squares"],
    }


def tally_block(
    block: PoolBlock, model: HiringModel, probabilities: Mapping[str, np.ndarray], *, undated_profiles: bool
) -> Iterator[pa.Table]:
    names, pools = quantities(model.attributes), block.pools
    category = block.posts["category"].fill_null("")

    def rows(kind: str, first: Any, second: Any, values: Mapping[str, Any]) -> Iterator[pa.Table]:
        """Sums by two keys. A row with a null is not counted."""
        table = pa.table({"first": first, "second": second, **values}).drop_null()
        sums = table.group_by(["first", "second"], use_threads=False).aggregate([(name, "sum") for name in names[kind]])
        if len(sums):
            flat = np.column_stack([numbers(sums[f"{name}_sum"]) for name in names[kind]]).ravel()
            cells = pa.FixedSizeListArray.from_arrays(flat, len(names[kind])).cast(pa.list_(pa.float64()))
            keys = {"kind": [kind] * len(sums), "part": [block.part] * len(sums)}
            keys |= {name: sums[name].cast(pa.string()) for name in ("first", "second")}
            yield pa.table(keys | {"sums": cells})

    magnitudes = np.sign(pools.values) * np.log1p(np.abs(pools.values))
    moments = {"known": ~np.isnan(magnitudes), "total": magnitudes, "squares": magnitudes**2}
    profile = {name: np.nansum(values, axis=0, dtype=float) for name, values in moments.items()}
    profile["bids"] = np.full(len(model.attributes), len(magnitudes))
    yield from rows("profile", model.attributes, [""] * len(model.attributes), profile)

    decided = pools.winner >= 0
    if not decided.any():
        return
    group = pd.util.hash_array(block.posts["post_id"].to_numpy()) % GROUPS
    yield from rows("accuracy", category, pa.array(group, mask=~decided), _accuracy(pools, model, probabilities))

    published = probabilities[model.chosen]
    counted = pa.array(np.ones(len(published)), mask=per_bid(~decided, pools.sizes))
    outcomes = {"bids": counted, "hires": block.bids["hired"].fill_null(False), "expected": published}
    bins = np.minimum(published * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    yield from rows("calibration", pa.repeat("", len(bins)), bins, outcomes)

    if undated_profiles and block.part in SPLITS[1:] and (of_profile := np.isin(model.attributes, FROM_PROFILE)).any():
        alike = model.probabilities(_made_equal(pools, of_profile), [model.chosen])[model.chosen]
        hits = {"top_1": pool_metrics(alike, pools)["top_1"], "top_1_with": pool_metrics(published, pools)["top_1"]}
        keys = pa.repeat("", len(pools)), pa.array(group, mask=~decided)
        yield from rows("without_profiles", *keys, hits | {"pools": np.ones(len(pools))})

    if "country_match" in model.attributes:
        blind = _without(pools, np.isin(model.attributes, BY_COUNTRY))
        outcomes["expected_without_match"] = model.probabilities(blind, [model.chosen])[model.chosen]
        yield from rows("country", block.for_each_bid("category").fill_null(""), block.bids["country"], outcomes)


def _accuracy(pools: Pools, model: HiringModel, probabilities: Mapping[str, np.ndarray]) -> dict[str, Any]:
    chances = {**probabilities, "chance": per_bid(1 / pools.sizes, pools.sizes)}
    rules = {
        rule: sign * pools.values[:, model.attributes.index(name)]
        for rule, (name, sign) in RULES_OF_THUMB.items()
        if name in model.attributes
    }
    values = {f"{name} log_likelihood": log_likelihood(chance, pools) for name, chance in chances.items()}
    for name, scores in (chances | rules).items():
        values |= {f"{name} {metric}": hits for metric, hits in pool_metrics(scores, pools).items()}
    return values | {"pools": np.ones(len(pools))}


def _without(pools: Pools, attributes: np.ndarray) -> Pools:
    values, scaled = pools.values.copy(), pools.scaled.copy()
    values[:, attributes] *= 0  # a missing value stays missing
    scaled[:, attributes] *= 0
    return replace(pools, values=values, scaled=scaled)


def _made_equal(pools: Pools, attributes: np.ndarray) -> Pools:
    """Gives all of a pool's bids its mean in these attributes, so that they tell no bid from another."""
    values, scaled = pools.values.copy(), pools.scaled.copy()
    known = ~np.isnan(values[:, attributes])
    totals, counts = (
        per_pool(np.add, part, pools.sizes) for part in (np.nan_to_num(values[:, attributes]), 1.0 * known)
    )
    with np.errstate(invalid="ignore"):
        values[:, attributes] = per_bid(totals / counts, pools.sizes)
    scaled[:, attributes] = 0 * values[:, attributes]  # Missing where nobody in the pool has a value.
    return replace(pools, values=values, scaled=scaled)
