"""Every bid's attributes, in two shuffles: by contractor for the histories, then by post into blocks of pools."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.config import Settings
from gigsignal.hiring import blocks
from gigsignal.hiring.attributes import ATTRIBUTES, BY_COUNTRY
from gigsignal.hiring.country import FOLDS, NO_FOLD, PAIR, CountryMatch
from gigsignal.hiring.design import Design
from gigsignal.hiring.packing import pack_pools
from gigsignal.history.as_of import Bidders
from gigsignal.history.columns import numbers
from gigsignal.inputs.funnel import TRAINS
from gigsignal.inputs.market import Market
from gigsignal.inputs.schema import SKILL_SEPARATOR, SUB_RATINGS
from gigsignal.parallel import map_buckets, stack, unstack
from gigsignal.splits import Split, uniform

_FROM_BID = ("period_days", "price", "invited")
_FROM_POOL = (*BY_COUNTRY, "price_budget")
_DESCRIBED = "post_id string, contractor_id string, hired boolean, completed boolean, country string, values binary"


def unmet_needs(market: Market, attribute: str) -> list[str]:
    """The input columns that an attribute needs and that hold no value."""
    if attribute not in ATTRIBUTES:
        return [] if market.has(f"bids.{attribute}") else [f"bids.{attribute}"]
    unmet = [column for column in ATTRIBUTES[attribute].needs if not market.has(column)]
    if ATTRIBUTES[attribute].from_history and not (market.has("bids.bid_at") or market.has("posts.posted_at")):
        unmet.append("bids.bid_at")
    return unmet


def wanted_attributes(settings: Settings) -> list[str]:
    excluded = settings.hiring.exclude_features
    excluded += BY_COUNTRY if "country_match" in excluded else ()
    return [name for name in (*ATTRIBUTES, *settings.hiring.extra_features) if name not in excluded]


def design_features(market: Market, settings: Settings) -> Design:
    """Chooses the attributes and the split, and counts the countries of the training pools' hires."""
    attributes = [name for name in wanted_attributes(settings) if not unmet_needs(market, name)]
    trainable = market.pools.where(F.col("status") == TRAINS)
    split = Split.plan(trainable, "opened_at", settings.hiring.split_by, settings.hiring.split, settings.seed)
    if "country_match" not in attributes:
        return Design(attributes, split, CountryMatch([]))
    training = assign_splits(market.pools, split).where(F.col("split") == "train")
    winners = _describe_bids(market, market.bids.where("hired"), market.rows["posts"], [], market.contracts.limit(0))
    hires = (
        training.select("post_id", F.coalesce("category_key", F.lit("")).alias("category"), "employer_country", "fold")
        .join(winners.select("post_id", "country"), "post_id")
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
    rows = market.rows["bids"]
    of_bidder = [name for name in design.attributes if name not in _FROM_POOL]
    if "price_budget" in design.attributes and "price" not in of_bidder:
        of_bidder.append("price")
    bids = _describe_bids(market, market.bids, rows, of_bidder, market.contracts)
    trains = F.col("status") == TRAINS
    about_pool = F.struct(
        F.coalesce("split", F.when(trains | F.col("is_new"), blocks.NEW).otherwise(blocks.UNUSED)).alias("part"),
        trains.alias("trains"),
        (F.col("price_type") == "hourly").alias("hourly"),
        *("category", "category_key", "split", "fold", "employer_country", "budget", "budget_min"),
    )
    together = stack(
        # Hashes, and so never the input's row order, decide where a pool and a bid stand.
        bids.withColumn("place", F.xxhash64("post_id", "contractor_id")),
        pools.where("size > 0").select("post_id", F.xxhash64("post_id").alias("place"), about_pool.alias("pool")),
    )
    pack = partial(pack_pools, carried=of_bidder, attributes=design.attributes, country=design.country)
    return map_buckets(together, "post_id", rows, pack, blocks.SCHEMA)


def _describe_bids(market: Market, bids: DataFrame, rows: int, names: Sequence[str], contracts: DataFrame) -> DataFrame:
    """Each bid with its bidder's country, and these attributes as one string of doubles, which shuffles cheaply."""
    of_post = [F.col(f"post_{name}").alias(name) for name in ("category", "skills", "employer_id")]
    own = [name for name in names if name in _FROM_BID or name not in ATTRIBUTES]
    outcome = ["rated_at", "rating", "completed", "on_time", "on_budget", "amount", *SUB_RATINGS]
    events = stack(
        bids.select(
            "contractor_id",
            "post_id",
            *of_post,
            F.coalesce("bid_at", "post_posted_at").alias("time"),
            F.struct("hired", *[F.col(name).alias(f"own_{name}") for name in own]).alias("bid"),
        ),
        contracts.select(
            "contractor_id", "post_id", *of_post, F.col("ended_at").alias("time"), F.struct(*outcome).alias("contract")
        ),
        market.contractors.select(
            "contractor_id",
            F.array_join("skills", SKILL_SEPARATOR).alias("skills"),
            F.col("valid_from").alias("time"),
            F.struct("country", "membership", "verification").alias("profile"),
        ),
    )
    describe = partial(_describe_bucket, names=names, knows_completion=market.has("contracts.completed"))
    return map_buckets(events, "contractor_id", rows, describe, _DESCRIBED)


def _describe_bucket(events: pa.Table, names: Sequence[str], knows_completion: bool) -> Iterator[pa.RecordBatch]:
    bidders = Bidders(*unstack(events, "bid", "contract", "profile"))
    bids = bidders.bids
    known = bidders.attributes() if names else {}
    values = np.empty((len(bids), len(names)))
    for position, name in enumerate(names):
        values[:, position] = known[name] if name in known else numbers(bids[f"own_{name}"])
    offsets = np.arange(len(bids) + 1, dtype=np.int32) * values.itemsize * len(names)
    described = {
        **{name: bids[name] for name in ("post_id", "contractor_id", "hired")},
        "completed": bidders.of_own_contract("completed").fill_null(not knows_completion),
        "country": bidders.of_profile("country"),
        "values": pa.Array.from_buffers(pa.binary(), len(bids), [None, pa.py_buffer(offsets), pa.py_buffer(values)]),
    }
    yield from pa.table(described).to_batches()
