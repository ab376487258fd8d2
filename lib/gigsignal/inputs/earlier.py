"""The clean tables that the published run was made from, so that only the changed posts' bids are cleaned again."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.inputs.change_feed import FeedPosition
from gigsignal.inputs.funnel import Funnel
from gigsignal.inputs.tables import BIDS_DIGEST, DIGEST, PERIOD, POST_DIGEST, REFUSED, ROW_STATUS, USED
from gigsignal.spark.changed_posts import ChangedPosts, on_posts
from gigsignal.spark.differences import row_digest


@dataclass(frozen=True)
class EarlierClean:
    tables: Mapping[str, DataFrame]
    """By their keys in `CLEAN_TABLES`."""
    funnel: Funnel
    amend_bids: Callable[[DataFrame, Column], DataFrame]
    """Stores its bids with those that meet the condition replaced by the given rows, and reads them all back."""

    def with_period(self, posts: DataFrame) -> DataFrame:
        """Posts keep their periods, as their stored bids do. New ones join the last."""
        periods = self.tables["pools"].select("post_id", PERIOD)
        return posts.join(periods, "post_id", "left").fillna({PERIOD: self.funnel.periods - 1})

    def changed_posts(
        self, posts: DataFrame, contracts: DataFrame, bids: DataFrame, fed: DataFrame | None
    ) -> DataFrame:
        """The `post_id`, with each `posted_at` that it has or had, of the posts whose clean bids may differ now.

        `posts` and `contracts` are clean, and `bids` only parsed. Those are not read if a feed named the `fed` posts.
        """
        pools, undated = self.tables["pools"], F.lit(None).cast("timestamp")
        ending = row_digest(["contractor_id", "ended_at"])
        # What is there now is added, and what was there is taken away. The sum of an unchanged post is 0.
        terms = [
            posts.select("post_id", F.col(POST_DIGEST), "posted_at"),
            pools.select(
                "post_id", -F.col(POST_DIGEST) - (F.coalesce(BIDS_DIGEST, F.lit(0)) if fed is None else 0), "posted_at"
            ),
            contracts.select("post_id", ending, undated),
            self.tables["contracts"].where(F.col(ROW_STATUS) == USED).select("post_id", -ending, undated),
            bids.select("post_id", DIGEST, undated) if fed is None else fed.select("post_id", F.lit(1), undated),
        ]
        if fed is None and self.funnel.tables["bids"].fates.keys() & {REFUSED, "forgotten"}:
            without_post = self.tables["bids"].where(F.isnull(PERIOD))
            terms.append(without_post.select("post_id", -F.col(DIGEST), undated))
        rows = reduce(lambda a, b: a.union(b), terms)
        sums = (
            rows.toDF("post_id", "digest", "posted_at")
            .groupBy("post_id")
            .agg(
                F.sum("digest").alias("digest"),
                F.min("posted_at").alias("first"),
                F.max("posted_at").alias("last"),
                F.count("posted_at").alias("dated"),
            )
        )
        # Its bids were or are undated, unless the post had a time on both sides.
        times = F.array_distinct(F.array("first", "last", F.when(F.col("dated") == 2, F.col("last"))))
        return sums.where("digest != 0").select("post_id", F.explode(times).alias("posted_at"))

    def with_bids(self, bids: DataFrame, changed: ChangedPosts) -> DataFrame:
        """Stores all the bids, given the changed posts' alone."""
        return self.amend_bids(*changed.merged(self.tables["bids"], bids, "post_posted_at"))

    def with_pools(
        self,
        form: Callable[[DataFrame, DataFrame], DataFrame],
        posts: DataFrame,
        bids: DataFrame,
        changed: ChangedPosts,
        as_of: datetime,
    ) -> DataFrame:
        """All the pools. Only those that have changed, or that time can have changed, are formed again."""
        stored = self.tables["pools"].drop("category")
        in_flux = stored.where(~F.col("has_settled") | (F.col("settled_at") > F.lit(as_of)))
        again = in_flux.select(*changed.ids.columns).union(changed.ids)
        formed = form(on_posts(again, "posted_at")(posts), on_posts(again)(bids))
        return stored.join(again, "post_id", "left_anti").unionByName(formed)

    @property
    def feed(self) -> FeedPosition | None:
        return self.funnel.feed and FeedPosition(*self.funnel.feed)
