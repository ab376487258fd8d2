"""The Spark side that fitting and scoring share: rated tasks, their context, and buckets of whole contractors."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from sklearn.utils import murmurhash3_32

from gigsignal.inputs.market import Market
from gigsignal.inputs.schema import SUB_RATINGS
from gigsignal.parallel import Store
from gigsignal.reputation.competencies import Norms, Vocabulary
from gigsignal.reputation.context import ADDED, Calendar, add_context
from gigsignal.reputation.scans import DAY
from gigsignal.splits import Split, uniform

Work = Callable[[pd.DataFrame], pd.DataFrame]
Progress = Callable[[str], None]

QUANTUM = 2.0**-30
"""Sums are taken of whole multiples of this, so that no order of addition can change them."""

_TASKS_IN_A_BUCKET = 50_000
_SPARK_HASH_SEED = 42
_COMPANIONS = 8
_FAILURES = {"unfinished": "completed", "late": "on_time", "over_budget": "on_budget"}


class Context(NamedTuple):
    tasks: DataFrame
    calendar: Calendar
    training_tasks: int


def rated_contracts(market: Market) -> DataFrame:
    """One that was rated while `ongoing` is taken to end with its rating."""
    rated = market.contracts.where("rating IS NOT NULL AND rated_at IS NOT NULL")
    return rated.withColumns({"ongoing": F.isnull("ended_at"), "ended_at": F.coalesce("ended_at", "rated_at")})


def rated_tasks(market: Market, scale: tuple[float, float], split: Split) -> DataFrame:
    """A row per rated contract, with its rating on [0, 1] and its times in Unix microseconds."""
    posts = market.posts.select("post_id", "employer_id", "employer_rating", "skills", "budget_min")
    tasks = rated_contracts(market).join(posts, "post_id", "inner")
    if market.has("bids.invited") or market.has("bids.price", "posts.budget_min"):
        hires = market.bids.where("hired").select("post_id", "contractor_id", "invited", "price")
        tasks = tasks.join(hires, ["post_id", "contractor_id"], "left")
    else:
        tasks = tasks.withColumns({"invited": F.lit(None), "price": F.lit(None).cast("double")})
    label = split.label("contractor_id", "ended_at")
    # A rating that comes before the end does not reveal how the work ends.
    ended = F.expr("NOT ongoing AND ended_at <= rated_at")
    outcomes = {"amount": F.col("amount")} | {name: ~F.col(flag) for name, flag in _FAILURES.items()}
    total = " + ".join(f"coalesce({name}, 0)" for name in SUB_RATINGS)
    count = " + ".join(f"int({name} IS NOT NULL)" for name in SUB_RATINGS)
    return tasks.select(
        "post_id",
        "contractor_id",
        # Without employers, the contractors of one post still share whoever rated them.
        F.expr("xxhash64(employer_id IS NULL, coalesce(employer_id, post_id))").alias("rater"),
        "ongoing",
        "skills",
        F.col("post_category").alias("category"),
        F.unix_micros("ended_at").alias("ended"),
        F.unix_micros("rated_at").alias("rated"),
        ((F.col("rating") - scale[0]) / (scale[1] - scale[0])).alias("rating"),
        F.col("rating").alias("given_rating"),
        *(F.when(ended, value).cast("double").alias(name) for name, value in outcomes.items()),
        F.expr(f"(try_divide({total}, {count}) - rating) / {scale[1] - scale[0]}D").alias("details"),
        F.col("invited").cast("double"),
        F.expr("ln(try_divide(price, budget_min))").alias("log_price_budget"),
        "employer_rating",
        label.alias("split"),
        # Under a split by time, a rating that arrives after the training period does not train.
        ((label == "train") & (split.label("contractor_id", "rated_at") == "train")).alias("trains"),
        F.lit(True).alias("informs"),
    )


def by_bucket(rows: DataFrame, key: str, market: Market, function: Work, schema: str) -> DataFrame:
    """Calls `function` on the executors, on buckets that each hold all the rows of some keys."""
    buckets = 2 + 2 * (market.rows["contracts"] // (2 * _TASKS_IN_A_BUCKET))
    return _by_group(rows, F.pmod(F.xxhash64(key), F.lit(buckets)), buckets, function, schema)


def for_each_share(sample: DataFrame, shares: int, function: Work, schema: str) -> pd.DataFrame:
    """Calls `function` on the executors with the whole sample, once for each value of a new column, `share`."""
    copies = sample.withColumn("share", F.explode(F.sequence(F.lit(0), F.lit(shares - 1))))
    return _by_group(copies, F.col("share"), shares, function, schema).toPandas()


def _by_group(rows: DataFrame, group: Column, groups: int, function: Work, schema: str) -> DataFrame:
    """A grouped pandas UDF in which each of the groups 0, 1, ... is a Spark task of its own."""

    def run(frame: pd.DataFrame) -> pd.DataFrame:
        del frame["bucket"]
        return function(frame)

    # Spark would hash several groups to some partitions and none to others, so each gets a name that hashes to its own.
    candidates = np.arange(50 * groups, dtype=np.int32)
    names = np.unique(murmurhash3_32(candidates, _SPARK_HASH_SEED) % groups, return_index=True)[1]
    rows = rows.withColumn("bucket", F.expr(f"array({', '.join(map(str, names))})")[group.cast("int")])
    return rows.repartition(groups, "bucket").groupBy("bucket").applyInPandas(run, schema)


def with_context(tasks: DataFrame, market: Market, norms: Norms, store: Store, name: str) -> Context:
    """Stores the tasks with what `context.add_context` adds, and sums up the market's calendar."""
    weights = [f"weight_{d}" for d in range(norms.competencies)]
    schema = ", ".join(
        [*(f"{name} {kind}" for name, kind in tasks.dtypes), ADDED, *(f"{weight} double" for weight in weights)]
    )
    tasks = store(by_bucket(tasks, "rater", market, lambda bucket: add_context(bucket, norms), schema), name)
    sums = [*weights, *(f"{weight} * residual" for weight in weights)]
    days: pd.DataFrame = (
        tasks.where("informs")
        .groupBy(F.expr(f"(rated - pmod(rated, {DAY})) DIV {DAY}").alias("day"))
        .agg(
            F.max("rated").alias("latest"),
            F.count_if("trains").alias("training"),
            *(F.expr(exact_sum(value)).alias(f"sum_{index}") for index, value in enumerate(sums)),
        )
        .toPandas()
    )
    days = days.sort_values("day")
    totals = np.hsplit(days.filter(like="sum_").to_numpy(float) * QUANTUM, 2)
    calendar = Calendar(days.day.to_numpy(np.int64), totals[0], totals[1], int(max(days.latest, default=0)))
    return Context(tasks, calendar, int(days.training.sum()))


