"""Scores every bid on the executors, block by block, with no shuffle."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.hiring import tallies
from gigsignal.hiring.blocks import POST_COLUMNS, PoolBlock, as_lists, decode_rows
from gigsignal.hiring.labels import feature_types, to_features
from gigsignal.hiring.model.bidding import Posts
from gigsignal.hiring.model.scaling import per_bid, starts_of
from gigsignal.hiring.models import Models
from gigsignal.hiring.no_bids import fill_without_bids
from gigsignal.hiring.tables import BID_FEATURES, BID_SCORES, PREDICTIONS
from gigsignal.models.tables import POOLS
from gigsignal.spark.buckets import map_batches
from gigsignal.spark.sql_text import ddl, list_of

_SCORED_BID = BID_SCORES.types("contractor_id", "hired", "probability", "rank", "clm_probability", "hire_probability")
_PREDICTED = PREDICTIONS.types(*list(PREDICTIONS.columns)[3:])
_SCORED_BLOCK = {
    "pools": list_of(POST_COLUMNS | {"bids": list_of(_SCORED_BID)}),
    "fills": list_of(POOLS.types("post_id", "fill_probability")),
    "predictions": list_of(_PREDICTED),
    "tallies": list_of(tallies.COLUMNS),
}


def score_blocks(blocks: DataFrame, models: Models, judging: tallies.Judging) -> DataFrame:
    """A row for each block: its pools with their scored bids, and what it adds to the metrics."""

    def score(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for block in map(PoolBlock.from_cells, decode_rows(batches)):
            probabilities = models.choice.probabilities(block.pools)
            published = probabilities[models.choice.chosen]
            fill, hire = pa.nulls(len(block.posts), pa.float64()), pa.nulls(len(published), pa.float64())
            if models.fill:
                fill, hire = models.fill.chances(Posts(block.pools, block.bidding), published)
            bids = _scored_bids(block, published, probabilities["clm"], hire)
            tables = (
                block.posts.append_column("bids", as_lists(bids, block.pools.sizes)),
                pa.table({"post_id": block.posts["post_id"], "fill_probability": fill}),
                _predictions(block, bids, pa.array(fill), models.choice.attributes),
                pa.concat_tables(tallies.tally_block(block, models, probabilities, judging)),
            )
            yield pa.record_batch([as_lists(table) for table in tables], list(_SCORED_BLOCK))

    return map_batches(score, ddl(_SCORED_BLOCK), blocks)


def bid_scores(scored: DataFrame) -> DataFrame:
    pools = scored.select(F.inline("pools"))
    return (
        pools.select(*POST_COLUMNS, F.size("bids").alias("pool_size"), "bids")
        .select("*", F.inline("bids"))
        .drop("bids")
    )


def with_fill(pools: DataFrame, scored: DataFrame, models: Models, as_of: datetime | None) -> DataFrame:
    """Adds `fill_probability`, unless the models cannot give it."""
    if models.fill_without_bids is None:
        return pools
    fill = F.coalesce("fill_probability", fill_without_bids(models.fill_without_bids, as_of))
    return pools.join(scored.select(F.inline("fills")), "post_id", "left").withColumn("fill_probability", fill)


def bid_features(blocks: DataFrame, attributes: Sequence[str]) -> DataFrame:
    def unpack(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for cells in decode_rows(batches):
            posts = cells["posts"].take(per_bid(np.arange(len(cells["posts"])), cells["sizes"]))
            keys = {"post_id": posts["post_id"], "contractor_id": cells["bids"]["contractor_id"]}
            times = {"posted_at": posts["posted_at"], "bid_at": cells["bids"]["bid_at"]}
            # Small batches stay in the CPU's cache while Spark reads them row by row.
            yield from pa.table(keys | times | to_features(attributes, cells["values"])).to_batches(max_chunksize=4096)

    columns = BID_FEATURES.types("post_id", "contractor_id", "posted_at", "bid_at") | feature_types(attributes)
    return map_batches(unpack, ddl(columns), blocks.select("sizes", "values", "posts", "bids"))


def tally_totals(rows: DataFrame, attributes: Sequence[str]) -> dict[str, pd.DataFrame]:
    """The totals of each kind of tally, by part and by the kind's two keys."""
    names, keys = tallies.quantities(attributes), ["part", "first", "second"]
    sums = [F.sum(F.get("sums", at)).alias(str(at)) for at in range(max(map(len, names.values())))]
    totals = rows.groupBy("kind", *keys).agg(*sums).toPandas().sort_values(keys)
    return {
        kind: totals[totals.kind == kind].iloc[:, 1 : 1 + len(keys) + len(own)].set_axis([*keys, *own], axis=1)
        for kind, own in names.items()
    }


def _predictions(block: PoolBlock, scored: pa.Table, fill: pa.Array, attributes: Sequence[str]) -> pa.Table:
    """The open pools' bids, with the attributes that the baselines pick by."""
    pool = per_bid(np.arange(len(block.posts)), block.pools.sizes)
    rows = np.flatnonzero(~np.isnan(block.bidding.days_open)[pool])
    columns = {name: scored[name].take(rows) for name in scored.column_names}
    columns |= {"post_id": block.posts["post_id"].take(pool[rows]), "fill_probability": fill.take(pool[rows])}
    features, unused = to_features(attributes, block.values[rows]), pa.nulls(len(rows), pa.float64())
    columns |= {name: features.get(name, unused) for name in tallies.RULE_ATTRIBUTES}
    return pa.table({name: columns[name] for name in _PREDICTED})


def _scored_bids(block: PoolBlock, published: np.ndarray, logit: np.ndarray, hire: np.ndarray | pa.Array) -> pa.Table:
    sizes = block.pools.sizes
    first_row = per_bid(starts_of(sizes), sizes)
    rank = np.empty(len(published), np.int32)
    rank[np.lexsort((-published, first_row))] = np.arange(len(published)) - first_row + 1
    return pa.table([block.bids["contractor_id"], block.bids["hired"], published, rank, logit, hire], list(_SCORED_BID))
