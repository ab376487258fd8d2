"""A shuffle of Arrow tables into hash buckets.

Spark's own shuffle takes every row apart and puts it together again. Here it moves pieces: a piece is one cell, with
all the rows of one table that one task has for one bucket.
"""

import gc
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, reduce
from itertools import pairwise

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.arrow_cells import table_from_bytes, table_to_bytes
from gigsignal.parallel import partition_each

PIECES = "bucket int, name string, piece binary"
SPARK_OPTIONS = {
    # No limit, or Spark measures the batch again after every row. A batch is bounded by its rows, or by its bucket.
    "spark.sql.execution.arrow.maxBytesPerBatch": str(2**31 - 1),
    # A task that is run again makes pieces with the same rows in another order, which is not a different result.
    "spark.sql.shuffle.orderIndependentChecksum.enabled": "false",
    "spark.sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch": "false",
    # Or what a bucket gives is sorted before it is written into partitions.
    "spark.sql.maxConcurrentOutputFileWriters": "8",
}
"""For the time that a job over buckets runs."""
_ROWS_PER_BUCKET = 250_000


@dataclass(frozen=True)
class Buckets:
    count: int

    @classmethod
    def for_rows(cls, rows: int) -> "Buckets":
        """Their number follows from the data alone, so that results do not depend on the cluster."""
        return cls(2 * max(1, math.ceil(rows / _ROWS_PER_BUCKET / 2)))

    def cut(self, name: str, rows: pa.Table) -> pa.RecordBatch:
        """A table as `PIECES`, by its column `hash`."""
        bucket = rows["hash"].to_numpy() % self.count
        # The narrowest integers get numpy's radix sort.
        rows = rows.take(np.argsort(bucket.astype(np.min_scalar_type(self.count)), kind="stable"))
        filled = np.flatnonzero(sizes := np.bincount(bucket)).astype(np.int32)
        pieces = [table_to_bytes(rows[start:end]) for start, end in pairwise(np.r_[0, sizes[filled].cumsum()])]
        names = pa.array([name] * len(pieces), pa.string())
        return pa.record_batch({"bucket": filled, "name": names, "piece": pa.array(pieces, pa.binary())})

    def map(
        self,
        work: Callable[..., Iterable[pa.RecordBatch]],
        schema: str,
        key: str,
        *pieces: DataFrame,
        **frames: DataFrame,
    ) -> DataFrame:
        """Calls `work` on each bucket that has rows, with its share of every table by name, in no particular order.

        `frames` are cut by the `xxhash64` of `key`, and so must `pieces` have been. Only the latter can be absent.
        """
        hashed = {name: frame.withColumn("hash", F.xxhash64(key)) for name, frame in frames.items()}
        empty = {name: frame.limit(0).toArrow() for name, frame in hashed.items()}

        def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            received = defaultdict(list)
            for batch in batches:
                for name, piece in zip(batch["name"].to_pylist(), batch["piece"], strict=True):
                    received[name].append(table_from_bytes(piece.as_buffer()))
            if tables := {name: pa.concat_tables(received.pop(name)).combine_chunks() for name in list(received)}:
                yield from work(**empty | tables)
                _exempt_libraries_from_collection()

        together = reduce(lambda a, b: a.union(b), [*pieces, *(self._pieces(*item) for item in hashed.items())])
        return partition_each(together, F.col("bucket"), self.count).mapInArrow(run, schema)

    def _pieces(self, name: str, frame: DataFrame) -> DataFrame:
        def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            waiting = []
            for batch in batches:
                waiting.append(batch)
                if sum(map(len, waiting)) >= _ROWS_PER_BUCKET:
                    yield self.cut(name, pa.Table.from_batches(waiting))
                    waiting = []
            if waiting:
                yield self.cut(name, pa.Table.from_batches(waiting))

        return frame.mapInArrow(run, PIECES)


@cache
def _exempt_libraries_from_collection() -> None:
    """Spark collects garbage after every task, and looking through numba and pandas takes as long as a bucket."""
    gc.freeze()
