"""Removes a person from the output, from its old versions and from later runs."""

import hashlib
import secrets
from functools import partial

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from gigsignal.inputs.rows import Forgotten
from gigsignal.lake.delta import small_frame
from gigsignal.lake.lake import Lake
from gigsignal.lake.tables import FORGOTTEN, RESULTS
from gigsignal.spark.parallel import side_by_side
from gigsignal.spark.session import with_options

_PERSONAL = [name for name, table in RESULTS.items() if "contractor_id" in table.columns]
_CHANCES = ("probability", "clm_probability")


def forget_contractor(lake: Lake, contractor_id: str) -> dict[str, int]:
    """Returns how many rows left each table. Safe to repeat, which is also how an interrupted one is finished.

    Tables are rewritten, because a DELETE would put the id into the log, as its predicate.
    """
    run, spark = lake.require_current(), lake.delta.spark
    earlier = lake.forgotten()
    salt = earlier.salt or secrets.token_hex(16)
    person = Forgotten(salt, [hashlib.sha256((salt + contractor_id).encode()).hexdigest()])
    tables = {name: lake.read(name) for name in [*_PERSONAL, "pools"]}
    theirs = dict.fromkeys(_PERSONAL, F.col("contractor_id").eqNullSafe(contractor_id))
    theirs["rejects"] = person.owns(F.col("reason"), F.col("row"))
    removed = {name: tables[name].where(theirs[name]).count() for name in _PERSONAL}

    remaining = {name: tables[name].where(~theirs[name]) for name in _PERSONAL}
    their_bids = tables["bid_scores"].where(theirs["bid_scores"]).select("post_id", F.col("hired").alias("won"))
    remaining["bid_scores"] = _renormalised(remaining["bid_scores"], their_bids)
    remaining["pools"] = _recounted(tables["pools"], their_bids)

    def write(name: str) -> int:
        if name not in remaining:
            return run.table_versions[name]
        table = RESULTS[name]
        extras = [column for column in remaining[name].columns if column not in table.columns]
        return lake.delta.write(table.with_extras(extras), remaining[name])

    lake.runs = [other if other is run else other.model_copy(update={"table_versions": {}}) for other in lake.runs]
    lake.claim()
    hashes = [{"salt": salt, "hash": value} for value in sorted({*earlier.hashes, *person.hashes})]
    lake.delta.write(FORGOTTEN, small_frame(spark, FORGOTTEN, hashes))
    lake.conclude(run, lake.write_each(write))
    with with_options(spark, {"spark.databricks.delta.retentionDurationCheck.enabled": "false"}):
        side_by_side({name: partial(lake.delta.erase_old_versions, name) for name in _PERSONAL})
    return removed


def _renormalised(scores: DataFrame, their_bids: DataFrame) -> DataFrame:
    pool = Window.partitionBy("post_id")
    size = F.count("*").over(pool)
    changes = {name: F.coalesce(F.try_divide(name, F.sum(name).over(pool)), 1 / size) for name in _CHANCES}
    changes |= {"pool_size": size, "rank": F.row_number().over(pool.orderBy("rank"))}
    touched = scores.join(their_bids, "post_id", "left_semi").withColumns(changes)
    return scores.join(their_bids, "post_id", "left_anti").unionByName(touched)


def _recounted(pools: DataFrame, their_bids: DataFrame) -> DataFrame:
    gone = their_bids.select("post_id", F.lit(1).alias("bid"), F.col("won").cast("int")).fillna(0)
    counts = {"size": F.col("size") - F.col("bid"), "hires": F.col("hires") - F.col("won")}
    return pools.join(gone, "post_id", "left").fillna(0, ["bid", "won"]).withColumns(counts).drop("bid", "won")
