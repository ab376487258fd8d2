"""A bid's chance at several prices, and how sure the change in its expected revenue is."""

import numpy as np
import pandas as pd

from gigsignal.answers.pool import Pool
from gigsignal.hiring.model.price_response import PriceResponse, at_equal_prices
from gigsignal.hiring.model.scaling import softmax_within_pools
from gigsignal.hiring.price import price_budget

INTERVAL = "80%"
"""So a price whose interval lies above zero has at least a 90% chance of earning more."""
_STANDARD_ERRORS = 1.282
_CAUTION = 1.25
"""Widens the sampling error. All bids share one fit, so an unlucky one would mislead the whole market at once."""
_UNEXPLAINED = 0.15
"""Bids differ in ways that the price response has no column for, so more data never makes it exact. This share of the
predicted change in the log of the chance counts as a further standard error."""


def price_curve(pool: Pool, bids: pd.DataFrame, prices: np.ndarray, reference: float) -> pd.DataFrame:
    """A row for each price of the first of `bids`. Changes are against the `reference` price.

    The chance at `reference` is the hiring model's, and the price response gives the way from there. Without a
    response, or without a rival's price to compare with, the hiring model scores every price and gives no interval.
    """
    prices, size = np.append(reference, prices), len(bids)
    variants = np.tile(bids.to_numpy(float), (len(prices), 1, 1))
    for name, values in {"price": prices, "price_budget": price_budget(prices, pool.post.budget_min)}.items():
        if name in bids:
            variants[:, 0, bids.columns.get_loc(name)] = values
    priced = ~np.isnan(variants[0][:, bids.columns.isin(["price", "price_budget"])]).all(axis=1)
    response = pool.model.price_response if priced[1:].any() else None

    if response:
        changes = _column_changes(pool, response, variants) * priced[:, None]
        utilities = pool.utilities(variants[:1]) + changes @ response.weights
    else:
        utilities = pool.utilities(variants)
    chances = softmax_within_pools(utilities.ravel(), np.full(len(prices), size)).reshape(-1, size)
    log_chance = utilities[:, 0] - np.logaddexp.reduce(utilities, axis=1)
    chance_change = log_chance - log_chance[0]
    revenue_change, margin = chance_change + np.log(prices / reference), np.full(len(prices), np.nan)
    if response:
        gradients = changes[:, 0] - np.einsum("vb,vbk->vk", chances, changes)
        variance = np.maximum((gradients @ response.covariance * gradients).sum(axis=1), 0)
        margin = _STANDARD_ERRORS * np.hypot(_CAUTION * np.sqrt(variance), _UNEXPLAINED * chance_change)
    rows = {
        "price": prices,
        "probability": chances[:, 0],
        "expected_revenue": prices * chances[:, 0],
        "rank": 1 + (utilities > utilities[:, :1]).sum(axis=1),
        "revenue_change": np.expm1(revenue_change),
        "revenue_change_low": np.expm1(revenue_change - margin),
        "revenue_change_high": np.expm1(revenue_change + margin),
    }
    return pd.DataFrame(rows)[1:].reset_index(drop=True)


def _column_changes(pool: Pool, response: PriceResponse, variants: np.ndarray) -> np.ndarray:
    """[V, bids, K]: the response's columns in each variant [V, bids, attributes], less those in the first."""
    (count, size, _), pools = variants.shape, pool.as_pools(variants)
    merit = pool.utilities(at_equal_prices(pools, pool.model.attributes).values[None, :size])[0]
    columns = response.columns(pools, np.tile(merit, count))[0].reshape(count, size, -1).astype(np.float64)
    return columns - columns[0]
