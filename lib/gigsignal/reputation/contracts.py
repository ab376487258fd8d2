"""The Spark side that fitting and scoring share: rated contracts, their context, and buckets of whole contractors."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from gigsignal.inputs.market import Market
from gigsignal.models.splits import Split, uniform
from gigsignal.numerics.time_units import DAY
from gigsignal.reputation.competencies import Norms, Vocabulary
from gigsignal.reputation.context import CONTEXT_SCHEMA, Calendar, add_context
from gigsignal.reputation.scans import SUM_UNIT
from gigsignal.reputation.skill_levels import WEEKLY_SCHEMA, weekly_entries, weekly_sums
from gigsignal.settings.input_tables import SKILL_SEPARATOR, SUB_RATINGS
from gigsignal.spark.buckets import bucket_count, hash_bucket, map_buckets
from gigsignal.spark.parallel import side_by_side
from gigsignal.spark.work import Store

FrameFunction = Callable[[pd.DataFrame], pd.DataFrame]
Progress = Callable[[str], None]

BLEND_CONTRACTS = 100_000
"""The blend is fitted in one task, to a sample of at most this many contracts."""

_CONTRACTS_PER_BUCKET = 50_000
_COMPANIONS = 8
_FAILURES = {"unfinished": "completed", "late": "on_time", "over_budget": "on_budget"}


class ContractsInContext(NamedTuple):
    contracts: DataFrame
    calendar: Calendar
    size: int

    def sample(self, limit: int, seed: int) -> DataFrame:
        return sample_contractors(self.contracts, limit, seed) if self.size > limit else self.contracts


def rated_contracts(market: Market) -> DataFrame:
    """The rated contracts. One that was rated while `ongoing` is taken to end with its rating."""
    rated = market.contracts.where("rating IS NOT NULL AND rated_at IS NOT NULL")
    return rated.withColumns({"ongoing": F.isnull("ended_at"), "ended_at": F.coalesce("ended_at", "rated_at")})


def prepared_contracts(market: Market, scale: tuple[float, float], split: Split) -> DataFrame:
    """A row per rated contract, with its rating on [0, 1] and its times in Unix microseconds."""
    label = split.label("contractor_id", "ended_at")
    # A rating that comes before the end does not reveal how the work ends.
    ended = F.expr("NOT ongoing AND ended_at <= rated_at")
    outcomes = {"amount": F.col("amount")} | {name: ~F.col(flag) for name, flag in _FAILURES.items()}
    total = " + ".join(f"coalesce({name}, 0)" for name in SUB_RATINGS)
    count = " + ".join(f"int({name} IS NOT NULL)" for name in SUB_RATINGS)
    return rated_contracts(market).select(
        "post_id",
        "contractor_id",
        # If the employer is unknown, the post stands in for them: its contractors share one rater.
        F.expr("xxhash64(post_employer_id IS NULL, coalesce(post_employer_id, post_id))").alias("rater"),
        "ongoing",
        "post_skills",
        F.col("post_category").alias("category"),
        F.unix_micros("ended_at").alias("ended"),
        F.unix_micros("rated_at").alias("rated"),
        ((F.col("rating") - scale[0]) / (scale[1] - scale[0])).alias("rating"),
        F.col("rating").alias("given_rating"),
        *(F.when(ended, value).cast("double").alias(name) for name, value in outcomes.items()),
        F.expr(f"(try_divide({total}, {count}) - rating) / {scale[1] - scale[0]}D").alias("details"),
        label.alias("split"),
        # Under a split by time, a rating that arrives after the training period does not train.
        ((label == "train") & (split.label("contractor_id", "rated_at") == "train")).alias("trains"),
    )


def with_skills(rows: pd.DataFrame) -> pd.DataFrame:
    """Splits `post_skills` into `skills`. Spark sends one string, because arrays are slow to convert to pandas."""
    codes, joined = pd.factorize(rows.post_skills.fillna(""))
    sets = (tuple(text.split(SKILL_SEPARATOR)) if text else () for text in joined)
    return rows.assign(skills=np.fromiter(sets, object, len(joined))[codes])


def contract_buckets(market: Market) -> int:
    return bucket_count(market.rows["contracts"], _CONTRACTS_PER_BUCKET)


def by_bucket(rows: DataFrame, key: str, market: Market, function: FrameFunction, schema: str) -> DataFrame:
    """Calls `function` on the executors, on buckets that each hold all the rows of some keys."""
    count = contract_buckets(market)
    return map_buckets(lambda frame: function(with_skills(frame)), schema, rows, hash_bucket(key, count), count)


def for_each_share(sample: DataFrame, shares: int, function: FrameFunction, schema: str) -> pd.DataFrame:
    """Calls `function` on the executors with the whole sample, once for each value of a new column, `share`."""
    copies = sample.withColumn("share", F.explode(F.sequence(F.lit(0), F.lit(shares - 1))))
    return map_buckets(lambda frame: function(with_skills(frame)), schema, copies, F.col("share"), shares).toPandas()


def with_context(contracts: DataFrame, market: Market, norms: Norms, store: Store, name: str) -> ContractsInContext:
    """Stores the contracts with the columns of `add_context`, and sums the market's ratings over time."""
    contracts, weights = _with_covariates(contracts, market), [f"weight_{d}" for d in range(norms.competencies)]
    given = [f"{name} {kind}" for name, kind in contracts.dtypes]
    schema = ", ".join([*given, CONTEXT_SCHEMA, *(f"{weight} double" for weight in weights)])
    added = by_bucket(contracts, "rater", market, lambda rows: add_context(rows, norms).drop(columns="skills"), schema)
    contracts = store(added, name)
    sums = side_by_side({"days": lambda: _by_day(contracts, weights), "weeks": lambda: _by_week(contracts, norms)})
    days = sums["days"]
    totals = np.hsplit(days.filter(like="sum_").to_numpy(float) * SUM_UNIT, 2)
    today = market.as_of.timestamp() * 1e6 // DAY if market.as_of else 0
    tomorrow = (int(max([today, *days.day])) + 1) * DAY
    calendar = Calendar(days.day.to_numpy(np.int64), totals[0], totals[1], sums["weeks"], tomorrow)
    return ContractsInContext(contracts, calendar, int(days.contracts.sum()))


