"""Which currency is the common one, and so which others lack an exchange rate."""

from collections.abc import Sequence
from dataclasses import dataclass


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
