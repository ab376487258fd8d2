"""A bid's chance and expected revenue across prices."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gigsignal.answers import text
from gigsignal.answers.pool import Pool, describe
from gigsignal.answers.unmade_bid import unmade_bid
from gigsignal.errors import GigsignalError
from gigsignal.hiring.model.scaling import softmax_within_pools
from gigsignal.hiring.price import price_budget
from gigsignal.lake.published import Published

_DEFAULT_PRICE_COUNT = 13
_CAVEAT = (
    "This is an association, not an experiment: it shows how bids like this one fared at each price. It assumes that "
    "the rivals keep their prices and that one bid is hired. Expected revenue is price times chance, before costs."
)


@dataclass(frozen=True)
class Advice:
    post: pd.Series
    """The post's row of the `pools` table."""
    contractor_id: str
    prices: pd.DataFrame
    """By rising price: price, probability, expected_revenue, rank in the pool, and is_current."""
    notes: list[str]
    """What was assumed or left out."""

    def render(self) -> str:
        rows = self.prices
        best = rows.index == rows.expected_revenue.idxmax()
        marks = zip(np.where(rows.is_current, "current bid", ""), np.where(best, "most revenue", ""), strict=True)
        columns = {
            "price an hour" if self.post.price_type == "hourly" else "price": rows.price.map(text.amount),
            "chance": rows.probability.map("{:.1%}".format),
            "rank": rows["rank"],
            "expected revenue": rows.expected_revenue.map("{:,.2f}".format),
            "": [", ".join(filter(None, mark)) for mark in marks],
        }
        notes = list(self.notes)
        if len(rows) > 1 and best[-1]:
            notes.append(
                "Revenue is highest at the top of this range, so it is no optimum. The model cannot see an employer "
                "who hires nobody because every bid is too dear."
            )
        title = f"{describe(self.post)}\n{text.printable(f'Contractor {self.contractor_id}')}"
        return "\n\n".join([title, text.table(columns, left_aligned=[""]), *map(text.paragraph, [*notes, _CAVEAT])])


def advise(published: Published, post_id: str, contractor_id: str, prices: Sequence[float] | None = None) -> Advice:
    """By default, prices span the post's budget and its usual bids. Prices outside the training range are left out."""
    pool, contractor_id = Pool.read(published, str(post_id)), str(contractor_id)
    low, high = _trained_price_range(pool)
    rivals, notes = pool.attributes.drop(contractor_id, errors="ignore"), []
    if rivals.empty:
        raise GigsignalError(f"Post {post_id!r} has no rival bid, so the model has nothing to compare a price with.")
    if contractor_id in pool.attributes.index:
        bid, current = pool.attributes.loc[contractor_id], _asked_prices(pool)[contractor_id]
    else:
        (bid, assumed), current = unmade_bid(published, pool, contractor_id), np.nan
        notes.append(assumed)

    wanted = _default_prices(pool, current, low, high) if prices is None else _checked_prices(prices)
    # The range is stored in single precision.
    tried = wanted[(wanted >= low * (1 - 1e-6)) & (wanted <= high * (1 + 1e-6))]
    limits = f"For such a post, training saw prices from {text.amount(low)} to {text.amount(high)}"
    if not len(tried):
        raise GigsignalError(f"{limits}. Ask about prices in that range.")
    if len(tried) < len(wanted):
        notes.append(f"{limits}, which leaves out {', '.join(map(text.amount, np.setdiff1d(wanted, tried)))}.")

    variants = np.tile(np.vstack([bid, rivals]), (len(tried), 1, 1))
    for name, values in {"price": tried, "price_budget": price_budget(tried, pool.post.budget_min)}.items():
        if name in rivals:
            variants[:, 0, rivals.columns.get_loc(name)] = values
    utilities = pool.utilities(variants)
    size = len(rivals) + 1
    chance = softmax_within_pools(utilities.ravel(), np.full(len(tried), size))[::size]
    rows = {
        "price": tried,
        "probability": chance,
        "expected_revenue": tried * chance,
        "rank": 1 + (utilities > utilities[:, :1]).sum(axis=1),
        "is_current": tried == current,
    }
    return Advice(pool.post, contractor_id, pd.DataFrame(rows), notes)


def _trained_price_range(pool: Pool) -> tuple[float, float]:
    """The range of prices that training saw for this type of post, both as amounts and relative to the budget."""
    price_type, budget_min = pool.post.price_type or "fixed", pool.post.budget_min
    seen = pool.model.price_range.get(price_type, {})
    ranges = [seen["price"]] if "price" in seen else []
    if "price_budget" in seen and budget_min > 0:
        ranges.append([budget_min * (1 + share) for share in seen["price_budget"]])
    if not ranges:
        raise GigsignalError(
            f"The hiring model has seen no {price_type} price, so it cannot advise on one. It needs bids.price, and "
            "`price` must not be in hiring.exclude_features."
        )
    low, high = max(low for low, _ in ranges), min(high for _, high in ranges)
    if low > high:
        raise GigsignalError(f"The budget of post {pool.post.post_id!r} is too far from any that training saw.")
    return low, high


def _asked_prices(pool: Pool) -> pd.Series:
    bids = pool.attributes
    return bids.price if "price" in bids else pool.post.budget_min * (1 + bids.price_budget)


def _default_prices(pool: Pool, current: float, low: float, high: float) -> np.ndarray:
    """Picks round prices that span the budget and the middle 80% of the bids, and adds the current price."""
    post = pool.post
    marks = np.array([*_asked_prices(pool).quantile([0.1, 0.9]), post.budget_min, 2 * post.budget - post.budget_min])
    marks = marks[marks > 0]
    if not len(marks):
        raise GigsignalError(f"Post {post.post_id!r} has no budget and no priced bid. Say which prices to try.")
    steps = np.geomspace(0.8 * marks.min(), marks.max(), _DEFAULT_PRICE_COUNT)
    rounded = np.clip([float(f"{price:.2g}") for price in steps], low, high)
    return np.union1d(rounded, [] if np.isnan(current) else [current])


def _checked_prices(prices: Sequence[float]) -> np.ndarray:
    wanted = np.unique(np.asarray(prices, float))
    if not len(wanted) or not (np.isfinite(wanted) & (wanted > 0)).all():
        raise GigsignalError(f"Prices must be one or more positive numbers, not {prices}.")
    return wanted
