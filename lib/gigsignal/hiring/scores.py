"""Scores every bid on the executors, block by block, with no shuffle."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.hiring import tallies
from gigsignal.hiring.blocks import Block
from gigsignal.hiring.dataset import StoredBlocks
from gigsignal.hiring.model.model import HiringModel
from gigsignal.hiring.model.scaling import per_bid, starts_of
from gigsignal.spark import storage

_KEYS = "post_id string, contractor_id string"
SCORES = (
    f"{_KEYS}, category string, hired boolean, split string, pool_size int, probability double, rank int, "
    "clm_probability double"
)


def score_blocks(blocks: StoredBlocks, model: HiringModel, location: str) -> dict[str, pd.DataFrame]:
    """Writes `SCORES` as Parquet files. Returns the totals of each kind of tally, by part and by the kind's keys."""

    def score(block: Block) -> Iterator[pa.RecordBatch]:
        probabilities = model.probabilities(block.pools)
        scores = _scores(block, probabilities[model.chosen], probabilities["clm"])
        storage.write_parquet(f"{location}/{block.number}.parquet", scores)
        return tallies.tally_block(block, model, probabilities)

    return _totals(blocks.map(score, tallies.SCHEMA), model.attributes)


def bid_features(blocks: StoredBlocks, attributes: Sequence[str]) -> DataFrame:
    def unpack(block: Block) -> list[pa.RecordBatch]:
        values = {name: pa.array(block.values[:, at], from_pandas=True) for at, name in enumerate(attributes)}
        # Batches that fit a CPU's cache, because Spark reads them a row at a time.
        return pa.table(_keys(block) | values).to_batches(max_chunksize=4096)

    return blocks.map(unpack, ", ".join([_KEYS, *(f"`{name}` double" for name in attributes)]))


def _totals(tallied: DataFrame, attributes: Sequence[str]) -> dict[str, pd.DataFrame]:
    names, keys = tallies.quantities(attributes), ["part", "first", "second"]
    sums = [F.sum(F.get("sums", at)).alias(str(at)) for at in range(max(map(len, names.values())))]
    totals = tallied.groupBy("kind", *keys).agg(*sums).toPandas().sort_values(keys)
    return {
        kind: totals[totals.kind == kind].iloc[:, 1 : 1 + len(keys) + len(own)].set_axis([*keys, *own], axis=1)
        for kind, own in names.items()
    }


def _keys(block: Block) -> dict[str, pa.ChunkedArray]:
    return {"post_id": block.for_each_bid("post_id"), "contractor_id": block.bids["contractor_id"]}


def _scores(block: Block, published: np.ndarray, logit: np.ndarray) -> pa.Table:
    sizes = block.pools.sizes
    first_row = per_bid(starts_of(sizes), sizes)
    rank = np.empty(len(published), np.int32)
    rank[np.lexsort((-published, first_row))] = np.arange(len(published)) - first_row + 1
    return pa.table(
        {
            **_keys(block),
            "category": block.for_each_bid("category"),
            "hired": block.bids["hired"],
            "split": block.for_each_bid("split"),
            "pool_size": per_bid(sizes, sizes),
            "probability": published,
            "rank": rank,
            "clm_probability": logit,
        }
    )
