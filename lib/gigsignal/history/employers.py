"""How often each post's employer had hired before."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.history.columns import codes, numbers, times
from gigsignal.history.ledger import NEVER, UNKNOWN, Ledger
from gigsignal.inputs.market import Market
from gigsignal.spark.buckets import bucket_count, hash_bucket, map_arrow_buckets
from gigsignal.spark.sql_text import ddl


def with_employer_records(
    market: Market, pools: DataFrame, moments: Mapping[str, Column], *, is_part: bool = False
) -> DataFrame:
    """Adds `NAME_posts` and `NAME_fills` for each named moment. They are null where a post has no employer.

    They count the employer's pools that had settled strictly before that moment, and those of them that hired.
    With `is_part`, the employers have other pools with bids than these.
    """
    names = {moment: (f"{moment}_posts", f"{moment}_fills") for moment in moments}
    types = {name: "double" for pair in names.values() for name in pair}
    if not market.has("posts.employer_id"):
        return pools.withColumns(dict.fromkeys(types, F.lit(None).cast("double")))

    def count(rows: pa.Table) -> pa.Table:
        (employer,) = codes(rows["employer_id"])
        outcomes = np.array([np.ones(len(rows)), numbers(rows["hires"]) > 0])
        earlier, found = Ledger(employer, times(rows["settled_at"], NEVER)), {"post_id": rows["post_id"]}
        for moment, pair in names.items():
            found |= zip(pair, earlier.totals(outcomes, employer, times(rows[moment], UNKNOWN)), strict=True)
        return pa.table(found)

    kept, buckets = ("post_id", "employer_id", "hires", "settled_at"), bucket_count(market.rows["posts"])
    rows = pools.where("employer_id IS NOT NULL").withColumns(dict(moments)).select(*kept, *moments)
    if is_part:
        others = (
            market.pools.where("size > 0").select(*kept).join(pools.select("employer_id"), "employer_id", "left_semi")
        )
        rows = rows.unionByName(others.join(pools.select("post_id"), "post_id", "left_anti"), allowMissingColumns=True)
    records = map_arrow_buckets(
        count, ddl({"post_id": "string"} | types), rows, hash_bucket("employer_id", buckets), buckets
    )
    return pools.join(records, "post_id", "left")
