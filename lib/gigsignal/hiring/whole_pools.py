"""Checks that each pool's probabilities add up to 1, and makes them do so again when a bidder is erased."""

from collections.abc import Sequence
from functools import reduce
from operator import and_

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from gigsignal.inputs.pools import status_by_counts

_CHANCES = ("probability", "clm_probability")
_SUM_TOLERANCE = 1e-6


def check_scores(scores: DataFrame, scored_pools: DataFrame) -> dict[str, bool]:
    bids = scored_pools.agg(F.sum("size")).collect()[0][0] or 0
    chances = [*map(F.col, _CHANCES), F.coalesce("hire_probability", F.lit(0))]
    pools = scores.groupBy("post_id").agg(
        F.count("*").alias("bids"),
        F.count_if(reduce(and_, (chance.between(0, 1) for chance in chances))).alias("in_range"),
        F.greatest(*[F.abs(F.sum(name) - 1) for name in _CHANCES]).alias("gap"),
    )
    scored, in_range, largest_gap = pools.agg(F.sum("bids"), F.sum("in_range"), F.max("gap")).collect()[0]
    return {
        f"Each of the {bids:,} bids has one score": (scored or 0) == bids,
        "Every probability is between 0 and 1": in_range == scored,
        "Each pool's probabilities add up to 1": (largest_gap or 0) < _SUM_TOLERANCE,
    }


def without_bidders(scores: DataFrame, pools: DataFrame, contractor_ids: Sequence[str]) -> dict[str, DataFrame]:
    theirs = F.col("contractor_id").isin(*contractor_ids)
    gone = scores.where(theirs).groupBy("post_id").agg(F.count("*").alias("bids"), F.count_if("hired").alias("won"))
    others, pool = scores.where(~theirs), Window.partitionBy("post_id")
    size = F.count("*").over(pool)
    changes = {name: F.coalesce(F.try_divide(name, F.sum(name).over(pool)), 1 / size) for name in _CHANCES}
    changes |= {"pool_size": size, "rank": F.row_number().over(pool.orderBy("rank"))}
    if "hire_probability" in scores.columns:  # A table in format 1 has none.
        scaled = F.try_divide("hire_probability", F.sum("probability").over(pool))
        changes["hire_probability"] = F.when(scaled > 1, 1.0).otherwise(scaled)
    renormalised = others.join(gone, "post_id", "left_semi").withColumns(changes)
    counts = {"size": F.col("size") - F.col("bids"), "hires": F.col("hires") - F.col("won")}
    has_other_fault = F.col("status") != status_by_counts(F.col("size"), F.col("hires"))
    counts["status"] = F.when(has_other_fault, F.col("status")).otherwise(status_by_counts(**counts))
    return {
        "bid_scores": others.join(gone, "post_id", "left_anti").unionByName(renormalised),
        "pools": pools.join(gone, "post_id", "left").fillna(0, ["bids", "won"]).withColumns(counts),
    }
