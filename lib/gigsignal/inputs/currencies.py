"""Money that no exchange rate converts. It is compared only with money in the same currency."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import Column
from pyspark.sql import functions as F


@dataclass(frozen=True)
class Currency:
    """How the money in one currency, in one table, is converted."""

    code: str
    unconverted: bool
    """Some row has no rate."""
    rates: tuple[float, ...]
    """The lowest and highest rate, if any row has one."""


def unconverted_currencies(currencies: Sequence[Currency]) -> list[str]:
    """The currencies that lack a rate, and that cannot be taken for the common one."""
    without_rate = {currency.code for currency in currencies if currency.unconverted}
    foreign = {currency.code for currency in currencies if set(currency.rates) - {1}}
    common = {currency.code for currency in currencies if set(currency.rates) == {1}} - foreign
    if not common and len(without_rate - foreign) == 1:
        common = without_rate - foreign
    return sorted(without_rate - common)


def currency_number(unconverted: Sequence[str]) -> Column:
    """For a post or a bid: its currency's position among these, from 1. 0 is the common one, and null is unknown."""
    if not unconverted:
        return F.lit(None).cast("int")
    position = F.array_position(F.lit(list(unconverted)), F.col("currency")).cast("int")
    return F.when(F.col("exchange_rate").isNotNull(), 0).otherwise(position)


def currency_code(number: Column, unconverted: Sequence[str]) -> Column:
    """The reverse of `currency_number`. Null for the common currency."""
    return F.get(F.lit(list(unconverted)).cast("array<string>"), number - 1)
