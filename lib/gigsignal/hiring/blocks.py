"""A block is up to 2,000 whole pools in one row. Petastorm reads such rows far faster than a row for each pool."""

import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa

from gigsignal.hiring.model.bidding import Bidding, Posts
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.tables import BID_FEATURES, BID_SCORES
from gigsignal.spark.sql_text import list_of

POOLS_PER_BLOCK = 2000
NEW, LATEST, UNUSED = "new", "latest", "unused"
"""The parts beside the three splits: pools that arrived or were decided after training, those of them that were decided
since the last run, and the rest."""

_POOL_ARRAYS: dict[str, tuple[type, int]] = {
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
}
_BIDDING_TYPES = {
    **dict.fromkeys(("hired", "fill_use", "trial_use", "trial_fill_use"), np.uint8),
    **dict.fromkeys(("bid_day", "trial_country_match"), np.float32),
    "employer": np.int64,
}
ARRAYS = _POOL_ARRAYS | {field.name: (_BIDDING_TYPES.get(field.name, np.float64), 1) for field in fields(Bidding)}
"""The fields of `Pools` and `Bidding`, with their types and numbers of axes. They are stored in numpy's format."""
POST_COLUMNS = BID_SCORES.types("post_id", "category", "split", "posted_at")
BID_COLUMNS = BID_SCORES.types("contractor_id", "hired") | BID_FEATURES.types("bid_at") | {"country": "string"}
COLUMNS = {"part": "string", "block": "bigint", "bucket": "bigint", "in_trial": "boolean"}
COLUMNS |= dict.fromkeys(ARRAYS, "binary")
COLUMNS |= {"posts": list_of(POST_COLUMNS), "bids": list_of(BID_COLUMNS)}


@dataclass(frozen=True)
class PoolBlock:
    part: str
    number: int
    bucket: int
    """The bucket that it was packed in. A bucket's posts are a fair sample of their period's."""
    pools: Pools
    bidding: Bidding
    values: np.ndarray
    """The attributes at full precision, as they are published."""
    posts: pa.Table
    bids: pa.Table

    def to_row(self) -> pa.Table:
        arrays = vars(self.pools) | vars(self.bidding) | {"values": self.values}
        cells = {name: [_save(arrays[name].astype(dtype, copy=False))] for name, (dtype, _) in ARRAYS.items()}
        lists = {"posts": as_lists(self.posts), "bids": as_lists(self.bids)}
        in_trial = bool(self.bidding.trial_use.any() or self.bidding.trial_fill_use.any())
        keys = {"part": [self.part], "block": [self.number], "bucket": [self.bucket], "in_trial": [in_trial]}
        return pa.table(keys | cells | lists)

    @classmethod
    def from_cells(cls, cells: Mapping) -> "PoolBlock":
        part, number, bucket, posts = cells["part"], cells["block"], cells["bucket"], to_posts(cells)
        return cls(part, number, bucket, posts.pools, posts.bidding, cells["values"], cells["posts"], cells["bids"])

    def for_each_bid(self, name: str) -> pa.ChunkedArray:
        """A column of `posts`, repeated for each of the post's bids."""
        return self.posts[name].take(np.repeat(np.arange(len(self.posts)), self.pools.sizes))


def decode_rows(batches: Iterable[pa.RecordBatch]) -> Iterator[dict]:
    """Each row's cells, with arrays as numpy arrays and lists as Arrow tables."""

    def decode(name: str, cell: pa.Scalar) -> object:
        if name in ARRAYS:
            return np.load(pa.BufferReader(cell.as_buffer()))
        if name in ("posts", "bids"):
            # In pyarrow 19, `Table.from_struct_array` gives a batch's first row the later rows' values as well.
            return pa.table(cell.values.flatten(), [field.name for field in cell.values.type])
        return cell.as_py()

    for batch in batches:
        for row in range(len(batch)):
            yield {name: decode(name, batch[name][row]) for name in batch.column_names}


def to_pools(arrays: Mapping[str, np.ndarray]) -> Pools:
    types = {"values": np.float32, "category": object, "hourly": bool, "completed": bool}
    own = {name: arrays[name].astype(types[name]) if name in types else arrays[name] for name in _POOL_ARRAYS}
    return Pools(**own, cluster=np.zeros(len(own["sizes"]), np.int64))


def to_posts(arrays: Mapping[str, np.ndarray]) -> Posts:
    return Posts(to_pools(arrays), Bidding(*(arrays[field.name] for field in fields(Bidding))))


def as_lists(rows: pa.Table, sizes: np.ndarray | None = None) -> pa.ListArray:
    """The rows as one list of structs, or as consecutive lists of these sizes."""
    offsets = [0, len(rows)] if sizes is None else np.r_[0, np.cumsum(sizes)]
    columns = [column.combine_chunks() for column in rows.columns]
    return pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(columns, rows.column_names))


def _save(array: np.ndarray) -> bytes:
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()
