"""Money that no exchange rate converts. It is compared only with money in the same currency."""

from collections.abc import Sequence

from pyspark.sql import Column
from pyspark.sql import functions as F


def currency_number(unconverted: Sequence[str]) -> Column:
    """For a post or a bid: its currency's position among these, from 1. 0 is the common one, and null is unknown."""
    if not unconverted:
        return F.lit(None).cast("int")
    position = F.array_position(F.lit(list(unconverted)), F.col("currency")).cast("int")
    return F.when(F.col("exchange_rate").isNotNull(), 0).otherwise(position)


def currency_code(number: Column, unconverted: Sequence[str]) -> Column:
    """The reverse of `currency_number`. Null for the common currency."""
    return F.get(F.lit(list(unconverted)).cast("array<string>"), number - 1)
