"""The Petastorm dataset: a Parquet table that Spark writes, with a row group for each block of pools."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from pyspark.sql import DataFrame

from gigsignal.errors import GigsignalError
from gigsignal.hiring.blocks import ARRAYS, to_pools
from gigsignal.hiring.design import FeatureDesign
from gigsignal.hiring.features import assign_splits, pool_blocks
from gigsignal.hiring.model.pools import Pools
from gigsignal.inputs.market import Market
from gigsignal.spark import storage
from gigsignal.spark.work import WorkFolder

# Parquet ends a row group when it finds it full. These options make it look after every row, and always find it so.
_ROW_GROUP_FOR_EACH_ROW = {"parquet.block.size": "1", "parquet.page.size.row.check.min": "1"}


@dataclass(frozen=True)
class SplitReader:
    """One split, read through Petastorm. Calling it with an epoch number gives one pass in that epoch's order."""

    location: str
    blocks: Sequence[tuple[int, int]]
    """Each block's number, and its position among the dataset's row groups. The numbers rise."""
    seed: int

    def __call__(self, epoch: int) -> Iterator[Pools]:
        from gigsignal.hiring import petastorm_adapter

        if not self.blocks:
            return
        order = np.random.default_rng([self.seed, epoch]).permutation(len(self.blocks))
        numbers, positions = zip(*(self.blocks[index] for index in order), strict=True)
        received = []
        for row in petastorm_adapter.read_rows(*storage.filesystem(self.location), positions):
            received.append(row["block"])
            yield to_pools(row)
        if received != list(numbers):
            raise GigsignalError(f"Petastorm gave {len(received)} of the {len(order)} blocks in {self.location}.")


@dataclass(frozen=True)
class Dataset:
    """The result of the features stage."""

    work: WorkFolder
    market: Market
    seed: int

    @property
    def design(self) -> FeatureDesign:
        return FeatureDesign.from_dict(self.work.facts["design"])

    @property
    def blocks(self) -> DataFrame:
        return self.work.frame("blocks")

    @property
    def pools(self) -> DataFrame:
        """The pools, with their splits."""
        if "pools" in self.work.schemas:
            return self.work.frame("pools")
        return assign_splits(self.market.pools, self.design.split)

    def source(self, split: str) -> SplitReader:
        listed = enumerate(self.work.facts["blocks"])
        own = sorted((number, position) for position, (part, number) in listed if part == split)
        return SplitReader(f"{self.work.location}/blocks", own, self.seed)


def write_dataset(work: WorkFolder, market: Market, design: FeatureDesign, published_pools: DataFrame | None) -> None:
    from gigsignal.hiring import petastorm_adapter

    pools = assign_splits(market.pools, design.split, published_pools)
    if (
        published_pools is not None
    ):  # They are stored, because publishing replaces the table that they were joined with.
        pools = work.store(pools, "pools")
    blocks = work.store(pool_blocks(market, pools, design), "blocks", **_ROW_GROUP_FOR_EACH_ROW)
    # Petastorm numbers the row groups in the order of their files' names.
    listed = sorted(blocks.select("_metadata.file_name", "_metadata.row_index", "part", "block").collect())
    row_groups = Counter(block.file_name for block in listed)
    petastorm_adapter.write_metadata(*storage.filesystem(f"{work.location}/blocks"), row_groups, ARRAYS)
    work.facts = {"design": design.to_dict(), "blocks": [(block.part, block.block) for block in listed]}
