"""A block is up to 2,000 whole pools in one row. Petastorm reads such rows far faster than a row for each pool."""

import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa

from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.tables import BID_SCORES
from gigsignal.spark.sql_text import list_of

POOLS_PER_BLOCK = 2000
NEW, UNUSED = "new", "unused"
"""The parts beside the three splits: pools that arrived or were decided after training, and the rest."""

ARRAYS: dict[str, tuple[type, int]] = {
    "sizes": (np.int32, 1),
    "values": (np.float64, 2),
    "scaled": (np.float32, 2),
    "spans": (np.float32, 2),
    "winner": (np.int32, 1),
    "category": (np.str_, 1),
    "budget": (np.float32, 1),
    # Flags are bytes, because numpy 1, which stock Petastorm needs, cannot load a schema that names numpy 2's bool.
    "hourly": (np.uint8, 1),
    "completed": (np.uint8, 1),
    "cluster": (np.int64, 1),
}
"""The fields of `Pools`, with the type and the number of axes of each. Petastorm stores them in numpy's file format."""
POST_COLUMNS = BID_SCORES.types("post_id", "category", "split", "posted_at")
BID_COLUMNS = BID_SCORES.types("contractor_id", "hired") | {"country": "string"}
COLUMNS = {"part": "string", "block": "bigint", **dict.fromkeys(ARRAYS, "binary")}
COLUMNS |= {"posts": list_of(POST_COLUMNS), "bids": list_of(BID_COLUMNS)}


@dataclass(frozen=True)
class PoolBlock:
    part: str
    number: int
    pools: Pools
    values: np.ndarray
    """The attributes at full precision, as they are published."""
    posts: pa.Table
    bids: pa.Table

    def to_row(self) -> pa.Table:
        arrays = {field.name: getattr(self.pools, field.name) for field in fields(Pools)} | {"values": self.values}
        cells = {name: [_save(arrays[name].astype(dtype, copy=False))] for name, (dtype, _) in ARRAYS.items()}
        lists = {"posts": as_lists(self.posts), "bids": as_lists(self.bids)}
        return pa.table({"part": [self.part], "block": [self.number], **cells, **lists})

    @classmethod
    def from_cells(cls, cells: Mapping) -> "PoolBlock":
        posts, bids = cells["posts"], cells["bids"]
        return cls(cells["part"], cells["block"], to_pools(cells), cells["values"], posts, bids)

    def for_each_bid(self, name: str) -> pa.ChunkedArray:
        """A column of `posts`, repeated for each of the post's bids."""
        return self.posts[name].take(np.repeat(np.arange(len(self.posts)), self.pools.sizes))


def decode_rows(batches: Iterable[pa.RecordBatch]) -> Iterator[dict]:
    """Each row's cells, with arrays as numpy arrays and lists as Arrow tables."""

    def decode(name: str, cell: pa.Scalar) -> object:
        if name in ARRAYS:
            return np.load(pa.BufferReader(cell.as_buffer()))
        return pa.Table.from_struct_array(cell.values) if name in ("posts", "bids") else cell.as_py()

    for batch in batches:
        for row in range(len(batch)):
            yield {name: decode(name, batch[name][row]) for name in batch.column_names}


def to_pools(arrays: Mapping[str, np.ndarray]) -> Pools:
    types = {"values": np.float32, "category": object, "hourly": bool, "completed": bool}
    return Pools(**{name: arrays[name].astype(types[name]) if name in types else arrays[name] for name in ARRAYS})


def as_lists(rows: pa.Table, sizes: np.ndarray | None = None) -> pa.ListArray:
    """The rows as one list of structs, or as consecutive lists of these sizes."""
    offsets = [0, len(rows)] if sizes is None else np.r_[0, np.cumsum(sizes)]
    columns = [column.combine_chunks() for column in rows.columns]
    return pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(columns, rows.column_names))


def _save(array: np.ndarray) -> bytes:
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()