def exact_sum(value: str) -> str:
    """SQL for a sum in units of `QUANTUM`."""
    return f"sum(CAST(rint({value} * {1 / QUANTUM}D) AS LONG))"


def with_companions(vocabulary: Vocabulary, market: Market) -> Vocabulary:
    """Places every skill of the posts and profiles that the vocabulary lacks, if it is ever seen with a learned one."""

    def count(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        return (vocabulary.count_companions(batch.skills) for batch in batches)

    sets = market.posts.select("skills").unionAll(market.contractors.select("skills")).where("size(skills) > 1")
    commonest = Window.partitionBy("skill").orderBy(F.desc("count"), "companion")
    pairs = (
        sets.mapInPandas(count, "skill string, companion string, count long")
        .repartition("skill")
        .groupBy("skill", "companion")
        .agg(F.sum("count").alias("count"))
        .withColumn("place", F.row_number().over(commonest))
        .where(F.col("place") <= _COMPANIONS)
        .drop("place")
    )
    return vocabulary.extended(pairs.toPandas())


def sample_contractors(tasks: DataFrame, most_tasks: int, seed: int) -> DataFrame:
    """Contractors in a seeded order, up to `most_tasks`. Nobody gives more than a twentieth of them: their oldest."""
    oldest = Window.partitionBy("contractor_id").orderBy("rated", "post_id")
    return (
        tasks.withColumn("position", F.row_number().over(oldest))
        .where(F.col("position") <= most_tasks // 20)
        .orderBy(uniform("contractor_id", seed, "sample"), "contractor_id", "position")
        .limit(most_tasks)
        .drop("position")
    )
