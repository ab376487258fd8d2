"""How work is spread: over Spark tasks of equal size, and over Spark jobs that run side by side."""

import gc
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

Result = TypeVar("Result")
Store = Callable[[DataFrame, str], DataFrame]
"""Writes a frame to a named work file and reads it back. Unlike `cache`, that works on every kind of cluster."""

_JOBS_AT_ONCE = 4


def side_by_side(jobs: Mapping[str, Callable[[], Result]]) -> dict[str, Result]:
    """Runs independent Spark jobs at once, so that planning one overlaps running another."""
    with ThreadPoolExecutor(_JOBS_AT_ONCE) as threads:
        started = {name: threads.submit(job) for name, job in jobs.items()}
        return {name: job.result() for name, job in started.items()}


def partition_each(rows: DataFrame, group: Column, groups: int) -> DataFrame:
    """Gives each of the groups 0, 1, ... a partition of its own, and a name in the column `bucket`."""
    # Spark would hash several groups to some partitions and none to others, so each gets a name that hashes to its own.
    homes = f"SELECT transform(sequence(0, {30 * groups}), name -> pmod(hash(name), {groups})) FROM VALUES (0)"
    names = np.unique(rows.sparkSession.sql(homes).collect()[0][0], return_index=True)[1]
    named = rows.withColumn("bucket", F.expr(f"array({', '.join(map(str, names))})")[group.cast("int")])
    return named.repartition(groups, "bucket")


def exempt_libraries_from_collection() -> None:
    """For a task's end. Spark then collects garbage, and looking through numba and pandas takes as long as a task."""
    _freeze(len(sys.modules))


@cache
def _freeze(_modules: int) -> None:
    """Only when more has been imported, because garbage that is frozen is never freed."""
    gc.freeze()
