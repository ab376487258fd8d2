"""How often each post's employer had hired before."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from gigsignal.history.columns import codes, numbers, times
from gigsignal.history.ledger import NEVER, UNKNOWN, Ledger
from gigsignal.inputs.market import Market
from gigsignal.spark.buckets import bucket_count, hash_bucket, map_arrow_buckets


def employer_records(market: Market) -> DataFrame:
    """For each post with bids and an employer: that employer's `employer_posts` and `employer_fills`.

    They count the posts with bids that had settled strictly before this one opened, and those of them that hired.
    """

    def count(pools: pa.Table) -> pa.Table:
        (employer,) = codes(pools["employer_id"])
        outcomes = np.array([np.ones(len(pools)), numbers(pools["hires"]) > 0])
        earlier = Ledger(employer, times(pools["settled_at"], NEVER))
        posts, fills = earlier.totals(outcomes, employer, times(pools["opened_at"], UNKNOWN))
        return pa.table({"post_id": pools["post_id"], "employer_posts": posts, "employer_fills": fills})

    pools = market.pools.where("size > 0 AND employer_id IS NOT NULL")
    pools = pools.select("post_id", "employer_id", "hires", "opened_at", "settled_at")
    schema, buckets = "post_id string, employer_posts double, employer_fills double", bucket_count(market.rows["posts"])
    return map_arrow_buckets(count, schema, pools, hash_bucket("employer_id", buckets), buckets)
