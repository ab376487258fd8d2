"""The blocks on disk: a Petastorm dataset for each split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gigsignal import storage
from gigsignal.errors import GigsignalError
from gigsignal.hiring import petastorm_adapter
from gigsignal.hiring.blocks import ARRAYS, to_pools
from gigsignal.hiring.model.pools import Pools

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_ONE_ROW_PER_ROW_GROUP = {
    "parquet.block.row.count.limit": "1",
    # The same for the Parquet of Spark 4.0, which has no limit by count.
    "parquet.block.size": "1",
    "parquet.page.size.row.check.min": "1",
    "parquet.page.size.row.check.max": "1",
    # Dictionaries and statistics of megabyte cells only cost time.
    "parquet.enable.dictionary": "false",
    "parquet.column.statistics.enabled": "false",
}


@dataclass(frozen=True)
class PoolSource:
    """One split, read through Petastorm. Calling it with an epoch number gives one pass in that epoch's order."""

    location: str
    blocks: Sequence[int]
    """The number of each block, as they lie in the files."""
    seed: int

    def __call__(self, epoch: int) -> Iterator[Pools]:
        if not self.blocks:
            return
        # Shuffled from the blocks' own numbers, because their place in the files depends on the cluster.
        order = np.random.default_rng([self.seed, epoch]).permutation(np.argsort(self.blocks)).tolist()
        received = []
        for row in petastorm_adapter.read_rows(*storage.filesystem(self.location), order):
            received.append(row["block"])
            yield to_pools(row)
        if received != [self.blocks[position] for position in order]:
            raise GigsignalError(f"Petastorm gave {len(received)} of the {len(order)} blocks in {self.location}.")


def write_dataset(blocks: "DataFrame", location: str, splits: Sequence[str]) -> dict[str, list[int]]:
    """Writes the blocks by part, and returns the block numbers of each split."""
    blocks.write.options(**_ONE_ROW_PER_ROW_GROUP).partitionBy("part").parquet(location)
    return {
        split: petastorm_adapter.write_metadata(*storage.filesystem(folder), "block", ARRAYS)
        if storage.exists(folder := split_location(location, split))
        else []
        for split in splits
    }


def split_location(location: str, split: str) -> str:
    return f"{location}/part={split}"