def _by_day(contracts: DataFrame, weights: list[str]) -> pd.DataFrame:
    sums = [*weights, *(f"{weight} * residual" for weight in weights)]
    days = contracts.groupBy(F.expr(f"(rated - pmod(rated, {DAY})) DIV {DAY}").alias("day")).agg(
        F.count("*").alias("contracts"),
        *(F.expr(exact_sum(value)).alias(f"sum_{index}") for index, value in enumerate(sums)),
    )
    return days.toPandas().sort_values("day")


def _by_week(contracts: DataFrame, norms: Norms) -> pd.DataFrame:
    def add_up(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for batch in batches:
            mixtures = norms.vocabulary.means(with_skills(batch).skills)
            yield weekly_sums(weekly_entries(mixtures, batch.rated.to_numpy(), batch.rating.to_numpy()))

    partial_sums = contracts.select("post_skills", "rated", "rating").mapInPandas(add_up, WEEKLY_SCHEMA)
    return partial_sums.groupBy("skill", "week").agg(*(F.sum(n).alias(n) for n in ("weight", "total"))).toPandas()


def _with_covariates(contracts: DataFrame, market: Market) -> DataFrame:
    """Adds the paper's X from the post and the winning bid. Skips a join if the input lacks its columns."""
    own, priced = contracts.columns, market.has("bids.price", "posts.budget_min")
    covariates = dict.fromkeys(["employer_rating", "invited", "log_price_budget"], "NULL")
    if priced or market.has("posts.employer_rating"):
        contracts = contracts.join(market.posts.select("post_id", "employer_rating", "budget_min"), "post_id", "left")
        covariates["employer_rating"] = "employer_rating"
    if priced or market.has("bids.invited"):
        hires = market.hires.select("post_id", "contractor_id", "invited", "price")
        contracts = contracts.join(hires, ["post_id", "contractor_id"], "left")
        covariates |= {
            "invited": "invited",
            "log_price_budget": "ln(try_divide(price, budget_min))" if priced else "NULL",
        }
    return contracts.selectExpr(*own, *(f"double({value}) AS {name}" for name, value in covariates.items()))


def exact_sum(value: str) -> str:
    """SQL for a sum in units of `SUM_UNIT`."""
    return f"sum(CAST(rint({value} * {1 / SUM_UNIT}D) AS LONG))"


def with_companions(vocabulary: Vocabulary, market: Market) -> Vocabulary:
    """Adds to the vocabulary each unknown skill that a post asks for, or that a profile lists among others."""

    def count(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        return (vocabulary.count_companions(with_skills(batch).skills) for batch in batches)

    sets = market.posts.select("skills").unionAll(market.contractors.select("skills").where("size(skills) > 1"))
    commonest = Window.partitionBy("skill").orderBy(F.desc("count"), "companion")
    pairs = (
        sets.select(F.array_join("skills", SKILL_SEPARATOR).alias("post_skills"))
        .mapInPandas(count, "skill string, companion string, count long")
        .repartition("skill")
        .groupBy("skill", "companion")
        .agg(F.sum("count").alias("count"))
        .withColumn("place", F.row_number().over(commonest))
        .where(F.col("place") <= _COMPANIONS)
        .drop("place")
    )
    return vocabulary.extended(pairs.toPandas())


def sample_contractors(contracts: DataFrame, limit: int, seed: int) -> DataFrame:
    """Samples up to `limit` contracts by contractor, in a seeded order. Each gives at most `limit / 20`, the oldest."""
    oldest = Window.partitionBy("contractor_id").orderBy("rated", "post_id")
    return (
        contracts.withColumn("position", F.row_number().over(oldest))
        .where(F.col("position") <= limit // 20)
        .orderBy(uniform("contractor_id", seed, "sample"), "contractor_id", "position")
        .limit(limit)
        .drop("position")
    )
