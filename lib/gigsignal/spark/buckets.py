"""Grouped UDFs over buckets. A bucket holds all the rows of many keys, so numerical code is called on large arrays."""

import gc
import math
import sys
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

BUCKET = "_bucket"
_ROWS_PER_SHUFFLE_BLOCK = 2000


def bucket_count(rows: int, rows_per_bucket: int = 250_000) -> int:
    """An even number that follows from the data alone, so that results do not depend on the cluster."""
    # A shuffle has a block for each pair of tasks. On very large inputs, buckets grow so that blocks do not get tiny.
    wanted = min(rows / rows_per_bucket, math.sqrt(rows / _ROWS_PER_SHUFFLE_BLOCK))
    return 2 * max(1, math.ceil(wanted / 2))


def hash_bucket(key: str, count: int) -> Column:
    return F.pmod(F.xxhash64(key), F.lit(count))


def spread(rows: DataFrame, bucket: Column, count: int) -> DataFrame:
    """Shuffles the rows so that each of the buckets 0 to `count` - 1 is a task. Its number is kept in `BUCKET`."""
    rows = rows.withColumn(BUCKET, bucket.cast("int"))
    if rows.sparkSession.version.startswith("4.0"):
        # Spark 4.0 can only place rows by their hash. With spare partitions, most buckets still get their own.
        return rows.repartition(4 * count, BUCKET)
    return rows.repartitionById(count, BUCKET)


def map_buckets(
    function: Callable[[pd.DataFrame], pd.DataFrame], schema: str, rows: DataFrame, bucket: Column, count: int
) -> DataFrame:
    """Calls `function` on the executors with each bucket's rows, as a pandas frame."""

    def run(frame: pd.DataFrame) -> pd.DataFrame:
        return _ending_task(function(frame.drop(columns=BUCKET)))

    return spread(rows, bucket, count).groupBy(BUCKET).applyInPandas(run, schema)


def map_arrow_buckets(
    function: Callable[[pa.Table], pa.Table], schema: str, rows: DataFrame, bucket: Column, count: int
) -> DataFrame:
    """Like `map_buckets`, with Arrow tables. They carry nested values far faster than pandas does."""

    def run(table: pa.Table) -> pa.Table:
        return _ending_task(function(table.drop_columns(BUCKET)))

    return spread(rows, bucket, count).groupBy(BUCKET).applyInArrow(run, schema)


def map_bucket_pairs(
    function: Callable[[pa.Table, pa.Table], pa.Table],
    schema: str,
    frames: tuple[DataFrame, DataFrame],
    bucket: Column,
    count: int,
) -> DataFrame:
    """Calls `function` on the executors with each bucket's rows of both frames, as Arrow tables. One may be empty."""

    def run(left: pa.Table, right: pa.Table) -> pa.Table:
        return _ending_task(function(left.combine_chunks(), right.combine_chunks()))

    left, right = (spread(rows, bucket, count).groupBy(BUCKET) for rows in frames)
    return left.cogroup(right).applyInArrow(run, schema)


def map_batches(
    function: Callable[[Iterator[pa.RecordBatch]], Iterator[pa.RecordBatch]], schema: str, rows: DataFrame
) -> DataFrame:
    """Calls `function` on the executors with each task's rows, without a shuffle."""

    def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        # The task's input is read whole first. If output is sent while input is backed up, both directions of the
        # socket to Spark can fill, and some Linux kernels then stall it for ever.
        yield from function(iter(list(batches)))
        _ending_task(None)

    return rows.mapInArrow(run, schema)


def _ending_task(result: Any) -> Any:
    """Spark collects garbage after each task, and looking through numba and pandas would take as long as the task."""
    _exempt_libraries_from_collection(len(sys.modules))
    return result


@cache
def _exempt_libraries_from_collection(_modules: int) -> None:
    """This runs again only when more has been imported, because garbage that is frozen is never freed."""
    gc.freeze()
