"""Judges the published reputations by the ratings that have come since, and says when they have gone wrong."""

import math
from collections.abc import Iterator

import pandas as pd
from pyspark.sql import functions as F

from gigsignal.inputs.market import Market
from gigsignal.models.results import Rows, as_rows
from gigsignal.models.splits import uniform
from gigsignal.models.stage import PublishedModel
from gigsignal.models.track import LIVE, Track, is_beyond_chance
from gigsignal.reputation.blend import BAYESIAN, PUBLISHED
from gigsignal.reputation.contracts import rated_contracts
from gigsignal.reputation.lookup import expected_ratings
from gigsignal.reputation.metrics import measure
from gigsignal.reputation.model import ReputationModel
from gigsignal.reputation.score import MAX_MEASURED_CONTRACTS, METRICS_SCHEMA, bootstrap_group
from gigsignal.settings.input_tables import SKILL_SEPARATOR

_ERROR_ALLOWED, _BIAS_ALLOWED = 1.25, 0.2
"""Ratings change with the season. So the mean error may grow by a quarter, and lean by a fifth of a typical error."""
_FEWEST_RATINGS = 20
"""Ratings are too skewed for the mean of fewer to be judged."""
_REMEDY = "Check that the ratings are exported as before. If they are, train again with `gigsignal run`."


def judge(market: Market, previous: PublishedModel) -> Rows:
    """As in the other splits, a rating counts if its contractor had an earlier one."""
    model, known = ReputationModel.from_dict(previous.parameters["model"]), previous.read("task_predictions")
    baselines, (low, high) = model.aggregation.baselines, model.scale
    arrived = rated_contracts(market).join(known, ["post_id", "contractor_id"], "left_anti")
    arrived = arrived.orderBy(uniform("post_id", model.split.seed, "live"), "contractor_id").limit(
        MAX_MEASURED_CONTRACTS
    )
    so_far = known.groupBy("contractor_id").agg(F.count("*").alias("count"), F.sum("rating").alias("total"))
    prior = baselines.prior_tasks * model.to_scale(baselines.prior_rating)
    pairs = arrived.join(so_far, "contractor_id").select(
        *("post_id", "contractor_id", "rating"),
        F.array_remove(F.split("post_skills", SKILL_SEPARATOR), "").alias("skills"),
        (F.col("total") / F.col("count")).alias("running_mean"),
        ((prior + F.col("total")) / (baselines.prior_tasks + F.col("count"))).alias(BAYESIAN),
    )
    judged = expected_ratings(pairs, previous.read, previous.row["model_id"]).select(
        F.lit(LIVE).alias("split"),
        "rating",
        "running_mean",
        BAYESIAN,
        F.col("expected_rating").alias(PUBLISHED),
        bootstrap_group(model),
    )

    def of_all(contracts: pd.DataFrame) -> pd.DataFrame:
        return measure(contracts, [PUBLISHED], baselines, (low, high))

    return as_rows(judged.groupBy("split").applyInPandas(of_all, METRICS_SCHEMA).toArrow().to_pylist())


def alerts(track: Track) -> Iterator[str]:
    live, expected = track.live("tasks"), track.expected("tasks")
    if not (live and expected) or live.cases < _FEWEST_RATINGS:
        return
    error, usual, bias = live.of(PUBLISHED, "mae"), expected.of(PUBLISHED, "mae"), live.of(PUBLISHED, "bias")
    typical, ratings = math.sqrt(expected.of(PUBLISHED, "mse")), f"the {live.cases:,} ratings that came {live.since}"
    if is_beyond_chance(error - _ERROR_ALLOWED * usual, typical, live.cases):
        yield (
            f"The reputations' accuracy has fallen. They missed {ratings} by {error:.3g} on average, against "
            f"{usual:.3g} on held-out contracts. {_REMEDY}"
        )
    elif is_beyond_chance(abs(bias) - _BIAS_ALLOWED * typical, typical, live.cases):
        direction = "high" if bias > 0 else "low"
        yield f"The reputations are too {direction}, by {abs(bias):.3g} on average over {ratings}. {_REMEDY}"
