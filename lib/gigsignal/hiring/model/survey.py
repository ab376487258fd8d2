"""A summary of the training pools, gathered in one pass and in bounded memory."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gigsignal.errors import InputError
from gigsignal.hiring.model.pools import Pools, regroup

PriceRange = dict[str, dict[str, list[float]]]
"""Price type (`fixed`, `hourly`), then attribute (`price`, `price_budget`), then the lowest and highest value."""

_SAMPLE_BIDS = 100_000
_LARGE_SAMPLE_BIDS = 320_000
_CHUNK_BIDS = 16_384


@dataclass(frozen=True)
class Survey:
    attributes: list[str]
    pools: int
    categories: dict[str, int]
    """Pools in each category, the largest first."""
    missing_together: list[list[int]]
    """Groups of attributes that are missing on exactly the same bids, so that one flag serves each group."""
    price_range: PriceRange
    large_sample: Pools
    """A bounded sample of the pools, taken at even intervals."""

    @classmethod
    def of(cls, blocks: Iterable[Pools], attributes: Sequence[str]) -> "Survey":
        categories: Counter[str] = Counter()
        both_missing = np.zeros((len(attributes), len(attributes)))
        price_range: PriceRange = {}
        sample = [Pools.of([], np.empty((0, len(attributes))))]
        stride = 1
        for chunk in regroup(blocks, _CHUNK_BIDS):
            sample.append(chunk.take((categories.total() + np.arange(len(chunk))) % stride == 0))
            if sum(len(part.values) for part in sample) > _LARGE_SAMPLE_BIDS:
                sample, stride = [_every(2, Pools.concatenate(sample))], stride * 2
            categories.update(chunk.category.tolist())
            if (missing := np.isnan(chunk.values)).any():
                flags = missing.astype(np.float32)
                both_missing += flags.T @ flags
            _extend_price_range(price_range, chunk, list(attributes))
        if not categories:
            raise InputError("No pool can train the hiring model: each needs two or more bids and exactly one hire.")
        by_size = dict(sorted(categories.items(), key=lambda item: (-item[1], item[0])))
        groups = _missing_together(both_missing)
        return cls(list(attributes), categories.total(), by_size, groups, price_range, Pools.concatenate(sample))

    @cached_property
    def sample(self) -> Pools:
        """A part of the large sample, which is enough for means and quantiles."""
        stride = 1
        while self.large_sample.sizes[::stride].sum() > _SAMPLE_BIDS and stride < len(self.large_sample):
            stride *= 2
        return _every(stride, self.large_sample)

    @property
    def flagged(self) -> list[int]:
        """The first attribute of each group that goes missing together."""
        return [group[0] for group in self.missing_together]


def _every(stride: int, pools: Pools) -> Pools:
    return pools.take(np.arange(len(pools)) % stride == 0)


def _missing_together(both_missing: np.ndarray) -> list[list[int]]:
    counts = np.diag(both_missing)
    groups: dict[int, list[int]] = {}
    for attribute in np.flatnonzero(counts).tolist():
        same = (both_missing[attribute] == counts[attribute]) & (counts == counts[attribute])
        groups.setdefault(int(same.argmax()), []).append(attribute)
    return list(groups.values())


def _extend_price_range(price_range: PriceRange, pools: Pools, attributes: list[str]) -> None:
    hourly = np.repeat(pools.hourly, pools.sizes)
    for name in (name for name in ("price", "price_budget") if name in attributes):
        prices = pools.values[:, attributes.index(name)]
        for price_type, of_type in (("fixed", ~hourly), ("hourly", hourly)):
            seen = prices[of_type & ~np.isnan(prices)]
            if len(seen):
                low, high = price_range.setdefault(price_type, {}).get(name, (np.inf, -np.inf))
                price_range[price_type][name] = [min(low, float(seen.min())), max(high, float(seen.max()))]
