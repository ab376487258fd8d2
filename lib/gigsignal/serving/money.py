"""A pool's budget and prices in the common currency, as cleaning converts them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gigsignal.inputs.common_currency import Currency, unconverted_currencies
from gigsignal.serving.request import Request

_COMMON = ""


class Money(NamedTuple):
    """NaN where an amount is unknown, or cannot be compared with the others."""

    budget_min: float
    budget: float
    prices: np.ndarray


def convert(request: Request, market: Sequence[Currency]) -> Money:
    """`market` is how the published run's money was converted."""
    post, prices = request.post, np.full(len(request.bids), np.nan)
    ends = [
        post[name] * (post["exchange_rate"] or 1) for name in ("budget_min", "budget_max") if post[name] is not None
    ]
    budgeted_in, priced_in = (post["currency"], post["exchange_rate"]), set[tuple[str | None, float | None]]()
    for position, bid in enumerate(request.bids):
        if bid["price"] is not None:
            has_own_currency = bid["currency"] and post["currency"] and bid["currency"] != post["currency"]
            rate = bid["exchange_rate"] or (None if has_own_currency else post["exchange_rate"])
            prices[position] = bid["price"] * (rate or 1)
            priced_in.add((bid["currency"] or post["currency"], rate))

    used = [*priced_in, *[budgeted_in] * bool(ends)]
    own = [Currency(code, rate is None, (rate,) if rate else ()) for code, rate in used if code]
    unconverted = unconverted_currencies([*market, *own])

    def unit(code: str | None, rate: float | None) -> str | None:
        return _COMMON if rate else code and (code if code in unconverted else _COMMON)

    price_units = {unit(*each) for each in priced_in} - {None}
    if len(price_units) > 1:
        prices[:] = np.nan
    # A budget says nothing about prices in another currency.
    if not ends or (price_units and unit(*budgeted_in) not in (None, min(price_units, key=str))):
        return Money(np.nan, np.nan, prices)
    return Money(np.nan if post["budget_min"] is None else ends[0], sum(ends) / len(ends), prices)
