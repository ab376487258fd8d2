"""The attributes of a pool's bids, as the features stage would make them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gigsignal.hiring.countries import country_match
from gigsignal.hiring.country import FOLDS, NO_FOLD
from gigsignal.hiring.price import price_budget
from gigsignal.numerics.time_units import DAY, HOUR
from gigsignal.numerics.xxhash import xxhash64
from gigsignal.serving.request import Row
from gigsignal.serving.state import State
from gigsignal.settings.own_columns import OwnColumn


class Attributes:
    def __init__(self, design: Mapping[str, Any], state: State, names: Sequence[str]) -> None:
        """`design` is the stored `FeatureDesign`, and `names` are those of its attributes that are wanted."""
        self._state, self._split = state, design["split"]
        self._countries = country_match(design.get("country_hires"), design.get("country_matches"))
        self._columns = {name: OwnColumn.behind(name) for name in names}

    def of(
        self, post: Row, bids: Sequence[Row], prices: np.ndarray, budget_min: float, opened_at: int | None
    ) -> np.ndarray:
        """[bids, attributes], with NaN where a value is missing."""
        found, countries = self._state.describe(post, bids)
        found |= {"price": prices, "price_budget": price_budget(prices, budget_min)}
        posted_at = np.nan if post["posted_at"] is None else post["posted_at"]
        found["hours_after_post"] = (floats(bids, "bid_at") - posted_at) * 24 / DAY
        home = post["employer_country"]
        found["same_country"] = np.array([country and home and country == home for country in countries], float)
        if "country_match" in self._columns:
            category, fold = (post["category"] or "").lower(), self._fold(post["post_id"], opened_at)
            found["country_match"] = self._countries.of_pool(category, home, countries, fold)
        return np.array([found[name] if name in found else self._given(name, post, bids) for name in self._columns]).T

    def _given(self, attribute: str, post: Row, bids: Sequence[Row]) -> np.ndarray:
        """An attribute that is a column of the bids or of the post, or one label of such a column."""
        column, label = self._columns[attribute], attribute.partition("=")[2]
        rows = [post] * len(bids) if column.table == "posts" else bids
        if column.is_label:
            return np.array([row[column.name] and row[column.name] == label for row in rows], float)
        return floats(rows, column.name)

    def _fold(self, post_id: str, opened_at: int | None) -> int:
        """As `hiring.splits.fold_of` draws it. A new post has a fold too, if its id or time would have trained."""
        if self._split["by"] == "time":
            trains = opened_at is not None and opened_at // HOUR < self._split["train_end"]
        else:
            trains = self._uniform(post_id, "split") < self._split["train_end"]
        return int(self._uniform(post_id, "fold") * FOLDS) if trains else NO_FOLD

    def _uniform(self, key: str, purpose: str) -> float:
        return xxhash64(f"{purpose}:{self._split['seed']}", key) % 2**40 / 2**40


def floats(rows: Sequence[Row], name: str) -> np.ndarray:
    """NaN for None."""
    return np.array([row[name] for row in rows], float)
