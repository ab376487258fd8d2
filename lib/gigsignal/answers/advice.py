"""A bid's chance and expected revenue across prices, and a price to recommend if the evidence supports one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gigsignal.answers import text
from gigsignal.answers.pool import Pool, describe
from gigsignal.answers.price_curve import INTERVAL, price_curve
from gigsignal.errors import GigsignalError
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
    """By rising price: price, probability, expected_revenue, rank in the pool, is_current, revenue_change against
    the reference price with its interval from revenue_change_low to revenue_change_high, is_recommended, and
    hire_probability."""
    notes: list[str]
    """What was assumed or left out."""
    reference_price: float
    """The price as bid. For a bid without one, the median of the rivals' prices."""
    recommendation: str
    """The recommended price and what it would gain, or why there is none."""

    @property
    def recommended_price(self) -> float | None:
        return next(iter(self.prices.price[self.prices.is_recommended]), None)

    def render(self) -> str:
        rows = self.prices
        columns = {
            "price an hour" if self.post.price_type == "hourly" else "price": rows.price.map(text.amount),
            "chance": rows.probability.map("{:.1%}".format),
            **({"all told": rows.hire_probability.map("{:.1%}".format)} if rows.hire_probability.notna().any() else {}),
            "rank": rows["rank"],
            "expected revenue": rows.expected_revenue.map("{:,.2f}".format),
        }
        if rows.revenue_change_low.notna().any():
            others = rows[rows.price != self.reference_price]
            changes = {
                "change": others.revenue_change.map("{:+.0%}".format),
                f"{INTERVAL} interval": _intervals(others),
            }
            columns |= {name: cells.reindex(rows.index, fill_value="") for name, cells in changes.items()}
        marks = np.select([rows.is_current, rows.is_recommended], ["current bid", "recommended"], "")
        table = text.table({**columns, "": marks}, left_aligned=[""])
        title = f"{describe(self.post)}\n{text.printable(f'Contractor {self.contractor_id}')}"
        return "\n\n".join([title, table, *map(text.paragraph, [self.recommendation, *self.notes, _CAVEAT])])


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
        from gigsignal.answers.unmade_bid import unmade_bid  # It loads numba, which other advice can do without.

        (bid, assumed), current = unmade_bid(published, pool, contractor_id), np.nan
        notes.append(assumed)

    wanted = _default_prices(pool, current, low, high) if prices is None else _checked_prices(prices)
    tried = wanted[_within(wanted, low, high)]
    limits = f"For such a post, training saw prices from {text.amount(low)} to {text.amount(high)}"
    if not len(tried):
        raise GigsignalError(f"{limits}. Ask about prices in that range.")
    if len(tried) < len(wanted):
        notes.append(f"{limits}, which leaves out {', '.join(map(text.amount, np.setdiff1d(wanted, tried)))}.")

    usual = _asked_prices(pool)[rivals.index].where(lambda asked: asked > 0).dropna()
    reference = float(current if current > 0 else np.median(usual if len(usual) else tried))
    rows = price_curve(pool, pd.DataFrame(np.vstack([bid, rivals]), columns=rivals.columns), tried, reference)
    rows.insert(4, "is_current", tried == current)
    against = f"{'the current bid' if current > 0 else 'the usual price in this pool'}, {text.amount(reference)}"
    obstacle = _obstacle(pool, rows, against, seen_in_training=bool(_within(np.array(reference), low, high)))
    rows["is_recommended"] = False if obstacle else rows.index == rows.revenue_change_low.idxmax()
    rows["hire_probability"] = _all_told(published, pool, rows.probability)
    if rows.hire_probability.notna().any():
        notes.append(
            f"All told, the post has a {pool.post.fill_probability:.0%} chance of hiring anybody, which is taken to be "
            f"the same at every price{', and others may yet bid' * bool(pool.post.is_open)}."
        )
    recommendation = f"No price is recommended. {obstacle}" if obstacle else _recommendation(rows, against)
    return Advice(pool.post, contractor_id, rows, notes, reference, recommendation)


def _all_told(published: Published, pool: Pool, probability: pd.Series) -> pd.Series:
    """Scales the chances to the hires that the pool's bids are expected to get. NaN if the model cannot say."""
    if pd.isna(fill := pool.post.get("fill_probability")):
        return probability * np.nan
    hires = published.table("bid_scores", ["hire_probability"], post_id=[pool.post.post_id]).hire_probability.sum()
    return np.minimum(probability * hires, fill)


def _obstacle(pool: Pool, rows: pd.DataFrame, against: str, seen_in_training: bool) -> str | None:
    """Why no price can be recommended."""
    if pool.model.price_response is None:
        return (
            "The hiring model is from an earlier version, which did not measure how sure its price effect is. "
            "Train a new one with `gigsignal run`."
        )
    if rows.revenue_change_low.isna().all():
        return "No rival's price is known, so there is nothing to compare a price with."
    if not seen_in_training:
        return f"Training saw no price like {against}, so the comparison with it is a guess."
    if not (rows.revenue_change_low > 0).any():
        return f"The evidence does not show that any price tried earns more than {against}."
    return None


def _recommendation(rows: pd.DataFrame, against: str) -> str:
    chosen = rows[rows.is_recommended]
    said = (
        f"Recommended: {text.amount(chosen.price.item())}. It is expected to earn {chosen.revenue_change.item():.0%} "
        f"more than {against} ({INTERVAL} interval {_intervals(chosen).item()})."
    )
    if len(rows) > 1 and rows.is_recommended.iloc[-1]:
        said += (
            " It is the top of this range, so it is no optimum. The model cannot see an employer who hires nobody "
            "because every bid is too dear."
        )
    return said


def _intervals(rows: pd.DataFrame) -> pd.Series:
    ends = zip(rows.revenue_change_low, rows.revenue_change_high, strict=True)
    return pd.Series([f"{low:+.0%} to {high:+.0%}" for low, high in ends], rows.index, dtype=object)


def _within(prices: np.ndarray, low: float, high: float) -> np.ndarray:
    # The range is stored in single precision.
    return (prices >= low * (1 - 1e-6)) & (prices <= high * (1 + 1e-6))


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
