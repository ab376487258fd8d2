"""Puts money in the common currency, and fills in what a row takes from its post or its other columns."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.inputs.tables import IS_USED, ROW_STATUS, WITHDRAWN
from gigsignal.settings.input_tables import SUB_RATINGS

IS_RATED = f"coalesce(rating, {', '.join(SUB_RATINGS)}) IS NOT NULL"


def converted_posts(posts: DataFrame) -> DataFrame:
    rate = F.coalesce("exchange_rate", F.lit(1.0))
    return posts.withColumns({name: F.col(name) * rate for name in ("budget_min", "budget_max")})


def converted_bids(bids: DataFrame) -> DataFrame:
    """Sets withdrawn bids aside, and converts prices. A bid in another currency than its post's needs its own rate."""
    in_own_currency = F.col("currency") != F.col("post_currency")
    rate = F.coalesce("exchange_rate", F.when(in_own_currency, None).otherwise(F.col("post_exchange_rate")))
    return bids.withColumns(
        {
            ROW_STATUS: F.when(F.expr(IS_USED) & F.col("withdrawn"), WITHDRAWN).otherwise(F.col(ROW_STATUS)),
            "price": F.col("price") * F.coalesce(rate, F.lit(1.0)),
            "currency": F.coalesce("currency", "post_currency"),
            "exchange_rate": rate,
        }
    )


def converted_contracts(contracts: DataFrame) -> DataFrame:
    return contracts.withColumns(
        {
            "amount": F.col("amount") * F.coalesce("post_exchange_rate", F.lit(1.0)),
            "rated_at": F.when(F.expr(IS_RATED), F.coalesce("rated_at", "ended_at")),
        }
    )
