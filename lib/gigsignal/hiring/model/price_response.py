"""How a bid's utility moves with its price, and how sure that is. Needs only numpy.

The network is regularised to predict well, so on a small market it understates the effect of price, and it has no
standard errors. Price advice therefore takes only a bid's merit from it, and the effect of price from this model:
a conditional logit with normal priors.
"""

from dataclasses import dataclass, replace

import numpy as np

from gigsignal.hiring.model.encoder import LogScale
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import centre_within_pools, per_bid, pool_means, zero_missing
from gigsignal.hiring.model.survey import Survey

_PRICE_ATTRIBUTES = ("price", "price_budget")
_KNOTS = (17, 17, 5)  # Against the budget's minimum, against its maximum, and against the pool.
_MAX_CATEGORIES = 16
_LIMIT = 4  # In standard deviations.

# The priors' standard deviations. A slope is in utility for one unit of log price.
_MERIT_PRIOR = 3.0
_ATTRIBUTE_PRIOR = 0.3
_SLOPE_PRIOR = 5.0
_BEND_PRIORS = (1.0, 1.0, 0.5)
_SLOPE_BY_ATTRIBUTE_PRIOR = 0.07
_SLOPE_BY_CONTEXT_PRIOR = 0.25
_SLOPE_BY_CATEGORY_PRIOR = 0.4


@dataclass(frozen=True)
class PriceColumns:
    attributes: list[str]
    knots: list[np.ndarray]
    """Where the curve may bend, for each column of `_relative_prices`."""
    attribute_scale: LogScale
    distance_spread: np.ndarray
    """The standard deviation of each column of `_distances`."""
    post_scale: LogScale
    categories: list[str]

    @classmethod
    def of(cls, survey: Survey) -> "PriceColumns":
        sample, knots = survey.sample, []
        for prices, count in zip(_relative_prices(sample, survey.attributes).T, _KNOTS, strict=True):
            known = prices[~np.isnan(prices)]
            low, high = np.quantile(known, [0.01, 0.99]) if len(known) else (0, 0)
            knots.append(np.unique(np.linspace(low, high, count)))
        scale = LogScale.of(_other_attributes(sample, survey.attributes))
        spread = _distances(sample, survey.attributes).std(axis=0, dtype=np.float64)
        spread = np.where(spread > 0, spread, 1)
        categories = [*survey.categories][:_MAX_CATEGORIES]
        return cls(survey.attributes, knots, scale, spread, LogScale.of(sample.size_and_budget), categories)

    def __call__(self, pools: Pools, merit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The columns, float32 [N, K], and their priors' standard deviations [K]. The first column is `merit` [N]."""
        relative = _relative_prices(pools, self.attributes)
        to_budget = (relative[:, :1] + relative[:, 1:2]) / 2
        log_price = zero_missing(np.where(np.isnan(to_budget), relative[:, 2:], to_budget))
        relative = zero_missing(relative)
        under_budget = np.minimum(relative[:, :1], 0)

        merit = centre_within_pools(merit[:, None], pools.sizes).astype(np.float32)
        distances = np.clip(_distances(pools, self.attributes) / self.distance_spread, -_LIMIT, _LIMIT)
        levels = zero_missing(self.attribute_scale(_other_attributes(pools, self.attributes)))
        size, budget = zero_missing(self.post_scale(pools.size_and_budget)).T
        hourly = 2 * pools.hourly.astype(np.float32) - 1
        context = np.hstack([merit, per_bid(np.column_stack([size, budget, hourly, budget * hourly]), pools.sizes)])
        category = per_bid(pools.category_codes(self.categories)[:, None] == range(len(self.categories)), pools.sizes)
        parts = [
            (merit, _MERIT_PRIOR),
            # What the merit understates of an attribute must not be credited to the price that goes with it.
            (distances, _ATTRIBUTE_PRIOR),
            (log_price, _SLOPE_PRIOR),
            *((_bends(relative[:, [i]], knots), _BEND_PRIORS[i]) for i, knots in enumerate(self.knots)),
            (log_price * levels, _SLOPE_BY_ATTRIBUTE_PRIOR),
            (log_price * context, _SLOPE_BY_CONTEXT_PRIOR),
            (log_price * category, _SLOPE_BY_CATEGORY_PRIOR),
            (under_budget * context, 2 * _SLOPE_BY_CONTEXT_PRIOR),
            (under_budget * category, _SLOPE_BY_CATEGORY_PRIOR),
        ]
        priors = np.concatenate([np.full(part.shape[1], prior) for part, prior in parts])
        return np.concatenate([part for part, _ in parts], axis=1, dtype=np.float32), priors


@dataclass(frozen=True)
class PriceResponse:
    columns: PriceColumns
    weights: np.ndarray
    """[K]"""
    covariance: np.ndarray
    """float32 [K, K], of the weights' posterior."""


def at_equal_prices(pools: Pools, attributes: list[str]) -> Pools:
    """Every priced bid asks its pool's mean price. Its utility is then its merit."""
    values, scaled, columns = pools.values.copy(), pools.scaled.copy(), _price_columns(attributes)
    values[:, columns] = per_bid(pool_means(values[:, columns], pools.sizes), pools.sizes) + 0 * values[:, columns]
    scaled[:, columns] *= 0
    return replace(pools, values=values, scaled=scaled)


def _relative_prices(pools: Pools, attributes: list[str]) -> np.ndarray:
    """[N, 3]: the log of the price over the budget's minimum, its maximum and the pool's geometric mean.

    A bid without a price takes its pool's mean. Whatever else is unknown is NaN.
    """

    def log_of(values: np.ndarray) -> np.ndarray:
        return np.log(np.where(values > 0, values, np.nan))

    absent = np.full(len(pools.values), np.nan)
    price, excess = (
        pools.values[:, attributes.index(name)].astype(np.float64) if name in attributes else absent
        for name in _PRICE_ATTRIBUTES
    )
    log_price, to_minimum, middle = log_of(price), log_of(1 + excess), per_bid(pools.budget, pools.sizes)
    # Without one end of the budget, the other stands for both.
    to_middle = log_price - log_of(middle)
    to_maximum = log_price - log_of(2 * middle - np.exp(log_price - to_minimum))
    to_minimum = np.where(np.isnan(to_minimum), to_middle, to_minimum)
    to_maximum = np.where(np.isnan(to_maximum), to_minimum, to_maximum)
    logs = np.column_stack([to_minimum, to_maximum, log_price if "price" in attributes else to_minimum])
    means = per_bid(pool_means(logs, pools.sizes), pools.sizes)
    logs = np.where(np.isnan(logs), means, logs)
    logs[:, 2] -= means[:, 2]
    return logs.astype(np.float32)


def _bends(prices: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """[N, knots]: each changes the slope from its knot outwards, so the curve is least sure where bids are rare."""
    outwards = np.where(np.arange(len(knots)) < len(knots) // 2, -1, 1).astype(np.float32)
    return np.maximum((prices - knots.astype(np.float32)) * outwards, 0)


def _price_columns(attributes: list[str]) -> list[int]:
    return [column for column, name in enumerate(attributes) if name in _PRICE_ATTRIBUTES]


def _other_attributes(pools: Pools, attributes: list[str]) -> np.ndarray:
    return np.delete(pools.values, _price_columns(attributes), axis=1)


def _distances(pools: Pools, attributes: list[str]) -> np.ndarray:
    """The other attributes less their pool's mean. They make up for the network, which sees logarithms."""
    return centre_within_pools(_other_attributes(pools, attributes), pools.sizes)
