"""Sums that each block contributes to the metrics and the country audit. Executors add them up."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gigsignal.hiring.blocks import LATEST, NEW, PoolBlock
from gigsignal.hiring.drift import MOMENTS, moments
from gigsignal.hiring.model.bidding import Posts, Use
from gigsignal.hiring.model.metrics import TOP_N, log_likelihood, pool_metrics
from gigsignal.hiring.model.model import HiringModel
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import per_bid, per_pool, pool_means
from gigsignal.hiring.models import Models
from gigsignal.hiring.trial import as_in_trial
from gigsignal.history.columns import numbers
from gigsignal.models.splits import FORWARD
from gigsignal.numerics.bootstrap import GROUPS
from gigsignal.settings.attributes import BY_COUNTRY, is_from_profile
from gigsignal.settings.group import SPLITS

CALIBRATION_BINS = 10
RULES_OF_THUMB = {"cheapest_bid": ("price", -1), "best_rated": ("overall_reputation", 1)}
"""Baselines that pick by one attribute, and whether they like it high or low."""
RULE_ATTRIBUTES = [name for name, _ in RULES_OF_THUMB.values()]
COLUMNS = dict.fromkeys(("kind", "part", "first", "second"), "string") | {"sums": "array<double>"}
"""A tally has its kind's `quantities`, summed by two keys, such as a category and a country."""
NO_TALLIES = pa.schema(dict.fromkeys(COLUMNS, pa.string()) | {"sums": pa.list_(pa.float64())}).empty_table()
_BINS_PER_LOG_ODDS, _TINY = 40, 1e-4
"""Bins this narrow give the AUC to about three decimals."""


def quantities(attributes: Sequence[str]) -> dict[str, list[str]]:
    """What each kind of tally sums, in order."""
    tops = [f"top_{n}" for n in TOP_N]
    accuracy = [f"{model} {metric}" for model in ("dcm", "clm", "chance") for metric in ("log_likelihood", *tops)]
    accuracy += [f"{rule} {top}" for rule, (name, _) in RULES_OF_THUMB.items() if name in attributes for top in tops]
    return {
        "accuracy": ["pools", "published expected_top_1", *accuracy],
        "calibration": ["cases", "hires", "expected"],
        "fill": ["cases", "hires", "expected"],
        "country": ["bids", "hires", "expected", "expected_without_match"],
        "without_profiles": ["pools", "top_1", "top_1_with"],
        "profile": [*MOMENTS, "posts"],
    }


class Judging(NamedTuple):
    """What is to be tallied."""

    is_training: bool
    """Otherwise, only what training did not see is judged."""
    undated_profiles: bool
    latest_after: datetime | None
    """Bids after this time are tallied apart as well, for drift."""


def groups_of(post_ids: pa.ChunkedArray) -> np.ndarray:
    """Each post's group in the bootstrap."""
    return pd.util.hash_array(post_ids.to_numpy()) % GROUPS


def tally_block(
    block: PoolBlock, models: Models, probabilities: Mapping[str, np.ndarray], judging: Judging
) -> Iterator[pa.Table]:
    model, pools, posts = models.choice, block.pools, Posts(block.pools, block.bidding)
    tally, published = Tally(block.part, quantities(model.attributes)), probabilities[model.chosen]

    time = pc.coalesce(block.bids["bid_at"], block.for_each_bid("posted_at"))
    is_latest = pc.greater(time, pa.scalar(judging.latest_after, time.type)).fill_null(False).to_numpy()
    for which, rows in {"": slice(None), LATEST: is_latest}.items():
        if len(values := block.values[rows]):
            count = len(np.unique(per_bid(np.arange(len(pools)), pools.sizes)[rows]))
            sums = moments(values) | {"posts": np.full(values.shape[1], count)}
            yield from tally.rows("profile", model.attributes, [which] * len(model.attributes), sums)

    use, part = (Use.TEST, "test") if judging.is_training else (Use.NEW, NEW)
    wanted = block.bidding.fill_use == use
    yield from replace(tally, part=part).fills(models, posts.take(wanted), published[per_bid(wanted, pools.sizes)])
    group = groups_of(block.posts["post_id"])
    if models.trial:
        yield from _tally_trial(replace(tally, part=FORWARD), models.trial, posts, group)

    decided = pools.winner >= 0
    if not decided.any() or (block.part in SPLITS and not judging.is_training):
        return
    category = block.posts["category"].fill_null("")
    if block.part == LATEST:
        yield from tally.choices(model.chosen, model.attributes, pools, probabilities, pa.repeat("", len(pools)), group)
        tally = replace(tally, part=NEW)
    yield from tally.choices(model.chosen, model.attributes, pools, probabilities, category, group)
    if not judging.is_training:
        return

    if judging.undated_profiles and block.part in SPLITS[1:]:
        of_profile = np.array([is_from_profile(name) for name in model.attributes])
        alike = _chances(model, _made_equal(pools, of_profile))
        hits = {"top_1": pool_metrics(alike, pools)["top_1"], "top_1_with": pool_metrics(published, pools)["top_1"]}
        keys = pa.repeat("", len(pools)), pa.array(group, mask=~decided)
        yield from tally.rows("without_profiles", *keys, hits | {"pools": np.ones(len(pools))})

    if "country_match" in model.attributes:
        outcomes = {
            "bids": pa.array(np.ones(len(published)), mask=per_bid(~decided, pools.sizes)),
            "hires": block.bidding.hired,
            "expected": published,
            "expected_without_match": _chances(model, _without(pools, np.isin(model.attributes, BY_COUNTRY))),
        }
        yield from tally.rows("country", block.for_each_bid("category").fill_null(""), block.bids["country"], outcomes)


