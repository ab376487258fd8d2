"""Every bid's attributes, in two shuffles: by contractor for the histories, then by post into blocks of pools."""

from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.hiring import blocks
from gigsignal.hiring.design import FeatureDesign, TrialDesign
from gigsignal.hiring.model.bidding import Use
from gigsignal.hiring.packing import FROM_POOL, pack_pools
from gigsignal.hiring.splits import has_winner, shows_fill
from gigsignal.history.as_of import Bidders
from gigsignal.history.bidders import map_bidders
from gigsignal.history.earnings import in_typical_amounts
from gigsignal.history.employers import with_employer_records
from gigsignal.inputs.funnel import MIXED_CURRENCIES
from gigsignal.inputs.market import Market
from gigsignal.inputs.periods import BUCKETS_PER_PERIOD, bucket_of_post
from gigsignal.inputs.tables import PERIOD
from gigsignal.models.splits import uniform
from gigsignal.numerics.time_units import DAY
from gigsignal.settings.attributes import ATTRIBUTES
from gigsignal.settings.input_tables import BIDS
from gigsignal.settings.own_columns import OwnColumn
from gigsignal.spark.buckets import bucket_count, hash_bucket, map_bucket_pairs
from gigsignal.spark.sql_text import ddl


def pool_blocks(
    market: Market,
    pools: DataFrame,
    design: FeatureDesign,
    trial: TrialDesign | None = None,
    bids_in_part: int | None = None,
) -> DataFrame:
    """Rows of `blocks.COLUMNS`, with raw and pool-scaled attributes. `pools` is from `assign_splits`.

    If those are only a part of the market's, `bids_in_part` says how many bids they have.
    """
    part = None if bids_in_part is None else pools
    columns = list(dict.fromkeys(OwnColumn.behind(name) for name in design.attributes if name not in FROM_POOL))
    if "price_budget" in design.attributes and "price" not in design.attributes:
        columns.append(OwnColumn.behind("price"))
    if design.typical_amounts is not None:
        market = in_typical_amounts(market, design.typical_amounts)
    # Hashes decide where a post stands in its block and a bid in its pool, so the input's row order never does.
    post_order = F.xxhash64("post_id")
    bids = _bid_attributes(market, [column for column in columns if column.table != "posts"], part)
    bids = bids.withColumn("_order", post_order.bitwiseXOR(F.xxhash64("contractor_id")))
    pools = pools.where("size > 0")
    if of_post := {column.feature: column.name for column in columns if column.table == "posts"}:
        own = market.posts.select("post_id", *(F.col(name).alias(feature) for feature, name in of_post.items()))
        pools = pools.join(own, "post_id")
    unseen = F.when(has_winner() & ~F.col("was_decided"), blocks.LATEST).when(
        has_winner() | F.col("is_new"), blocks.NEW
    )
    posts = _with_two_moments(market, pools, design, is_part=part is not None).select(
        F.coalesce("split", unseen, F.lit(blocks.UNUSED)).alias("part"),
        has_winner().alias("has_winner"),
        (F.col("price_type") == "hourly").alias("hourly"),
        (F.col("status") == MIXED_CURRENCIES).alias("mixed_currencies"),
        post_order.alias("_order"),
        *blocks.POST_COLUMNS,
        *("category_key", "fold", "employer_country", "budget", "budget_min", PERIOD, *of_post),
        *(F.coalesce(value, F.lit(0)).alias(name) for name, value in _bidding(design, trial).items()),
        F.when(F.col("is_open"), F.greatest(_days_until(F.lit(market.as_of)), F.lit(0))).alias("days_open"),
    )
    attributes, country, trial_country = design.attributes, design.country, trial.design.country if trial else None

    def pack(posts: pa.Table, bids: pa.Table) -> pa.Table:
        return pa.concat_tables(block.to_row() for block in pack_pools(posts, bids, attributes, country, trial_country))

    count = market.periods * BUCKETS_PER_PERIOD if bids_in_part is None else bucket_count(bids_in_part)
    bucket = bucket_of_post() if bids_in_part is None else hash_bucket("post_id", count)
    return map_bucket_pairs(pack, ddl(blocks.COLUMNS), (posts, bids), bucket, count)


