"""The default network's inputs: four encodings of each attribute, flags for missing values, and the post's own."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import centre_within_pools, per_bid, zero_missing
from gigsignal.hiring.model.survey import Survey
from gigsignal.settings.attributes import TRACK_RECORD

_MAX_CATEGORIES = 32
_MIN_CATEGORY_POOLS = 5
_RAMPS = 4
_LIMIT = 3.95  # Inputs are clipped at this many standard deviations, so that no output can grow without bound.


@dataclass(frozen=True)
class LogScale:
    """Converts columns in any unit to a standardised, signed logarithm."""

    unit: np.ndarray
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "LogScale":
        magnitudes = [np.abs(column[np.abs(column) > 0]) for column in values.T]
        unit = np.array([max(np.quantile(seen, 0.1), 1e-7) if len(seen) else 1 for seen in magnitudes], np.float32)
        logs = [column[~np.isnan(column)].astype(np.float64) for column in _signed_log(values / unit).T]
        centre = np.array([seen.mean() if len(seen) else 0 for seen in logs], np.float32)
        return cls(unit, centre, _nonzero_spread(np.array([seen.std() if len(seen) else 0 for seen in logs])))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.clip((_signed_log(values / self.unit) - self.centre) / self.spread, -_LIMIT, _LIMIT)


@dataclass(frozen=True)
class Ramps:
    """A piecewise-linear embedding: each ramp rises from -1 to 1 between two quantiles of one column."""

    column: np.ndarray
    middle: np.ndarray
    slope: np.ndarray

    @classmethod
    def of(cls, levels: np.ndarray, columns: Iterable[int]) -> "Ramps":
        ramps: list[tuple[int, float, float]] = []
        for column in columns:
            known = levels[~np.isnan(levels[:, column]), column]
            quantiles = np.quantile(known, np.linspace(0.01, 0.99, _RAMPS + 1)) if len(known) else known
            knots = np.unique(quantiles.round(3))
            if len(knots) > 2:
                ramps += [(column, (low + high) / 2, 2 / (high - low)) for low, high in pairwise(knots)]
        ramped, middles, slopes = np.array(ramps, np.float32).reshape(-1, 3).T
        return cls(ramped.astype(np.int64), middles.copy(), slopes.copy())

    def __call__(self, levels: np.ndarray) -> np.ndarray:
        """A missing value is encoded like the mean. The missing-value flag tells the two apart."""
        ramps = np.take(levels, self.column, axis=1)
        ramps -= self.middle
        ramps *= self.slope
        return np.clip(ramps, -1, 1, out=ramps)


@dataclass(frozen=True)
class Encoder:
    attribute_scale: LogScale
    attribute_ramps: Ramps
    post_scale: LogScale
    post_ramps: Ramps
    distance_spread: np.ndarray
    flagged: list[int]
    categories: list[str]

    @classmethod
    def of(cls, survey: Survey) -> "Encoder":
        sample, posts = survey.sample, survey.sample.size_and_budget
        scale, post_scale = LogScale.of(sample.values), LogScale.of(posts)
        levels = scale(sample.values)
        spread = _nonzero_spread(centre_within_pools(levels, sample.sizes).std(axis=0))
        common = [name for name, pools in survey.categories.items() if _MIN_CATEGORY_POOLS <= pools < survey.pools]
        # The track record is smooth already. Ramps on it would add a fifth to the inputs, and nothing to the accuracy.
        ramped = [column for column, name in enumerate(survey.attributes) if name not in TRACK_RECORD]
        return cls(
            scale,
            Ramps.of(levels, ramped),
            post_scale,
            Ramps.of(post_scale(posts), range(posts.shape[1])),
            spread,
            survey.flagged,
            common[:_MAX_CATEGORIES],
        )

    @property
    def relative_columns(self) -> slice:
        """The input columns that are relative to the pool: they compare a bid with its rivals."""
        return slice(2 * len(self.distance_spread))

    def __call__(self, pools: Pools) -> np.ndarray:
        """float32 [N, columns], within ±`_LIMIT`. A rare or unseen category leaves all the category columns 0."""
        levels = self.attribute_scale(pools.values)
        distances = np.clip(centre_within_pools(levels, pools.sizes) / self.distance_spread, -_LIMIT, _LIMIT)
        levels, post_levels = zero_missing(levels), zero_missing(self.post_scale(pools.size_and_budget))
        views = [zero_missing(2 * pools.scaled - 1), distances, levels, self.attribute_ramps(levels)]
        flags = np.isnan(pools.values[:, self.flagged])
        category = pools.category_codes(self.categories)[:, None] == np.arange(len(self.categories))
        post = np.column_stack([post_levels, self.post_ramps(post_levels), pools.hourly, category])
        return np.concatenate([*views, flags, per_bid(post, pools.sizes)], axis=1, dtype=np.float32)


def _signed_log(values: np.ndarray) -> np.ndarray:
    return np.copysign(np.log(1 + np.abs(values)), values)


def _nonzero_spread(spread: np.ndarray) -> np.ndarray:
    """Replaces a spread that is only rounding noise with 1."""
    return np.where(spread > 1e-5, spread, 1).astype(np.float32)
