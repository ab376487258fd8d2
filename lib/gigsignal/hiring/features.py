"""Every bid's attributes, in two shuffles: by contractor for the histories, then by post into blocks of pools."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.hiring import blocks
from gigsignal.hiring.availability import unmet_needs, wanted_attributes
from gigsignal.hiring.country import FOLDS, NO_FOLD, PAIR, CountryMatch
from gigsignal.hiring.design import FeatureDesign
from gigsignal.hiring.packing import FROM_POOL, pack_pools
from gigsignal.history.as_of import Bidders
from gigsignal.history.bidders import map_bidders
from gigsignal.history.earnings import in_typical_amounts, typical_amounts
from gigsignal.inputs.funnel import MIXED_CURRENCIES, TRAINS
from gigsignal.inputs.market import Market
from gigsignal.inputs.periods import BUCKETS_PER_PERIOD, bucket_of_post
from gigsignal.inputs.tables import PERIOD
from gigsignal.models.splits import Split, uniform
from gigsignal.settings.attributes import ATTRIBUTES
from gigsignal.settings.input_tables import BIDS
from gigsignal.settings.root import Settings
from gigsignal.spark.buckets import map_bucket_pairs
from gigsignal.spark.sql_text import ddl


def design_features(market: Market, settings: Settings) -> FeatureDesign:
    """Chooses the attributes and the split, and counts the countries of the training pools' hires."""
    attributes = [name for name in wanted_attributes(settings) if not unmet_needs(market, name)]
    trainable = market.pools.where(F.col("status") == TRAINS)
    split = Split.plan(trainable, "opened_at", settings.hiring.split_by, settings.hiring.split, settings.seed)
    typical = typical_amounts(market) if "earning_score" in attributes else None
    if "country_match" not in attributes:
        return FeatureDesign(attributes, split, [], typical)

    def countries(bidders: Bidders) -> pa.Table:
        return pa.table({"post_id": bidders.bids["post_id"], "country": bidders.of_profile("country")})

    no_history = replace(market, contracts=market.contracts.limit(0))
    winners = map_bidders(countries, "post_id string, country string", no_history, market.hires, market.rows["posts"])
    training = assign_splits(market.pools, split).where(F.col("split") == "train")
    hires = (
        training.select("post_id", F.coalesce("category_key", F.lit("")).alias("category"), "employer_country", "fold")
        .join(winners, "post_id")
        .dropna()
        .groupBy(*PAIR, "fold")
        .count()
    )
    return FeatureDesign(attributes, split, sorted(map(tuple, hires.collect())), typical)


def assign_splits(pools: DataFrame, split: Split, published: DataFrame | None = None) -> DataFrame:
    """Adds `split`, `fold` and `is_new`. Under a published model, pools keep the split that its training gave them."""
    label = split.label("post_id", "opened_at")
    fold = F.when(label == "train", F.floor(uniform("post_id", split.seed, "fold") * FOLDS)).otherwise(NO_FOLD)
    pools = pools.withColumn("fold", fold.cast("int"))
    if published is None:
        return pools.withColumns({"split": F.when(F.col("status") == TRAINS, label), "is_new": F.lit(False)})
    return pools.join(published.select("post_id", "split", "is_new"), "post_id", "left").fillna({"is_new": True})


def pool_blocks(market: Market, pools: DataFrame, design: FeatureDesign) -> DataFrame:
    """Rows of `blocks.COLUMNS`, with raw and pool-scaled attributes. `pools` is from `assign_splits`."""
    of_bidder = [name for name in design.attributes if name not in FROM_POOL]
    if "price_budget" in design.attributes and "price" not in of_bidder:
        of_bidder.append("price")
    if design.typical_amounts is not None:
        market = in_typical_amounts(market, design.typical_amounts)
    # Hashes decide where a post stands in its block and a bid in its pool, so the input's row order never does.
    post_order = F.xxhash64("post_id")
    bids = _bid_attributes(market, of_bidder).withColumn("_order", post_order.bitwiseXOR(F.xxhash64("contractor_id")))
    trains = F.col("status") == TRAINS
    posts = pools.where("size > 0").select(
        F.coalesce("split", F.when(trains | F.col("is_new"), blocks.NEW).otherwise(blocks.UNUSED)).alias("part"),
        trains.alias("trains"),
        (F.col("price_type") == "hourly").alias("hourly"),
        (F.col("status") == MIXED_CURRENCIES).alias("mixed_currencies"),
        post_order.alias("_order"),
        *blocks.POST_COLUMNS,
        *("category_key", "fold", "employer_country", "budget", "budget_min", PERIOD),
    )
    attributes, country = design.attributes, CountryMatch(design.country_hires)

    def pack(posts: pa.Table, bids: pa.Table) -> pa.Table:
        return pa.concat_tables(block.to_row() for block in pack_pools(posts, bids, attributes, country))

    count = market.periods * BUCKETS_PER_PERIOD
    return map_bucket_pairs(pack, ddl(blocks.COLUMNS), (posts, bids), bucket_of_post(), count)


def _bid_attributes(market: Market, names: Sequence[str]) -> DataFrame:
    """A row for each bid, with these attributes. Underscores keep the other columns apart from extra features."""
    kept = {"post_id": "string", "contractor_id": "string", "hired": "boolean", PERIOD: "int"}
    given = [name for name in names if name in BIDS.columns or name not in ATTRIBUTES]
    knows_completion = market.has("contracts.completed")

    def describe(bidders: Bidders) -> pa.Table:
        bids, known = bidders.bids, bidders.attributes()
        return pa.table(
            {
                **{name: bids[name] for name in kept},
                "_completed": bidders.of_own_contract("completed").fill_null(not knows_completion),
                "_country": bidders.of_profile("country"),
                **{name: bids[name].cast(pa.float64()) if name in given else known[name] for name in names},
            }
        )

    schema = ddl(kept | {"_completed": "boolean", "_country": "string"} | dict.fromkeys(names, "double"))
    return map_bidders(describe, schema, market, market.bids, market.rows["bids"], "hired", PERIOD, *given)
