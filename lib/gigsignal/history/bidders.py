"""Brings each contractor's bids, contracts and profiles together on an executor."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.history.as_of import BID_TIME, Bidders
from gigsignal.inputs.market import Market
from gigsignal.settings.input_tables import CONTRACTS, SKILL_SEPARATOR
from gigsignal.spark.buckets import bucket_count, hash_bucket, map_bucket_pairs

_FROM_POST = ("post_category", "post_skills", "post_employer_id")


def map_bidders(
    function: Callable[[Bidders], pa.Table], schema: str, market: Market, bids: DataFrame, rows: int, *carried: str
) -> DataFrame:
    """Calls `function` on buckets of whole contractors.

    `rows` estimates the number of bids, and `carried` names further columns of theirs to pass on.
    """
    time = F.coalesce("bid_at", "post_posted_at").alias(BID_TIME)
    bids = bids.select("post_id", "contractor_id", *_FROM_POST, time, *carried)
    profiles = market.contractors.withColumn("skills", F.array_join("skills", SKILL_SEPARATOR))
    # Spark groups two frames at most, so the contracts and profiles travel as one. Only a contract has a post.
    records = market.contracts.select(*CONTRACTS.names, *_FROM_POST).unionByName(profiles, allowMissingColumns=True)

    def run(bids: pa.Table, records: pa.Table) -> pa.Table:
        is_contract = records["post_id"].is_valid()
        return function(Bidders(bids, records.filter(is_contract), records.filter(pc.invert(is_contract))))

    count = bucket_count(rows)
    return map_bucket_pairs(run, schema, (bids, records), hash_bucket("contractor_id", count), count)
