"""Cuts an export back to what was known at the setting `as_of`."""

from collections.abc import Mapping
from datetime import datetime

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.inputs.closing import Closing
from gigsignal.inputs.tables import ROW_STATUS, USED
from gigsignal.settings.input_tables import SUB_RATINGS

IS_LATER = "_is_later"
_KNOWN_AT_THE_END = ("ended_at", "completed", "on_time", "on_budget", "amount")
_KNOWN_WHEN_RATED = ("rated_at", "rating", *SUB_RATINGS)


def mark_later(tables: Mapping[str, DataFrame], as_of: datetime, closing: Closing | None) -> dict[str, DataFrame]:
    """Adds `IS_LATER` to each parsed table, and empties what the other rows could not yet have said.

    Hires have no time of their own, so they count from when `closing` says. Without it they all stand, as they must
    when the export has no event after `as_of`.
    """

    def is_later(time: Column | str) -> Column:
        return F.coalesce((F.col(time) if isinstance(time, str) else time) > F.lit(as_of), F.lit(False))

    posts, bids, contracts = tables["posts"], tables["bids"], tables["contracts"]
    later_posts = posts.where(is_later("posted_at")).select("post_id", F.lit(True).alias("_on_later_post")).distinct()
    on_later_post = F.col("_on_later_post").isNotNull()
    if closing:
        bids = _without_later_hires(bids, _undecided_posts(tables, as_of, closing))
    is_rated, rated_later = (
        F.col("rated_at").isNotNull() | F.col("rating").isNotNull(),
        is_later(F.coalesce("rated_at", "ended_at")),
    )
    contracts = contracts.join(later_posts, "post_id", "left").withColumns(
        {
            IS_LATER: on_later_post | (is_later("ended_at") & (rated_later | ~is_rated)),
            **{name: F.when(~is_later("ended_at"), F.col(name)) for name in _KNOWN_AT_THE_END},
            **{name: F.when(~rated_later, F.col(name)) for name in _KNOWN_WHEN_RATED},
        }
    )
    marked = {
        "posts": posts.withColumns(
            {IS_LATER: is_later("posted_at"), "closed_at": F.when(~is_later("closed_at"), F.col("closed_at"))}
        ),
        "bids": bids.join(later_posts, "post_id", "left").withColumn(IS_LATER, on_later_post | is_later("bid_at")),
        "contractors": tables["contractors"].withColumn(IS_LATER, is_later("valid_from")),
        "contracts": contracts,
    }
    return {name: rows.drop("_on_later_post") for name, rows in marked.items()}


def _undecided_posts(tables: Mapping[str, DataFrame], as_of: datetime, closing: Closing) -> DataFrame:
    posts, bids, contracts = (tables[name].where(F.col(ROW_STATUS) == USED) for name in ("posts", "bids", "contracts"))
    if closing.has_closed_at:
        return posts.where(~closing.has_settled(F.col("closed_at"), as_of)).select("post_id")
    last_bids = bids.where(~F.col("withdrawn").eqNullSafe(True)).groupBy("post_id").agg(F.max("bid_at").alias("last"))
    settled_at = closing.settled_at(F.lit(None), F.col("posted_at"), F.col("last"))
    unsettled = last_bids.join(posts, "post_id", "left").where(~closing.has_settled(settled_at, as_of))
    return unsettled.join(contracts.where(F.col("ended_at") <= F.lit(as_of)), "post_id", "left_anti").select("post_id")


def _without_later_hires(bids: DataFrame, undecided: DataFrame) -> DataFrame:
    flagged = bids.join(undecided.distinct().withColumn("_undecided", F.lit(True)), "post_id", "left")
    hired = F.when(F.col("_undecided") & F.col("hired"), False).otherwise(F.col("hired"))
    return flagged.withColumn("hired", hired).drop("_undecided")
