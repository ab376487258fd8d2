"""Scores every bid on the executors, block by block, with no shuffle."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.arrow_cells import table_from_bytes, table_to_bytes
from gigsignal.hiring import tallies
from gigsignal.hiring.blocks import Block, each_row
from gigsignal.hiring.model.model import HiringModel
from gigsignal.hiring.model.scaling import per_bid, starts_of

_KEYS = "post_id string, contractor_id string"
_SCORES = (
    f"{_KEYS}, category string, hired boolean, split string, pool_size int, probability double, rank int, "
    "clm_probability double"
)
_TALLY = pa.struct(
    [*[(key, pa.string()) for key in ("kind", "part", "first", "second")], ("sums", pa.list_(pa.float64()))]
)


def score_blocks(blocks: DataFrame, model: HiringModel) -> DataFrame:
    """A row for each block, with its bids' scores and its tallies."""

    def score(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for block in map(Block.from_row, each_row(batches)):
            probabilities = model.probabilities(block.pools)
            scores = table_to_bytes(_scores(block, probabilities[model.chosen], probabilities["clm"]))
            sums = pa.array([list(tallies.tally_block(block, model, probabilities))], pa.list_(_TALLY))
            yield pa.record_batch({"scores": [scores], "tallies": sums})

    return blocks.mapInArrow(score, f"scores binary, tallies {tallies.TYPE}")


def bid_scores(scored: DataFrame) -> DataFrame:
    def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for row in each_row(batches):
            yield from table_from_bytes(row["scores"]).to_batches()

    return scored.select("scores").mapInArrow(unpack, _SCORES)


def bid_features(blocks: DataFrame, attributes: Sequence[str]) -> DataFrame:
    def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for block in map(Block.from_row, each_row(batches)):
            values = {name: pa.array(block.values[:, at], from_pandas=True) for at, name in enumerate(attributes)}
            yield from pa.table(_keys(block) | values).to_batches()

    return blocks.mapInArrow(unpack, ", ".join([_KEYS, *(f"`{name}` double" for name in attributes)]))


def add_tallies(scored: DataFrame, attributes: Sequence[str]) -> dict[str, pd.DataFrame]:
    """The totals of each kind of tally, by part and by the kind's two keys."""
    names, keys = tallies.quantities(attributes), ["part", "first", "second"]
    sums = [F.sum(F.get("sums", at)).alias(str(at)) for at in range(max(map(len, names.values())))]
    totals = scored.select(F.inline("tallies")).groupBy("kind", *keys).agg(*sums).toPandas().sort_values(keys)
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
