"""How work is spread: over buckets of rows, and over Spark jobs that run side by side."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame

Result = TypeVar("Result")
Store = Callable[[DataFrame, str], DataFrame]
"""Writes a frame to a named work file and reads it back. Unlike `cache`, that works on every kind of cluster."""

_ROWS_PER_BUCKET = 250_000
_JOBS_AT_ONCE = 4


def side_by_side(jobs: Mapping[str, Callable[[], Result]]) -> dict[str, Result]:
    """Runs independent Spark jobs at once, so that planning one overlaps running another."""
    with ThreadPoolExecutor(_JOBS_AT_ONCE) as threads:
        started = {name: threads.submit(job) for name, job in jobs.items()}
        return {name: job.result() for name, job in started.items()}


def map_buckets(
    rows: DataFrame, key: str, row_count: int, work: Callable[[pa.Table], Iterable[pa.RecordBatch]], schema: str
) -> DataFrame:
    """Calls `work` on hash buckets, each with all the rows of its keys, in no particular order.

    A bucket is a partition, which spares the sort of a grouped map. Their number follows from the data alone,
    so that results do not depend on the cluster.
    """

    def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        if received := list(batches):
            yield from work(pa.Table.from_batches(received).combine_chunks())

    buckets = 2 * max(1, math.ceil(row_count / _ROWS_PER_BUCKET / 2))
    return rows.repartition(buckets, key).mapInArrow(run, schema)


def stack(first: DataFrame, *others: DataFrame) -> DataFrame:
    """Several tables as one, so that one shuffle brings them together. Each keeps its own columns in a struct."""
    for other in others:
        first = first.unionByName(other, allowMissingColumns=True)
    return first


def unstack(rows: pa.Table, *structs: str) -> list[pa.Table]:
    """The tables that went into `stack`, known by their structs, whose fields become columns again."""
    tables = []
    for name in structs:
        own = rows.drop_columns([other for other in structs if other != name]).filter(rows[name].is_valid()).flatten()
        tables.append(own.rename_columns([column.removeprefix(f"{name}.") for column in own.column_names]))
    return tables
