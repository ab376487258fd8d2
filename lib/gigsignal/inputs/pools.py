"""Each post's pool of bids, and whether the hiring model can train on it."""

from collections.abc import Sequence
from datetime import datetime

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.errors import InputError
from gigsignal.inputs.closing import Closing
from gigsignal.inputs.currencies import currency_code, currency_number
from gigsignal.inputs.funnel import MIXED_CURRENCIES, STILL_OPEN, TRAINS
from gigsignal.inputs.tables import BIDS_DIGEST, DIGEST, OWN_POST, PERIOD, POST_DIGEST, REFUSED, ROW_STATUS, USED
from gigsignal.settings.input_tables import MAX_BIDS_PER_POST, MAX_CONTRACTS_PER_CONTRACTOR, POSTS


def status_by_counts(size: Column, hires: Column) -> Column:
    """The status of a pool that has no other fault."""
    return (
        F.when(size == 0, "no bids")
        .when(size == 1, "one bid")
        .when(hires == 0, "no hire")
        .when(hires == size, "every bid hired")
        .otherwise(TRAINS)
    )


def form_pools(
    posts: DataFrame, bids: DataFrame, unconverted: Sequence[str], closing: Closing, as_of: datetime | None
) -> DataFrame:
    """`unconverted` names the currencies that lack a rate."""
    used = F.col(ROW_STATUS) == USED
    hired = used & F.col("hired")
    priced_in = F.when(used & F.col("price").isNotNull(), currency_number(unconverted)) if unconverted else F.lit(None)
    counts = bids.groupBy("post_id").agg(
        F.count_if(used).cast("int").alias("size"),
        F.count_if(hired).cast("int").alias("hires"),
        F.bool_or(F.col(ROW_STATUS) == REFUSED).alias("has_refused_bid"),
        F.bool_or((F.col(ROW_STATUS) == OWN_POST) & F.col("hired")).alias("has_self_hire"),
        F.min(priced_in.cast("int")).alias("bid_currency"),
        F.max(priced_in.cast("int")).alias("last_bid_currency"),
        F.min(F.when(used, F.col("bid_at"))).alias("first_bid_at"),
        F.max(F.when(used, F.col("bid_at"))).alias("last_bid_at"),
        F.max(F.when(used, F.col("pool_decided_at"))).alias("decided_at"),
        F.sum(DIGEST).alias(BIDS_DIGEST),
    )
    size, hires = F.coalesce("size", F.lit(0)), F.coalesce("hires", F.lit(0))
    settled_at = closing.settled_at(F.col("closed_at"), F.col("posted_at"), F.col("last_bid_at"))
    has_settled = closing.has_settled(settled_at, as_of)
    is_open = closing.is_open(has_settled, hires)
    status = (
        F.when(F.col("bid_currency") != F.col("last_bid_currency"), MIXED_CURRENCIES)
        .when(F.col("has_refused_bid"), "a refused bid")
        .when(F.col("has_self_hire"), "a self-hire")
        .when(is_open & (status_by_counts(size, hires) == TRAINS), STILL_OPEN)
        .otherwise(status_by_counts(size, hires))
    )
    currency = F.coalesce(currency_number(unconverted), "bid_currency")
    # A budget says nothing about prices in another currency.
    comparable = F.coalesce(currency == F.col("bid_currency"), F.lit(True))
    budget = F.coalesce((F.col("budget_min") + F.col("budget_max")) / 2, "budget_min", "budget_max")
    return (
        posts.select(*POSTS.names, PERIOD, POST_DIGEST)
        .join(counts, "post_id", "left")
        .select(
            "post_id",
            F.lower("category").alias("category_key"),
            "skills",
            F.when(comparable, F.col("budget_min")).alias("budget_min"),
            F.when(comparable, budget).alias("budget"),
            currency_code(currency, unconverted).alias("currency"),
            "price_type",
            "employer_country",
            "posted_at",
            PERIOD,
            F.coalesce("posted_at", "first_bid_at").alias("opened_at"),
            size.alias("size"),
            hires.alias("hires"),
            status.alias("status"),
            *("employer_id", "first_bid_at", "last_bid_at", "decided_at", POST_DIGEST, BIDS_DIGEST),
            is_open.alias("is_open"),
            settled_at.alias("settled_at"),
            has_settled.alias("has_settled"),
        )
    )


def with_category(pools: DataFrame, posts: DataFrame) -> DataFrame:
    """Adds `category`, in its commonest spelling."""
    by_key = posts.groupBy(F.lower("category").alias("category_key"))
    spelled = by_key.agg(F.mode("category", deterministic=True).alias("category"))
    return pools.join(F.broadcast(spelled), "category_key", "left")


def count_pools(pools: DataFrame) -> tuple[dict[str, int], int]:
    """The posts with each status, and the open posts."""
    counts = F.count("*").alias("posts"), F.count_if("is_open").alias("open"), F.max("size").alias("largest")
    statuses = pools.groupBy("status").agg(*counts).collect()
    if any(status.largest > MAX_BIDS_PER_POST for status in statuses):
        post_id = pools.agg(F.max_by("post_id", "size")).collect()[0][0]
        raise InputError(f"bids: post {post_id} has more than {MAX_BIDS_PER_POST:,} bids, which is the limit.")
    return dict(sorted((row.status, row.posts) for row in statuses)), sum(row.open for row in statuses)


def check_career_lengths(contracts: DataFrame) -> None:
    too_long = contracts.groupBy("contractor_id").count().where(F.col("count") > MAX_CONTRACTS_PER_CONTRACTOR)
    for career in too_long.take(1):
        raise InputError(
            f"contracts: contractor {career.contractor_id} has {career['count']:,} contracts, "
            f"and the limit is {MAX_CONTRACTS_PER_CONTRACTOR:,}."
        )
