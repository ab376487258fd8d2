"""The Petastorm dataset: a Parquet table that Spark writes, with a row group for each block of pools."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.errors import GigsignalError
from gigsignal.hiring.blocks import ARRAYS, to_posts
from gigsignal.hiring.design import FeatureDesign, TrialDesign
from gigsignal.hiring.features import pool_blocks
from gigsignal.hiring.model.bidding import Posts
from gigsignal.hiring.model.pools import PoolSource
from gigsignal.hiring.nightly import find_changes, pools_to_describe
from gigsignal.hiring.splits import assign_splits
from gigsignal.inputs.market import Market
from gigsignal.models.stage import PublishedModel
from gigsignal.spark import storage
from gigsignal.spark.changed_posts import ChangedPosts
from gigsignal.spark.work import WorkFolder

# Parquet ends a row group when it finds it full. These options make it look after every row, and always find it so.
_ROW_GROUP_FOR_EACH_ROW = {"parquet.block.size": "1", "parquet.page.size.row.check.min": "1"}


class Listed(NamedTuple):
    """What the driver knows of a block."""

    part: str
    block: int
    bucket: int
    in_trial: bool


@dataclass(frozen=True)
class BlockReader:
    """Some blocks, read through Petastorm. Calling it with an epoch number gives one pass in that epoch's order."""

    location: str
    blocks: Sequence[tuple[int, int]]
    """Each block's number, and its position among the dataset's row groups. The numbers rise."""
    seed: int

    def __call__(self, epoch: int) -> Iterator[Posts]:
        from gigsignal.hiring import petastorm_adapter

        if not self.blocks:
            return
        order = np.random.default_rng([self.seed, epoch]).permutation(len(self.blocks))
        numbers, positions = zip(*(self.blocks[index] for index in order), strict=True)
        received = []
        for row in petastorm_adapter.read_rows(*storage.filesystem(self.location), positions):
            received.append(row["block"])
            yield to_posts(row)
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
    def listed(self) -> list[Listed]:
        return [Listed(*block) for block in self.work.facts["blocks"]]

    @property
    def pools(self) -> DataFrame:
        """The pools, with their splits."""
        if "pools" in self.work.schemas:
            return self.work.frame("pools")
        return assign_splits(self.market.pools, self.design.split)

    @property
    def changed(self) -> ChangedPosts | None:
        """The posts whose published rows are to be replaced. None if all are, and only then are all pools here."""
        if "span_days" not in self.work.facts:
            return None
        return ChangedPosts(self.work.frame("reached"), self.work.facts["span_days"], dict(self.work.facts["files"]))

    def reader(self, is_wanted: Callable[[Listed], bool]) -> BlockReader:
        own = sorted((listed.block, position) for position, listed in enumerate(self.listed) if is_wanted(listed))
        return BlockReader(f"{self.work.location}/blocks", own, self.seed)

    def source(self, split: str) -> PoolSource:
        """A split's pools as they are. Those with several hires have no winner."""
        read = self.reader(lambda listed: listed.part == split)
        return lambda epoch: (posts.pools for posts in read(epoch))

    def choices(self, split: str, *, by_employer: bool) -> PoolSource:
        """A split's pools, with one for each hire."""
        read = self.reader(lambda listed: listed.part == split)
        return lambda epoch: (posts.choices(by_employer=by_employer) for posts in read(epoch))


def write_nightly_blocks(work: WorkFolder, market: Market, published: PublishedModel) -> None:
    """The blocks for a published model to score. Nothing trains on them, so Petastorm need not know them."""
    design = FeatureDesign.from_dict(published.parameters["design"])
    pools, bids = assign_splits(market.pools, design.split, published.read("pools")), None
    work.facts = {"design": design.to_dict()}
    if published.market:
        changed = find_changes(work, published.market, market, design)
        pools = pools_to_describe(pools, changed)
        work.facts |= {"span_days": changed.span_days, "files": list(changed.files.items())}
    pools = work.store(pools, "pools")  # They are stored, because publishing replaces the table that they come from.
    if published.market:
        bids = pools.agg(F.sum("size")).collect()[0][0] or 0
    work.store(pool_blocks(market, pools, design, None, bids), "blocks", **_ROW_GROUP_FOR_EACH_ROW)


def write_dataset(work: WorkFolder, market: Market, design: FeatureDesign, trial: TrialDesign | None) -> None:
    from gigsignal.hiring import petastorm_adapter

    pools = assign_splits(market.pools, design.split)
    blocks = work.store(pool_blocks(market, pools, design, trial), "blocks", **_ROW_GROUP_FOR_EACH_ROW)
    # Petastorm numbers the row groups in the order of their files' names.
    listed = sorted(blocks.select("_metadata.file_name", "_metadata.row_index", *Listed._fields).collect())
    row_groups = Counter(block.file_name for block in listed)
    petastorm_adapter.write_metadata(*storage.filesystem(f"{work.location}/blocks"), row_groups, ARRAYS)
    work.facts = {"design": design.to_dict(), "blocks": [block[2:] for block in listed]}
