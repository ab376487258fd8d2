"""Puts contracts' amounts in units of a typical contract, so that no currency's unit matters."""

from collections.abc import Mapping
from dataclasses import replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.inputs.market import Market

COMMON_CURRENCY = ""
_TYPICAL = 100
"""What a typical contract counts as. The earning score then tops out at about 220 of them."""


def typical_amounts(market: Market) -> dict[str, float]:
    """The geometric mean of the amounts in the common currency, and in each one that lacks a rate."""
    # A sum of decimals does not depend on the order of the rows.
    mean = F.exp(F.avg(F.log("amount").cast("decimal(20, 12)")))
    return dict(sorted(map(tuple, _with_currency(market).where("amount > 0").groupBy("currency").agg(mean).collect())))


def in_typical_amounts(market: Market, typical: Mapping[str, float]) -> Market:
    """`typical` is from the training run. A currency that it lacks is measured now."""
    if market.funnel.unconverted or COMMON_CURRENCY not in typical:
        typical = typical_amounts(market) | dict(typical)
    units = F.create_map(*[F.lit(item) for pair in typical.items() for item in pair]).cast("map<string, double>")
    amount = F.col("amount") * _TYPICAL / F.try_element_at(units, "currency")
    return replace(market, contracts=_with_currency(market).withColumn("amount", amount))


def _with_currency(market: Market) -> DataFrame:
    if not market.funnel.unconverted:
        return market.contracts.withColumn("currency", F.lit(COMMON_CURRENCY))
    return market.contracts.join(market.pools.select("post_id", "currency"), "post_id").fillna(
        COMMON_CURRENCY, "currency"
    )
