"""The chance that an open post with no bid yet goes on to hire. It falls with the time that the post has waited."""

from datetime import datetime

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

_HOURS = (0, 1, 3, 6, 12, *(24 * 2**doublings for doublings in range(8)))
_PRIOR_POSTS = 10
"""Each wait's share is drawn toward the shorter wait's, by this many posts."""


def fill_rates(pools: DataFrame) -> list[float]:
    """For each of `_HOURS`, the share that hired of the training posts that were still open without a bid by then."""
    first_bid = F.when(F.col("size") > 0, F.col("first_bid_at"))
    waited = _hours(F.col("opened_at"), F.least(first_bid, "settled_at"))
    waiting = [F.lit(True), *(waited > hours for hours in _HOURS[1:])]
    counts = [F.array(F.count_if(still), F.count_if(still & (F.col("hires") > 0))) for still in waiting]
    (posts, fills), *later = pools.where(F.col("fill_split") == "train").agg(*counts).collect()[0]
    rates = [fills / max(posts, 1)]
    for posts, fills in later:
        rates.append((fills + _PRIOR_POSTS * rates[-1]) / (posts + _PRIOR_POSTS))
    return rates


def fill_without_bids(rates: list[float], as_of: datetime | None) -> Column:
    """For rows of `pools` that have no bid."""
    waited = _hours(F.col("opened_at"), F.lit(as_of).cast("timestamp"))
    longest_first = [F.when(waited >= hours, rate) for hours, rate in zip(_HOURS, rates, strict=True)][::-1]
    return F.when(F.col("is_open"), F.coalesce(*longest_first, F.lit(rates[0]))).otherwise(0.0)


def _hours(start: Column, end: Column) -> Column:
    return (F.unix_seconds(end) - F.unix_seconds(start)) / 3600
