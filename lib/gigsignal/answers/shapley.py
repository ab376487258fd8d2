"""Shares each bid's utility gap among its attributes, for any model of a pool.

With no attribute in play, every bid has the pool's median values and every gap is 0. Attributes then take their real
values one at a time, for all bids at once, and each is credited with the change in the gaps. So the credits add up
exactly, and averaging them over orders gives Shapley values. A linear model's credits are the same in any order.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

MISSING = "missing_values"
"""All of a bid's missing values share one credit, because they go missing together: a newcomer has no ratings."""
_MAX_ORDERS, _MAX_SCORED_BIDS = 64, 60_000


def contributions(attributes: pd.DataFrame, utilities: Callable[[np.ndarray], np.ndarray]) -> pd.DataFrame:
    """[bids, attributes + 1]. `utilities` takes variants of the pool [V, bids, attributes] to [V, bids]."""
    median, missing = attributes.median(), attributes.isna().to_numpy()
    filled = attributes.fillna(median).to_numpy()
    differs = [*((filled != median.to_numpy()) & ~missing).any(axis=0), (missing != missing[0]).any()]
    players = np.flatnonzero(differs)
    credit = np.zeros((len(differs), len(attributes)))
    orders = _orders(players, len(attributes))
    for order in orders:
        in_play = np.zeros((len(order), len(differs)), bool)
        in_play[:, order] = np.tri(len(order), dtype=bool)
        variants = np.where(in_play[:, None, :-1], filled, median)
        variants[in_play[:, -1:, None] & missing] = np.nan
        values = utilities(variants)
        credit[order] += np.diff(values - values.mean(axis=1, keepdims=True), axis=0, prepend=0) / len(orders)
    return pd.DataFrame(credit.T, attributes.index, [*attributes.columns, MISSING])


def _orders(players: np.ndarray, bids: int) -> list[np.ndarray]:
    """Random orders, each with its reverse, which shares any interaction of two attributes equally."""
    if not len(players):
        return []
    pairs = np.clip(_MAX_SCORED_BIDS // (len(players) * bids), 2, _MAX_ORDERS) // 2
    forward = np.random.default_rng(0).permuted(np.tile(players, (pairs, 1)), axis=1)
    return [*forward, *forward[:, ::-1]]
