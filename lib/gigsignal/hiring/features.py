"""Every bid's attributes, in two shuffles: by contractor for the histories, then by post into blocks of pools."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.hiring import blocks
from gigsignal.hiring.availability import unmet_needs, wanted_attributes
from gigsignal.hiring.country import FOLDS, NO_FOLD, PAIR, CountryMatch
from gigsignal.hiring.dataset import WRITTEN, finish_dataset, write_block
from gigsignal.hiring.design import FeatureDesign
from gigsignal.hiring.packing import pack_pools
from gigsignal.history.as_of import Bidders, profiles_in_force
from gigsignal.history.columns import codes, numbers
from gigsignal.inputs.funnel import TRAINS
from gigsignal.inputs.market import Market
from gigsignal.inputs.settle import POST_HASH
from gigsignal.models.splits import Split, uniform
from gigsignal.settings.attributes import BY_COUNTRY
from gigsignal.settings.input_tables import SKILL_SEPARATOR, SUB_RATINGS
from gigsignal.settings.root import Settings
from gigsignal.spark.buckets import HASH, PIECES, Buckets, keyed

_OF_POST = ["contractor_id", "post_id", "post_category", "post_skills", "post_employer_id"]
_FROM_POOL = (*BY_COUNTRY, "price_budget")


def design_features(market: Market, settings: Settings) -> FeatureDesign:
    """Chooses the attributes and the split, and counts the countries of the training pools' hires."""
    attributes = [name for name in wanted_attributes(settings) if not unmet_needs(market, name)]
    trainable = market.pools.where(F.col("status") == TRAINS)
    split = Split.plan(trainable, "opened_at", settings.hiring.split_by, settings.hiring.split, settings.seed)
    if "country_match" not in attributes:
        return FeatureDesign(attributes, split, [])
    training = assign_splits(market.pools, split).where(F.col("split") == "train")
    bids = market.hires.select("contractor_id", "post_id", F.coalesce("bid_at", "post_posted_at").alias("time"))
    profiles = _profiles(market).select(HASH, "contractor_id", "time", "country")
    winners = Buckets.for_rows(market.rows["posts"]).map(
        _countries, "post_id string, country string", bids=keyed(bids, "contractor_id"), profiles=profiles
    )
    hires = (
        training.select("post_id", F.coalesce("category_key", F.lit("")).alias("category"), "employer_country", "fold")
        .join(winners, "post_id")
        .dropna()
        .groupBy(*PAIR, "fold")
        .count()
    )
    return FeatureDesign(attributes, split, sorted(map(tuple, hires.collect())))


def assign_splits(pools: DataFrame, split: Split, published: DataFrame | None = None) -> DataFrame:
    """Adds `split`, `fold` and `is_new`. Under a published model, pools keep the split that its training gave them."""
    label = split.label("post_id", "opened_at")
    fold = F.when(label == "train", F.floor(uniform("post_id", split.seed, "fold") * FOLDS)).otherwise(NO_FOLD)
    pools = pools.withColumn("fold", fold.cast("int"))
    if published is None:
        return pools.withColumns({"split": F.when(F.col("status") == TRAINS, label), "is_new": F.lit(False)})
    return pools.join(published.select("post_id", "split", "is_new"), "post_id", "left").fillna({"is_new": True})


def write_blocks(
    market: Market, pools: DataFrame, design: FeatureDesign, location: str, scratch: str
) -> dict[str, list[int]]:
    """Stores raw and pool-scaled attributes, and returns the blocks by part. `pools` is from `assign_splits`."""
    buckets = Buckets.for_rows(market.rows["bids"], scratch)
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
    attributes, country = design.attributes, CountryMatch(design.country_hires)

    def pack(posts: pa.Table, bids: pa.Table) -> Iterator[pa.RecordBatch]:
        for block in pack_pools(posts, bids, of_bidder, attributes, country):
            yield write_block(location, block)

    bids = _described_bids(market, buckets, of_bidder)
    return finish_dataset(location, buckets.map(pack, WRITTEN, bids, posts=keyed(posts, "post_id")))


def _described_bids(market: Market, by_post: Buckets, names: Sequence[str]) -> DataFrame:
    """Each bid with its bidder's country and these attributes, in pieces by post."""
    outcome = ["rated_at", "rating", "completed", "on_time", "on_budget", "amount", *SUB_RATINGS]
    contracts = market.contracts.select(*_OF_POST, F.col("ended_at").alias("time"), *outcome)
    knows_completion = market.has("contracts.completed")

    def describe(contracts: pa.Table, profiles: pa.Table, bids: pa.Table | None = None) -> Iterator[pa.RecordBatch]:
        if bids is not None:
            timed = bids.select(_OF_POST).append_column("time", pc.coalesce(bids["bid_at"], bids["post_posted_at"]))
            yield by_post.cut("bids", _describe(bids, Bidders(timed, contracts, profiles), names, knows_completion))

    others = {"contracts": keyed(contracts, "contractor_id"), "profiles": _profiles(market)}
    return Buckets(market.bid_buckets, by_post.folder).map(describe, PIECES, market.bid_pieces, **others)


def _describe(bids: pa.Table, bidders: Bidders, names: Sequence[str], knows_completion: bool) -> pa.Table:
    known = bidders.attributes()
    columns = [known[name] if name in known else numbers(bids[name]) for name in names]
    # One string of doubles for each bid, so that reordering bids costs one copy each.
    values = np.ascontiguousarray(np.reshape(columns, (len(names), len(bids))).T)
    return pa.table(
        {
            **{name: bids[name] for name in ("post_id", "contractor_id", "hired")},
            HASH: bids[POST_HASH],
            # Hashes, and so never the input's row order, decide where a bid stands in its pool.
            "place": pc.bit_wise_xor(bids[HASH], bids[POST_HASH]),
            "completed": bidders.of_own_contract("completed").fill_null(not knows_completion),
            "country": bidders.of_profile("country"),
            "values": pa.Array.from_buffers(pa.binary(values[0].nbytes), len(bids), [None, pa.py_buffer(values)]),
        }
    )


def _countries(bids: pa.Table, profiles: pa.Table) -> list[pa.RecordBatch]:
    people = codes(bids["contractor_id"], profiles["contractor_id"])
    country = profiles["country"].take(profiles_in_force(bids, profiles, *people))
    return pa.table({"post_id": bids["post_id"], "country": country}).to_batches()


def _profiles(market: Market) -> DataFrame:
    return keyed(market.contractors, "contractor_id").select(
        F.array_join("skills", SKILL_SEPARATOR).alias("skills"),
        F.col("valid_from").alias("time"),
        *(HASH, "contractor_id", "country", "membership", "verification"),
    )
