"""Computes true hiring probabilities from a simulated market's files."""

import re
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from numpy.typing import ArrayLike

from gigsignal.errors import InputError
from gigsignal.simulate.columns import take
from gigsignal.simulate.hiring import probabilities


def true_probability(folder: Path, post_id: str | int, contractor_id: str | int, prices: ArrayLike) -> np.ndarray:
    """(prices,): the chance that a bid would be chosen at each price, if its rivals kept theirs and one is hired."""
    prices = np.atleast_1d(np.asarray(prices, dtype=float))
    if prices.ndim != 1 or not np.all(np.isfinite(prices) & (prices > 0)):
        raise InputError("Prices must be a list of positive, finite numbers.")
    path = Path(folder) / "truth" / "bids.parquet"
    if not path.is_file():
        raise InputError(f"{folder} is not a simulated market: it has no truth/bids.parquet.")
    number = int(post_id) if re.fullmatch(r"[1-9][0-9]{0,17}", str(post_id)) else 0
    rows = pq.read_table(path, filters=[("post_id", "=", number)])
    pool = {name: rows[name].to_numpy() for name in rows.column_names}
    own = pool["contractor_id"].astype(str) == str(contractor_id)
    if not own.any():
        raise InputError(f"Contractor {contractor_id} has no bid on post {post_id} in {folder}.")

    copy, bid = np.divmod(np.arange(len(prices) * len(own)), len(own))
    copies = take(pool, bid)
    copies["price"][own[bid]] = prices
    return probabilities(copies, copy)[own[bid]]
