"""A fitted conditional logit, and the columns that it reads."""

from dataclasses import dataclass

import numpy as np

from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import centre_within_pools, per_bid
from gigsignal.hiring.model.survey import Survey


@dataclass(frozen=True)
class LogitColumns:
    """The logit's K columns: the attributes, a separate hourly price if needed, then flags for missing values."""

    scaling: str
    flagged: list[int]
    split_price: int | None
    """The price's position, if it needs two columns because it is a sum in some pools and an hourly rate in others."""

    @classmethod
    def of(cls, survey: Survey, scaling: str) -> "LogitColumns":
        both_types = sum("price" in seen for seen in survey.price_range.values()) == 2
        split_price = survey.attributes.index("price") if both_types and scaling == "none" else None
        return cls(scaling, survey.flagged, split_price)

    def names(self, attributes: list[str]) -> list[str]:
        hourly = [] if self.split_price is None else ["price_hourly"]
        return [*attributes, *hourly, *(f"{attributes[column]}_missing" for column in self.flagged)]

    def columns(self, pools: Pools) -> np.ndarray:
        """float32 [N, K]. Only differences within a pool mean anything. A missing value takes its pool's mean."""
        values = pools.scaled
        if self.scaling == "none":
            # Each value less its pool's minimum. In `values`, float32 has lost small differences of large numbers.
            values = values * per_bid(pools.spans, pools.sizes)
        missing = np.isnan(values)
        if missing.any():
            values = centre_within_pools(values, pools.sizes)
        values = self.with_hourly_price(values, per_bid(pools.hourly, pools.sizes))
        return np.concatenate([values, missing[:, self.flagged]], axis=1, dtype=np.float32) if self.flagged else values

    def with_hourly_price(self, values: np.ndarray, hourly: np.ndarray) -> np.ndarray:
        """Moves the price of hourly rows to a column of its own, if there is to be one."""
        if self.split_price is None:
            return values
        values = np.column_stack([values, values[:, self.split_price] * hourly])
        values[:, self.split_price] *= ~hourly
        return values


@dataclass(frozen=True)
class Logit:
    design: LogitColumns
    categories: list[str]
    weights: np.ndarray
    """[categories + 1, K]. The last row is the fit to all pools, for any other category."""

    def utilities(self, pools: Pools) -> np.ndarray:
        """float64 [N]."""
        weights = per_bid(self.weights[pools.category_codes(self.categories)], pools.sizes)
        return np.einsum("nk,nk->n", self.design.columns(pools), weights)