def _with_two_moments(market: Market, pools: DataFrame, design: FeatureDesign, *, is_part: bool) -> DataFrame:
    """Adds the employer's record as of closing, or of today if that is sooner, and as of an earlier moment.

    Every post draws that moment from the same span, and has none if it had settled by then. A draw within its own
    span would give too much weight to the posts that close early, which are often those that hire.
    """
    pools = pools.withColumn("lot", uniform("post_id", design.split.seed, "lot"))
    day = design.longest_open_days * F.col("lot") ** 2  # Early moments are favoured, as pools then change most.
    pools = pools.withColumn("earlier_day", F.when(day > _days_until(F.col("settled_at")), -1).otherwise(day))
    moments = {
        "employer": F.least("settled_at", F.lit(market.as_of).cast("timestamp")),
        "earlier_employer": F.timestamp_micros(F.unix_micros("opened_at") + F.floor(F.col("earlier_day") * DAY)),
    }
    return with_employer_records(market, pools, moments, is_part=is_part)


def _bidding(design: FeatureDesign, trial: TrialDesign | None) -> dict[str, Column]:
    """The fields of `Bidding` that describe a post, and that are 0 where they are unknown."""
    fill_split = F.col("fill_split")
    fill_use = F.when(fill_split == "train", Use.TRAIN).when(fill_split == "test", Use.TEST).otherwise(Use.NEW)
    return {
        "opened": F.unix_micros("opened_at") / DAY,
        "employer": F.when(F.col("employer_id").isNotNull(), F.xxhash64("employer_id")),
        **{name: F.col(name) for name in ("lot", "earlier_day", "employer_posts", "employer_fills")},
        **{name: F.col(name) for name in ("earlier_employer_posts", "earlier_employer_fills")},
        "fill_use": F.when(shows_fill(), fill_use),
        **(trial.trial.uses(design.split.seed) if trial else dict.fromkeys(("trial_use", "trial_fill_use"), F.lit(0))),
    }


def _days_until(time: Column) -> Column:
    return (F.unix_micros(time.cast("timestamp")) - F.unix_micros("opened_at")) / DAY


def _bid_attributes(market: Market, columns: Sequence[OwnColumn], posts: DataFrame | None) -> DataFrame:
    """A row for each bid, with these columns. Underscores keep the other columns apart from a marketplace's own."""
    kept = {"post_id": "string", "contractor_id": "string", "hired": "boolean", "bid_at": "timestamp", PERIOD: "int"}
    types = {column.feature: "string" if column.is_label else "double" for column in columns}
    of_profiles = {column.feature: column.name for column in columns if column.table == "contractors"}
    given = [name for name in types if name in BIDS.columns or name not in ATTRIBUTES.keys() | of_profiles.keys()]
    knows_completion = market.has("contracts.completed")

    def describe(bidders: Bidders) -> pa.Table:
        found = bidders.attributes() | {name: bidders.bids[name] for name in (*kept, *given)}
        found |= {name: bidders.profiles.column(name) for name in of_profiles}
        return pa.table(
            {
                **{name: found[name] for name in kept},
                "_completed": bidders.of_own_contract("completed").fill_null(not knows_completion),
                "_country": bidders.profiles.column("country"),
                **{name: found[name] for name in types},
            }
        )

    schema = ddl(kept | {"_completed": "boolean", "_country": "string"} | types)
    of_bids = [F.col(name).cast(types[name]) for name in given]
    return map_bidders(describe, schema, market, ["bid_at", PERIOD, *of_bids], of_profiles, posts)
