"""The blocks on disk: a Parquet file for each, and a Petastorm dataset for each split.

Python on the executors writes and reads the files itself. Passing a block through the JVM costs more than making it.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from gigsignal.errors import GigsignalError
from gigsignal.hiring.blocks import ARRAYS, Block, to_pools
from gigsignal.hiring.model.pools import Pools
from gigsignal.settings.group import SPLITS
from gigsignal.spark import storage
from gigsignal.spark.parallel import exempt_libraries_from_collection

WRITTEN = "part string, block long"
"""What `write_block` returns."""
_BLOCKS_IN_A_TASK = 24


@dataclass(frozen=True)
class PoolSource:
    """One split, read through Petastorm. Calling it with an epoch number gives one pass in that epoch's order."""

    location: str
    blocks: Sequence[int]
    """The number of each block, rising."""
    seed: int

    def __call__(self, epoch: int) -> Iterator[Pools]:
        from gigsignal.hiring import petastorm_adapter

        if not self.blocks:
            return
        order = np.random.default_rng([self.seed, epoch]).permutation(len(self.blocks)).tolist()
        received = []
        for row in petastorm_adapter.read_rows(*storage.filesystem(self.location), order):
            received.append(row["block"])
            yield to_pools(row)
        if received != [self.blocks[position] for position in order]:
            raise GigsignalError(f"Petastorm gave {len(received)} of the {len(order)} blocks in {self.location}.")


@dataclass(frozen=True)
class StoredBlocks:
    spark: SparkSession
    location: str
    numbers: dict[str, list[int]]
    """Those of each part, rising."""

    def source(self, split: str, seed: int) -> PoolSource:
        return PoolSource(f"{self.location}/{split}", self.numbers.get(split, []), seed)

    def files(self, part: str) -> list[str]:
        return [_file(self.location, part, number) for number in self.numbers.get(part, [])]

    def map(self, work: Callable[[Block], Iterable[pa.RecordBatch]], schema: str) -> DataFrame:
        """Calls `work` on the executors with each block."""
        files = [file for part in self.numbers for file in self.files(part)]
        tasks = 2 * math.ceil(len(files) / _BLOCKS_IN_A_TASK / 2)

        def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for task in (task for batch in batches for task in batch["id"].to_pylist()):
                # Dealt out in turn, because the blocks of some parts cost more than those of others.
                for file in files[task::tasks]:
                    yield from work(Block.from_row(storage.read_parquet(file)))
            exempt_libraries_from_collection()

        return self.spark.range(tasks, numPartitions=tasks).mapInArrow(run, schema)


def write_block(location: str, block: Block) -> pa.RecordBatch:
    """A task that is run again writes the same files again."""
    storage.write_parquet(_file(location, block.part, block.number), block.to_row())
    return pa.record_batch({"part": [block.part], "block": [block.number]})


def finish_dataset(location: str, written: DataFrame) -> dict[str, list[int]]:
    """Runs the job that calls `write_block`, and makes each split a Petastorm dataset. Returns the blocks by part."""
    from gigsignal.hiring import petastorm_adapter

    numbers: dict[str, list[int]] = {}
    for part, number in sorted(written.collect()):
        numbers.setdefault(part, []).append(number)
    for split in numbers.keys() & SPLITS:
        petastorm_adapter.write_metadata(*storage.filesystem(f"{location}/{split}"), "block", ARRAYS)
    return numbers


def _file(location: str, part: str, number: int) -> str:
    """Petastorm takes files in the order of their names."""
    return f"{location}/{part}/{number:019}.parquet"