@dataclass(frozen=True)
class Tally:
    part: str
    names: Mapping[str, list[str]]

    def rows(self, kind: str, first: Any, second: Any, values: Mapping[str, Any]) -> Iterator[pa.Table]:
        """Sums by two keys. A row with a null is not counted."""
        names, table = self.names[kind], pa.table({"first": first, "second": second, **values}).drop_null()
        sums = table.group_by(["first", "second"], use_threads=False).aggregate([(name, "sum") for name in names])
        if len(sums):
            flat = np.column_stack([numbers(sums[f"{name}_sum"]) for name in names]).ravel()
            cells = pa.FixedSizeListArray.from_arrays(flat, len(names)).cast(pa.list_(pa.float64()))
            keys = {"kind": [kind] * len(sums), "part": [self.part] * len(sums)}
            keys |= {name: sums[name].cast(pa.string()) for name in ("first", "second")}
            yield pa.table(keys | {"sums": cells})

    def choices(
        self,
        chosen: str,
        attributes: Sequence[str],
        pools: Pools,
        probabilities: Mapping[str, np.ndarray],
        category: Any,
        group: np.ndarray,
    ) -> Iterator[pa.Table]:
        """Judges who is hired, on the pools with exactly one hire."""
        decided, published = pools.winner >= 0, probabilities[chosen]
        figures = _accuracy(pools, attributes, probabilities)
        figures["published expected_top_1"] = per_pool(np.maximum, published, pools.sizes)
        yield from self.rows("accuracy", category, pa.array(group, mask=~decided), figures)
        bins = np.minimum(published * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
        hired = np.bincount(pools.winner_rows[decided], minlength=len(bins))
        keys = pa.repeat("", len(bins)), pa.array(bins, mask=per_bid(~decided, pools.sizes))
        yield from self.rows("calibration", *keys, {"cases": np.ones(len(bins)), "hires": hired, "expected": published})

    def fills(self, models: Models, posts: Posts, probability: np.ndarray) -> Iterator[pa.Table]:
        """Judges the chances all told on settled posts: with all their bids, and as they stood while they were open."""
        if not models.fill or not len(posts.pools):
            return
        filled, (earlier, kept) = posts.hires > 0, posts.earlier()
        views = {"": (posts, probability, filled)}
        if len(kept):
            views["_while_open"] = earlier, _chances(models.choice, earlier.pools), filled[kept]
        for suffix, (seen, chosen, did_fill) in views.items():
            outcomes = {"fill_probability": did_fill, "hire_probability": seen.bidding.hired}
            for (name, outcome), chance in zip(outcomes.items(), models.fill.chances(seen, chosen), strict=True):
                yield from self.chances(name + suffix, chance, outcome)

    def chances(self, name: str, chance: np.ndarray, outcome: np.ndarray) -> Iterator[pa.Table]:
        log_odds = np.log(chance + _TINY) - np.log(1 - chance + _TINY)
        keys = pa.repeat(name, len(chance)), np.rint(log_odds * _BINS_PER_LOG_ODDS).astype(int)
        yield from self.rows("fill", *keys, {"cases": np.ones(len(chance)), "hires": outcome, "expected": chance})


def _tally_trial(tally: Tally, trial: Models, posts: Posts, group: np.ndarray) -> Iterator[pa.Table]:
    model = trial.choice
    if (judged := (posts.bidding.trial_use == Use.TEST) & (posts.pools.winner >= 0)).any():
        pools = as_in_trial(posts, judged, model.attributes).pools
        yield from tally.choices(
            model.chosen, model.attributes, pools, model.probabilities(pools), pa.repeat("", len(pools)), group[judged]
        )
    if (judged := posts.bidding.trial_fill_use == Use.TEST).any():
        later = as_in_trial(posts, judged, model.attributes)
        yield from tally.fills(trial, later, _chances(model, later.pools))


def _chances(model: HiringModel, pools: Pools) -> np.ndarray:
    return model.probabilities(pools, [model.chosen])[model.chosen]


def _accuracy(pools: Pools, attributes: Sequence[str], probabilities: Mapping[str, np.ndarray]) -> dict[str, Any]:
    chances = {**probabilities, "chance": per_bid(1 / pools.sizes, pools.sizes)}
    rules = {
        rule: sign * pools.values[:, attributes.index(name)]
        for rule, (name, sign) in RULES_OF_THUMB.items()
        if name in attributes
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
    values[:, attributes] = per_bid(pool_means(values[:, attributes], pools.sizes), pools.sizes)
    scaled[:, attributes] = 0 * values[:, attributes]  # Missing where nobody in the pool has a value.
    return replace(pools, values=values, scaled=scaled)
