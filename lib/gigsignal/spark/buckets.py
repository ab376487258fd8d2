"""A shuffle of Arrow tables into hash buckets.

Spark's own shuffle takes every row apart and puts it together again. Here it moves pieces: a piece is all the rows of
one table that one task has for one bucket. Given a folder, the pieces lie in a file there and Spark moves only their
addresses, because the JVM would copy each several times.
"""

import math
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.arrow_cells import table_from_bytes, table_to_bytes
from gigsignal.spark import storage
from gigsignal.spark.parallel import exempt_libraries_from_collection, partition_each
from gigsignal.spark.sql_text import ddl

HASH = "_hash"
"""The column that decides a row's bucket."""
PIECE_COLUMNS = {"_bucket": "int", "_name": "string", "_piece": "binary", "_file": "string", "_range": "array<bigint>"}
"""A piece has its bytes, or else the file and the range that hold them."""
PIECES = ddl(PIECE_COLUMNS)
_PIECE_TYPES = (pa.int32(), pa.string(), pa.binary(), pa.string(), pa.list_(pa.int64()))
_ROWS_PER_BUCKET, _ROWS_PER_PIECE = 250_000, 2000
_PIECES_AT_ONCE = 64


@dataclass(frozen=True)
class Buckets:
    count: int
    folder: str | None = None

    @classmethod
    def for_rows(cls, rows: int, folder: str | None = None) -> "Buckets":
        """Their number follows from the data alone, so that results do not depend on the cluster."""
        # There is a piece for each pair of buckets. Past 30M rows, buckets grow so that pieces stay worth moving.
        wanted = min(rows / _ROWS_PER_BUCKET, math.sqrt(rows / _ROWS_PER_PIECE))
        return cls(2 * max(1, math.ceil(wanted / 2)), folder)

    def cut(self, name: str, rows: pa.Table) -> pa.RecordBatch:
        """A table as `PIECES`, by its column `HASH`."""
        bucket = rows[HASH].to_numpy() % self.count
        # The narrowest integers get numpy's radix sort.
        rows = rows.take(np.argsort(bucket.astype(np.min_scalar_type(self.count)), kind="stable"))
        filled = np.flatnonzero(sizes := np.bincount(bucket))
        pieces = [table_to_bytes(rows[start:end]) for start, end in pairwise(np.r_[0, sizes[filled].cumsum()])]
        held = self._held(pieces)
        listed = [{"_bucket": number, "_name": name, **piece} for number, piece in zip(filled, held, strict=True)]
        return pa.RecordBatch.from_pylist(listed, pa.schema(zip(PIECE_COLUMNS, _PIECE_TYPES, strict=True)))

    def map(
        self, work: Callable[..., Iterable[pa.RecordBatch]], schema: str, *pieces: DataFrame, **frames: DataFrame
    ) -> DataFrame:
        """Calls `work` on each bucket that has rows, with its share of every table by name, in no particular order.

        `frames` need a column `HASH`, such as `keyed` adds. Only a table that comes in `pieces` can be absent.
        """
        empty = {name: frame.limit(0).toArrow() for name, frame in frames.items()}

        def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            received = defaultdict(list, {name: [rows] for name, rows in empty.items()})
            for name, piece in _opened(batches):
                received[name].append(piece)
            tables = {
                name: pa.concat_tables(received.pop(name), promote_options="default").combine_chunks()
                for name in list(received)
            }
            if any(map(len, tables.values())):
                yield from work(**tables)
            exempt_libraries_from_collection()

        together = reduce(lambda a, b: a.union(b), [*pieces, *(self._pieces(*item) for item in frames.items())])
        return partition_each(together, F.col("_bucket"), self.count).mapInArrow(run, schema)

    def stored_pieces(self, rows: DataFrame) -> DataFrame:
        """The pieces among stored rows. Their folder may have been moved since."""
        file = F.concat(F.lit(f"{self.folder}/"), F.substring_index("_file", "/", -1))
        return rows.select(*PIECE_COLUMNS).dropna(subset="_bucket").withColumn("_file", file)

    def _pieces(self, name: str, frame: DataFrame) -> DataFrame:
        def cut(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
            """Columns without a value stay behind, and `map` puts them back."""
            rows = pa.Table.from_batches(batches)
            return self.cut(name, rows.select([key for key in rows.column_names if rows[key].null_count < len(rows)]))

        def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            waiting = []
            for batch in batches:
                waiting.append(batch)
                if sum(map(len, waiting)) >= max(_ROWS_PER_BUCKET, self.count * _ROWS_PER_PIECE):
                    yield cut(waiting)
                    waiting = []
            if any(map(len, waiting)):
                yield cut(waiting)

        return frame.mapInArrow(run, PIECES)

    def _held(self, pieces: list[bytes]) -> list[dict[str, object]]:
        if self.folder is None or not pieces:
            return [{"_piece": piece} for piece in pieces]
        # Each attempt at a task writes files of its own, and only those of the one that Spark keeps are read.
        file = f"{self.folder}/{secrets.token_hex(8)}"
        storage.write_bytes(file, *pieces)
        return [{"_file": file, "_range": ends} for ends in pairwise(np.cumsum([0, *map(len, pieces)]).tolist())]


def keyed(rows: DataFrame, key: str) -> DataFrame:
    return rows.withColumn(HASH, F.xxhash64(key))


def rows_of(pieces: DataFrame, columns: dict[str, str]) -> DataFrame:
    """These columns, with their SQL types, of the rows that the pieces hold."""

    def unpack(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for _, piece in _opened(batches):
            yield from piece.select(list(columns)).to_batches()

    return pieces.mapInArrow(unpack, ddl(columns))


def _opened(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[str, pa.Table]]:
    for batch in batches:
        for start in range(0, len(batch), _PIECES_AT_ONCE):
            listed = batch.slice(start, _PIECES_AT_ONCE).to_pylist()
            fetched = iter(storage.read_ranges([(row["_file"], *row["_range"]) for row in listed if row["_file"]]))
            yield from ((row["_name"], table_from_bytes(row["_piece"] or next(fetched))) for row in listed)
