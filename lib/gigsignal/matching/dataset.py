"""The training set: past posts' candidates, as pools in a Petastorm dataset of the hiring model's kind."""

from collections.abc import Iterator
from dataclasses import asdict, fields

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.hiring import blocks
from gigsignal.hiring.dataset import Listed
from gigsignal.hiring.model.bidding import Bidding
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import per_bid, per_pool, starts_of
from gigsignal.inputs.market import Market
from gigsignal.matching.attributes import candidate_attributes, categories
from gigsignal.matching.candidates import Candidates, find_candidates
from gigsignal.matching.cuts import CutPlan, plan_cuts
from gigsignal.matching.retrieval import Retrieval, at, opened_since
from gigsignal.models.splits import FORWARD, hour_of, uniform
from gigsignal.settings.root import Settings
from gigsignal.spark import storage
from gigsignal.spark.sql_text import ddl
from gigsignal.spark.work import WorkFolder

_PARTS = ("train", "validation", FORWARD)
_VALIDATION_SHARE = 0.15
_COLUMNS = {name: kind for name, kind in blocks.COLUMNS.items() if name in Listed._fields or name in blocks.ARRAYS}


def write_candidates(work: WorkFolder, market: Market, settings: Settings) -> None:
    """Fills a folder that `hiring.dataset.Dataset` reads. Its facts hold the model's `memory`."""
    from gigsignal.hiring import petastorm_adapter

    has_hired = (F.col("hires") > 0) & ~F.col("is_open") & F.col("decided_at").isNotNull()
    hours = market.pools.where("opened_at IS NOT NULL").groupBy(hour_of("opened_at").alias("hour"))
    hours = hours.agg(F.sum("size").alias("bids"), F.count_if(has_hired).alias("hired")).toPandas()
    plan = plan_cuts(hours, settings.matching.history_bids)
    work.facts = {"memory": asdict(plan.memory), "blocks": []}
    if not plan.cuts:
        return

    posts = _past_posts(market.pools.where(has_hired), plan, settings.seed)
    hires = opened_since(market, at(plan.cuts[0])).where("hired")
    packed = Retrieval(market, plan.memory, plan.cuts).map_posts(_pack, ddl(_COLUMNS), posts, hires, plan.posts)
    stored = work.store(packed, "blocks", maxRecordsPerFile="1")
    # Petastorm numbers the row groups in the order of their files' names.
    listed = sorted(stored.select("_metadata.file_name", *Listed._fields).collect())
    row_groups = {block.file_name: 1 for block in listed}
    petastorm_adapter.write_metadata(*storage.filesystem(f"{work.location}/blocks"), row_groups, blocks.ARRAYS)
    work.facts["blocks"] = [block[1:] for block in listed]


def _past_posts(pools: DataFrame, plan: CutPlan, seed: int) -> DataFrame:
    """A sample of posts, each with the latest cut before it opened, and its `part`."""
    cuts, opened_at = ", ".join(f"{cut}L" for cut in plan.cuts), F.col("opened_at")
    trial_start, lot = at(plan.cuts[plan.trial_from]), uniform("post_id", seed, "matching")
    teaches = F.when(lot < _VALIDATION_SHARE * plan.sampled_share, "validation").otherwise("train")
    part = F.when(opened_at >= trial_start, FORWARD).when(F.col("decided_at") < trial_start, teaches)
    sample = pools.where((opened_at >= at(plan.cuts[0])) & (lot < plan.sampled_share) & part.isNotNull())
    return sample.select(
        *("post_id", "category_key", "skills", "employer_id"),
        F.expr(f"size(filter(array({cuts}), cut -> cut <= unix_micros(opened_at))) - 1").alias("cut"),
        part.alias("part"),
        (lot / plan.sampled_share).alias("lot"),
        F.xxhash64("post_id").alias("number"),
    )


def _pack(posts: pa.Table, places: pa.Table) -> Iterator[pa.Table]:
    for part in _PARTS:
        own = posts.filter(posts["part"].to_numpy() == part)
        for found in find_candidates(own, places, beside_named=False) if len(own) else ():
            yield _block(found, part).to_row().select(list(_COLUMNS))


def _block(found: Candidates, part: str) -> blocks.PoolBlock:
    """A post whose hire was not found teaches nothing, so it keeps one candidate, and is only counted."""
    hires = per_pool(np.add, found.is_named.astype(int), found.sizes)
    position = np.arange(len(found.ids)) - per_bid(starts_of(found.sizes), found.sizes)
    winner = np.where(hires == 1, per_pool(np.add, position * found.is_named, found.sizes), -1)
    sizes = np.where(hires > 0, found.sizes, 1)
    kept = position < per_bid(sizes, found.sizes)
    values, hired = candidate_attributes(found)[kept], found.is_named[kept]
    # These pools have no bidding over time, so all its other fields are 0.
    bidding = dict.fromkeys((field.name for field in fields(Bidding)), np.zeros(len(sizes)))
    bidding |= dict.fromkeys(("bid_day", "trial_country_match"), np.zeros(len(hired)))
    bidding |= {"hired": hired, "lot": found.posts["lot"].to_numpy()}
    return blocks.PoolBlock(
        part=part,
        number=found.posts["number"][0].as_py() % 2**63,
        bucket=found.posts["bucket"][0].as_py(),
        pools=Pools.of(sizes, values, winner, categories(found)),
        bidding=Bidding(**bidding),
        values=values,
        posts=found.posts.select(["post_id"]),
        bids=pa.table({"hired": hired}),
    )
