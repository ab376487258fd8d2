"""The default network's inputs: three views of each attribute, flags for missing values, and the post."""

from dataclasses import dataclass

import numpy as np

from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import centre_within_pools, per_bid, zero_missing
from gigsignal.hiring.model.survey import Survey

_MAX_CATEGORIES = 32
_MIN_CATEGORY_POOLS = 30
_LIMIT = 5.0  # Standard deviations. Beyond it a value counts as extreme and no more, so no output runs away.


@dataclass(frozen=True)
class LogScale:
    """Takes columns in any unit to a standardised, signed logarithm."""

    unit: np.ndarray
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "LogScale":
        magnitudes = [np.abs(column[np.abs(column) > 0]) for column in values.T]
        unit = np.array([max(np.quantile(seen, 0.1), 1e-7) if len(seen) else 1 for seen in magnitudes], np.float32)
        logs = [column[~np.isnan(column)].astype(np.float64) for column in _signed_log(values / unit).T]
        centre = np.array([seen.mean() if len(seen) else 0 for seen in logs], np.float32)
        return cls(unit, centre, _usable(np.array([seen.std() if len(seen) else 0 for seen in logs])))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.clip((_signed_log(values / self.unit) - self.centre) / self.spread, -_LIMIT, _LIMIT)


@dataclass(frozen=True)
class Encoder:
    attribute_scale: LogScale
    post_scale: LogScale
    distance_spread: np.ndarray
    flagged: list[int]
    categories: list[str]

    @classmethod
    def of(cls, survey: Survey) -> "Encoder":
        sample, scale = survey.sample, LogScale.of(survey.sample.values)
        distance_spread = _usable(centre_within_pools(scale(sample.values), sample.sizes).std(axis=0))
        common = [name for name, pools in survey.categories.items() if _MIN_CATEGORY_POOLS <= pools < survey.pools]
        return cls(scale, LogScale.of(_post(sample)), distance_spread, survey.flagged, common[:_MAX_CATEGORIES])

    @property
    def width(self) -> int:
        return 3 * len(self.distance_spread) + len(self.flagged) + 3 + len(self.categories)

    def __call__(self, pools: Pools) -> np.ndarray:
        """float32 [N, width]. A rare or unseen category sets none of the last columns."""
        level = self.attribute_scale(pools.values)
        distance = np.clip(centre_within_pools(level, pools.sizes) / self.distance_spread, -_LIMIT, _LIMIT)
        category = pools.category_codes(self.categories)[:, None] == np.arange(len(self.categories))
        post = np.column_stack([zero_missing(self.post_scale(_post(pools))), pools.hourly, category])
        views = [zero_missing(2 * pools.scaled - 1), zero_missing(level), distance]
        flags = np.isnan(pools.values[:, self.flagged])
        return np.concatenate([*views, flags, per_bid(post, pools.sizes)], axis=1, dtype=np.float32)


def _post(pools: Pools) -> np.ndarray:
    return np.column_stack([pools.sizes, pools.budget]).astype(np.float32)


def _signed_log(values: np.ndarray) -> np.ndarray:
    return np.copysign(np.log(1 + np.abs(values)), values)


def _usable(spread: np.ndarray) -> np.ndarray:
    """1 in place of a spread that is only rounding noise."""
    return np.where(spread > 1e-5, spread, 1).astype(np.float32)
