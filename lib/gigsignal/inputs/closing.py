"""When a post stops taking bids, and when its outcome becomes known."""

from dataclasses import dataclass
from datetime import datetime

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from gigsignal.inputs.tables import ROW_STATUS, USED


@dataclass(frozen=True)
class Closing:
    """A post has *settled* once it would have closed whether or not it hired. Its outcome may be known sooner."""

    has_closed_at: bool
    open_days: float

    def settled_at(self, closed_at: Column, posted_at: Column, last_bid_at: Column) -> Column:
        """Never before the last bid, because until then the pool's size is not known."""
        if self.has_closed_at:
            return F.when(closed_at.isNotNull(), F.greatest(closed_at, last_bid_at))
        return F.greatest(posted_at, last_bid_at) + F.make_dt_interval(secs=F.lit(round(self.open_days * 86_400)))

    def has_settled(self, settled_at: Column, as_of: datetime | None) -> Column:
        """A post with no time at all counts as long past, unless its empty `closed_at` says that it is open."""
        has_passed = settled_at <= F.lit(as_of) if as_of else settled_at.isNotNull() | F.lit(not self.has_closed_at)
        return F.coalesce(has_passed, F.lit(not self.has_closed_at))

    def is_open(self, has_settled: Column, hires: Column) -> Column:
        return ~has_settled if self.has_closed_at else ~has_settled & (hires == 0)

    def with_first_end(self, posts: DataFrame, contracts: DataFrame) -> DataFrame:
        """Adds when each post's first contract ended, which shows that its hire was known by then."""
        if self.has_closed_at:
            return posts.withColumn("_first_end", F.lit(None).cast("timestamp"))
        ends = contracts.groupBy("post_id").agg(F.min("ended_at").alias("_first_end"))
        return posts.join(ends, "post_id", "left")

    def with_outcome(self, bids: DataFrame) -> DataFrame:
        """Adds `FROM_POOL` to bids that have their post's `closed_at` and `_first_end`.

        The bids are already gathered by post here, so a later stage need not join them with their pools.
        """
        pool, used = Window.partitionBy("post_id"), F.col(ROW_STATUS) == USED
        bids = bids.withColumns(
            {
                "pool_size": F.count_if(used).over(pool).cast("int"),
                "pool_hires": F.count_if(used & F.col("hired")).over(pool).cast("int"),
                "_first_bid": F.min(F.when(used, F.col("bid_at"))).over(pool),
                "_last_bid": F.max(F.when(used, F.coalesce("bid_at", "post_posted_at"))).over(pool),
            }
        )
        settled_at = self.settled_at(F.col("closed_at"), F.col("post_posted_at"), F.col("_last_bid"))
        seen_working = F.when(F.col("pool_hires") > 0, F.col("_first_end"))
        known_at = F.least(settled_at, seen_working)
        return bids.withColumns(
            {
                "pool_opened_at": F.coalesce("post_posted_at", "_first_bid"),
                "pool_decided_at": F.when(known_at.isNotNull(), F.greatest(known_at, "_last_bid")),
            }
        )
