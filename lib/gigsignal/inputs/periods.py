"""Cuts the posts into periods of time. Each period's bids get files of their own, so recent bids lie together."""

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.inputs.tables import PERIOD
from gigsignal.spark.buckets import bucket_count, hash_bucket

BUCKETS_PER_PERIOD = 2
"""Even the smallest market, which is a single period, then keeps two cores busy."""

_UNDATED = -(2**31)
_SHARES = 2**30
_RECENT = 0.1
"""This share of the periods, the latest, are half as large as the others, because a night rewrites their files."""


def period_count(bids: int) -> int:
    return bucket_count(bids) // BUCKETS_PER_PERIOD


def bucket_of_post() -> Column:
    """For rows with `PERIOD` and `post_id`: a bucket that holds whole posts from a single period."""
    return F.col(PERIOD) * BUCKETS_PER_PERIOD + hash_bucket("post_id", BUCKETS_PER_PERIOD)


def with_period(posts: DataFrame, periods: int) -> DataFrame:
    """Adds `PERIOD`, which rises with `posted_at`. Undated posts come first."""
    if periods == 1:
        return posts.withColumn(PERIOD, F.lit(0))
    dated = posts.withColumn("_day", F.coalesce(F.unix_date(F.col("posted_at").cast("date")), F.lit(_UNDATED)))
    days = dated.groupBy("_day").count().toArrow().sort_by("_day")
    halved = int(periods * _RECENT)
    full = periods - halved
    widths = days["count"].to_numpy() * (full + halved / 2) / days["count"].to_numpy().sum()
    calendar = pa.table({"_day": days["_day"], "_start": widths.cumsum() - widths, "_width": widths})
    # A hash orders the posts within a day, so that a very busy day can span several periods.
    within_day = F.pmod(F.xxhash64(F.lit("period"), "post_id"), F.lit(_SHARES)) / _SHARES
    position = F.col("_start") + within_day * F.col("_width")
    # Past the full periods, the count rises twice as fast.
    period = F.least(F.floor(F.greatest(position, 2 * position - full)), F.lit(periods - 1)).cast("int")
    placed = dated.join(F.broadcast(posts.sparkSession.createDataFrame(calendar)), "_day")
    return placed.select(*posts.columns, period.alias(PERIOD))
