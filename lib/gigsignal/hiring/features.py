"""Every bid's attributes, in two shuffles: by contractor for the histories, then by post into blocks of pools."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.buckets import PIECES, Buckets
from gigsignal.config import Settings
from gigsignal.hiring import blocks
from gigsignal.hiring.attributes import ATTRIBUTES, BY_COUNTRY
from gigsignal.hiring.availability import unmet_needs, wanted_attributes
from gigsignal.hiring.country import FOLDS, NO_FOLD, PAIR, CountryMatch
from gigsignal.hiring.design import Design
from gigsignal.hiring.packing import pack_pools
from gigsignal.history.as_of import Bidders, profiles_in_force
from gigsignal.history.columns import numbers
from gigsignal.inputs.funnel import TRAINS
from gigsignal.inputs.market import Market
from gigsignal.inputs.schema import SKILL_SEPARATOR, SUB_RATINGS
from gigsignal.splits import Split, uniform

_FROM_BID = ("period_days", "price", "invited")
_FROM_POOL = (*BY_COUNTRY, "price_budget")


def design_features(market: Market, settings: Settings) -> Design:
    """Chooses the attributes and the split, and counts the countries of the training pools' hires."""
    attributes = [name for name in wanted_attributes(settings) if not unmet_needs(market, name)]
    trainable = market.pools.where(F.col("status") == TRAINS)
    split = Split.plan(trainable, "opened_at", settings.hiring.split_by, settings.hiring.split, settings.seed)
    if "country_match" not in attributes:
        return Design(attributes, split, CountryMatch([]))
    training = assign_splits(market.pools, split).where(F.col("split") == "train")
    buckets, hired = Buckets.for_rows(market.rows["posts"]), market.bids.where("hired")
    bids = hired.select("contractor_id", "post_id", _bid_time())
    winners = buckets.map(
        _countries, "post_id string, country string", "contractor_id", bids=bids, profiles=_profiles(market)
    )
    hires = (
        training.select("post_id", F.coalesce("category_key", F.lit("")).alias("category"), "employer_country", "fold")
        .join(winners, "post_id")
        .dropna()
        .groupBy(*PAIR, "fold")
        .count()
    )
    return Design(attributes, split, CountryMatch(sorted(map(tuple, hires.collect()))))


def assign_splits(pools: DataFrame, split: Split, published: DataFrame | None = None) -> DataFrame:
    """Adds `split`, `fold` and `is_new`. Under a published model, pools keep the split that its training gave them."""
    label = split.label("post_id", "opened_at")
    fold = F.when(label == "train", F.floor(uniform("post_id", split.seed, "fold") * FOLDS)).otherwise(NO_FOLD)
    pools = pools.withColumn("fold", fold.cast("int"))
    if published is None:
        return pools.withColumns({"split": F.when(F.col("status") == TRAINS, label), "is_new": F.lit(False)})
    return pools.join(published.select("post_id", "split", "is_new"), "post_id", "left").fillna({"is_new": True})


def feature_blocks(market: Market, pools: DataFrame, design: Design) -> DataFrame:
    """One row for each block of whole pools, with raw and pool-scaled attributes. `pools` is from `assign_splits`."""
    buckets = Buckets.for_rows(market.rows["bids"])
    of_bidder = [name for name in design.attributes if name not in _FROM_POOL]
    if "price_budget" in design.attributes and "price" not in of_bidder:
        of_bidder.append("price")
    trains = F.col("status") == TRAINS
    posts = pools.where("size > 0").select(
        F.coalesce("split", F.when(trains | F.col("is_new"), blocks.NEW).otherwise(blocks.UNUSED)).alias("part"),
        trains.alias("trains"),
        (F.col("price_type") == "hourly").alias("hourly"),
        *("post_id", "category", "category_key", "split", "fold", "employer_country", "budget", "budget_min"),
    )
    pack = partial(pack_pools, carried=of_bidder, attributes=design.attributes, country=design.country)
    return buckets.map(pack, blocks.SCHEMA, "post_id", _described_bids(market, buckets, of_bidder), posts=posts)


def _described_bids(market: Market, buckets: Buckets, names: Sequence[str]) -> DataFrame:
    """Each bid with its bidder's country and these attributes, in pieces by post."""
    of_post = [F.col(f"post_{name}").alias(name) for name in ("category", "skills", "employer_id")]
    own = [F.col(name).alias(f"own_{name}") for name in names if name in _FROM_BID or name not in ATTRIBUTES]
    outcome = ["rated_at", "rating", "completed", "on_time", "on_budget", "amount", *SUB_RATINGS]
    keys, knows_completion = ("contractor_id", "post_id"), market.has("contracts.completed")
    bids = market.bids.select(*keys, *of_post, _bid_time(), "hired", *own, F.xxhash64("post_id").alias("post_hash"))
    contracts = market.contracts.select(*keys, *of_post, F.col("ended_at").alias("time"), *outcome)

    def describe(**tables: pa.Table) -> Iterator[pa.RecordBatch]:
        if len(tables["bids"]):
            yield buckets.cut("bids", _describe(Bidders(**tables), names, knows_completion))

    return buckets.map(describe, PIECES, "contractor_id", bids=bids, contracts=contracts, profiles=_profiles(market))


def _describe(bidders: Bidders, names: Sequence[str], knows_completion: bool) -> pa.Table:
    bids, known = bidders.bids, bidders.attributes()
    columns = [known[name] if name in known else numbers(bids[f"own_{name}"]) for name in names]
    # One string of doubles for each bid, so that reordering bids costs one copy each.
    values = np.ascontiguousarray(np.reshape(columns, (len(names), len(bids))).T)
    return pa.table(
        {
            **{name: bids[name] for name in ("post_id", "contractor_id", "hired")},
            "hash": bids["post_hash"],
            # Hashes, and so never the input's row order, decide where a bid stands in its pool.
            "place": pc.bit_wise_xor(bids["hash"], bids["post_hash"]),
            "completed": bidders.of_own_contract("completed").fill_null(not knows_completion),
            "country": bidders.of_profile("country"),
            "values": pa.Array.from_buffers(pa.binary(values[0].nbytes), len(bids), [None, pa.py_buffer(values)]),
        }
    )


def _countries(bids: pa.Table, profiles: pa.Table) -> list[pa.RecordBatch]:
    country = profiles["country"].take(profiles_in_force(bids, profiles))
    return pa.table({"post_id": bids["post_id"], "country": country}).to_batches()


def _bid_time() -> Column:
    return F.coalesce("bid_at", "post_posted_at").alias("time")


def _profiles(market: Market) -> DataFrame:
    return market.contractors.select(
        F.array_join("skills", SKILL_SEPARATOR).alias("skills"),
        F.col("valid_from").alias("time"),
        *("contractor_id", "country", "membership", "verification"),
    )
