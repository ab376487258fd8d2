"""A block: up to 2,000 whole pools as one row of binary cells, which Petastorm reads at memory speed."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa

from gigsignal.arrow_cells import table_from_bytes, table_to_bytes
from gigsignal.hiring.model.pools import Pools

POOLS_PER_BLOCK = 2000
NEW, UNUSED = "new", "unused"
"""The parts beside the three splits: pools that arrived or were decided after training, and the rest."""

ARRAYS: dict[str, tuple[type, int]] = {
    "sizes": (np.int32, 1),
    "values": (np.float64, 2),
    "scaled": (np.float32, 2),
    "winner": (np.int32, 1),
    "category": (np.str_, 1),
    "budget": (np.float32, 1),
    "hourly": (np.bool_, 1),
    "completed": (np.bool_, 1),
}
"""The type and number of axes of each cell that the trainer reads. They are the fields of `Pools`."""


@dataclass(frozen=True)
class Block:
    part: str
    number: int
    pools: Pools
    values: np.ndarray
    """The attributes at full precision, as they are published."""
    posts: pa.Table
    """post_id, category and split of each pool."""
    bids: pa.Table
    """contractor_id, hired and country of each bid."""

    def to_row(self) -> pa.Table:
        arrays = {field.name: getattr(self.pools, field.name) for field in fields(Pools)} | {"values": self.values}
        cells = {name: _save(arrays[name].astype(dtype, copy=False)) for name, (dtype, _) in ARRAYS.items()}
        cells |= {"posts": table_to_bytes(self.posts), "bids": table_to_bytes(self.bids)}
        return pa.Table.from_pylist([{"part": self.part, "block": self.number, **cells}])

    @classmethod
    def from_row(cls, table: pa.Table) -> "Block":
        (row,) = table.to_pylist()
        arrays = {name: np.load(io.BytesIO(row[name])) for name in ARRAYS}
        labels = table_from_bytes(row["posts"]), table_from_bytes(row["bids"])
        return cls(row["part"], row["block"], to_pools(arrays), arrays["values"], *labels)

    def for_each_bid(self, name: str) -> pa.ChunkedArray:
        """A column of `posts`, repeated for each of the post's bids."""
        return self.posts[name].take(np.repeat(np.arange(len(self.posts)), self.pools.sizes))


def to_pools(arrays: Mapping[str, np.ndarray]) -> Pools:
    narrowed = {"values": arrays["values"].astype(np.float32), "category": arrays["category"].astype(object)}
    return Pools(**{name: arrays[name] for name in ARRAYS} | narrowed)


def _save(array: np.ndarray) -> bytes:
    """The bytes that Petastorm's NdarrayCodec reads."""
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()
