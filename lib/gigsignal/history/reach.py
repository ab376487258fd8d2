"""Which posts' attributes can differ between two snapshots of a market."""

from datetime import datetime
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.history.bidders import bid_time
from gigsignal.history.profiles import BID_TIME
from gigsignal.inputs.market import Market
from gigsignal.inputs.tables import PERIOD
from gigsignal.settings.input_tables import CONTRACTS
from gigsignal.spark.changed_posts import on_posts
from gigsignal.spark.differences import differing
from gigsignal.spark.work import Store

_IN_A_TRACK_RECORD = ("post_category", "post_skills", "hired", "pool_size", "pool_hires", "pool_decided_at")
_IN_A_CONTRACT = (*CONTRACTS.names, "post_category", "post_skills", "post_employer_id")
_ALWAYS = "0001-01-01"


def reached_posts(earlier: Market, now: Market, store: Store) -> DataFrame:
    """Their `post_id`, with each `posted_at` that they have or had. Posts that are gone are among them.

    A change reaches its own post, and whatever a changed history leads to: later bids by the same contractor, and the
    same employer's posts that settle later. The passing of time reaches the open posts.
    """
    shown = "post_id", "posted_at", "employer_id", "settled_at", (F.col("size") > 0).alias("has_bids")
    changed = store(differing(earlier.pools.drop(PERIOD), now.pools.drop(PERIOD), shown), "changed_pools")
    since = store(_contractors_changed(earlier, now, changed), "changed_contractors")
    # With a bound that is a constant, Delta skips the files of earlier bids.
    earliest = F.timestamp_micros(F.lit(since.agg(F.unix_micros(F.min("since"))).collect()[0][0]).cast("long"))
    recent = now.bids.where((F.col("bid_at") >= earliest) | F.isnull("bid_at"))
    bids = recent.select("post_id", "contractor_id", F.col("post_posted_at").alias("posted_at"), bid_time())
    reached = [
        changed,
        bids.join(since, "contractor_id").where(_is_from(BID_TIME)),
        now.pools.join(_employers_changed(earlier, now, changed), "employer_id")
        .where("size > 0")
        .where(_is_from("settled_at")),
    ]
    if earlier.as_of != now.as_of:
        reached.append(now.pools.where("is_open"))
    return reduce(lambda a, b: a.union(b), (rows.select("post_id", "posted_at") for rows in reached)).distinct()


def _contractors_changed(earlier: Market, now: Market, changed_pools: DataFrame) -> DataFrame:
    """For each contractor whose history or profile differs, `since` when. An undated event counts nowhere."""
    on_changed = on_posts(changed_pools)

    def outcomes(market: Market) -> DataFrame:
        return (
            on_changed(market.bids)
            .where("pool_decided_at IS NOT NULL")
            .select("post_id", "contractor_id", *_IN_A_TRACK_RECORD)
        )

    def events(rows: tuple[DataFrame, DataFrame], time: Column) -> DataFrame:
        return differing(*rows, ["contractor_id", time.alias("since")])

    contracts = [market.contracts.select(*_IN_A_CONTRACT) for market in (earlier, now)]
    changes = [
        events((outcomes(earlier), outcomes(now)), F.col("pool_decided_at")),
        events((contracts[0], contracts[1]), F.least("ended_at", "rated_at")),
        events((earlier.contractors, now.contractors), F.coalesce("valid_from", F.lit(_ALWAYS).cast("timestamp"))),
    ]
    return reduce(lambda a, b: a.union(b), changes).dropna().groupBy("contractor_id").agg(F.min("since").alias("since"))


def _employers_changed(earlier: Market, now: Market, changed_pools: DataFrame) -> DataFrame:
    """For each employer whose record differs, `since` when. A post that has yet to settle is in nobody's record."""
    days: list[datetime] = sorted(filter(None, (earlier.as_of, now.as_of)))
    settled = changed_pools.where("has_bids").select("employer_id", "settled_at")
    if days:
        settled = settled.where(F.col("settled_at") <= F.lit(days[-1]))
    if earlier.as_of != now.as_of:  # A post that settles at the very moment counts only from the next.
        settled = settled.union(now.pools.where(F.col("settled_at") == F.lit(days[0])).select(*settled.columns))
    return settled.dropna().groupBy("employer_id").agg(F.min("settled_at").alias("since"))


def _is_from(time: str) -> Column:
    return F.coalesce(F.col(time) >= F.col("since"), F.lit(True))
