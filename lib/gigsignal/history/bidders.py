"""Brings each contractor's bids, contracts and profiles together on an executor."""

from collections.abc import Callable, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.history.as_of import Bidders
from gigsignal.history.profiles import BID_TIME, Profiles
from gigsignal.inputs.market import Market
from gigsignal.settings.input_tables import CONTRACTORS, CONTRACTS, SKILL_SEPARATOR
from gigsignal.spark.buckets import bucket_count, hash_bucket, map_bucket_pairs
from gigsignal.spark.changed_posts import on_posts

_FROM_POST = ("post_category", "post_skills", "post_employer_id")
_OUTCOME = ("hired", "pool_size", "pool_hires", "pool_decided_at")


def map_bidders(
    function: Callable[[Bidders], pa.Table],
    schema: str,
    market: Market,
    of_bids: Sequence[Column | str],
    of_profiles: Mapping[str, str],
    posts: DataFrame | None = None,
) -> DataFrame:
    """Calls `function` on buckets of whole contractors.

    `of_bids` are further columns of the bids to pass on. `of_profiles` gives a name to each further column of profiles.
    With `posts`, only the bids on these are described, and only their bidders' histories are moved.
    """
    described = market.bids if posts is None else on_posts(posts)(market.bids)
    bids = described.select("post_id", "contractor_id", *_FROM_POST, *_OUTCOME, bid_time(), *of_bids)
    further = [F.col(column).alias(name) for name, column in of_profiles.items()]
    profiles = market.contractors.select(*CONTRACTORS.names, *further)
    profiles = profiles.withColumn("skills", F.array_join("skills", SKILL_SEPARATOR))
    # Spark groups two frames at most, so the contracts and profiles travel as one. Only a contract has a post.
    records = market.contracts.select(*CONTRACTS.names, *_FROM_POST).unionByName(profiles, allowMissingColumns=True)

    count = bucket_count(market.rows["bids"])

    def run(bids: pa.Table, records: pa.Table, entered: pa.Table | None = None) -> pa.Table:
        is_contract = records["post_id"].is_valid()
        return function(Bidders(bids, records.filter(is_contract), records.filter(pc.invert(is_contract)), entered))

    if posts is None:
        return map_bucket_pairs(run, schema, (bids, records), hash_bucket("contractor_id", count), count)

    # The earlier bids are by far the most rows, so they get a narrow frame to themselves.
    entered = market.bids.where("pool_decided_at IS NOT NULL").select("contractor_id", *_FROM_POST[:2], *_OUTCOME)
    bidders = described.select("contractor_id").distinct()
    entered, records = (rows.join(bidders, "contractor_id", "left_semi") for rows in (entered, records))
    # Both frames come from the bids. Spark refuses to group them unless one has columns of its own.
    entered = entered.toDF(*entered.columns)
    others = _nested(bids, "bid").unionByName(_nested(records, "record"), allowMissingColumns=True)
    return map_bucket_pairs(
        lambda others, entered: run(_unnested(others["bid"]), _unnested(others["record"]), entered),
        schema,
        (others, entered),
        hash_bucket("contractor_id", count),
        count,
    )


def map_with_countries(
    function: Callable[[pa.Table], pa.Table], schema: str, market: Market, bids: DataFrame, *columns: Column | str
) -> DataFrame:
    """Calls `function` on buckets of these columns of the bids, with `country` added from the profile in force."""

    def run(bids: pa.Table, profiles: pa.Table) -> pa.Table:
        return function(bids.append_column("country", Profiles(bids, profiles).column("country")))

    frames = (
        bids.select("contractor_id", bid_time(), *columns),
        market.contractors.select("contractor_id", "valid_from", "country"),
    )
    count = bucket_count(market.rows["bids"] // 4)  # These rows are few and narrow.
    return map_bucket_pairs(run, schema, frames, hash_bucket("contractor_id", count), count)


def _nested(rows: DataFrame, name: str) -> DataFrame:
    return rows.select("contractor_id", F.struct("*").alias(name))


def _unnested(column: pa.ChunkedArray) -> pa.Table:
    return pa.Table.from_struct_array(column.combine_chunks().drop_null())


def bid_time() -> Column:
    return F.coalesce("bid_at", "post_posted_at").alias(BID_TIME)
