"""Arithmetic within pools. Bids lie flat in pool order, and `sizes` [P] says where pools end. No pool is empty."""

import numpy as np

_ROUNDING_NOISE = 1e-12
_SLICE_BIDS = 4096


def starts_of(sizes: np.ndarray) -> np.ndarray:
    """The row of each pool's first bid."""
    return np.cumsum(sizes, dtype=np.int64) - sizes


def rows_of(sizes: np.ndarray, pools: np.ndarray) -> np.ndarray:
    """The rows of the given pools' bids, pool after pool."""
    taken = sizes[pools]
    return np.repeat(starts_of(sizes)[pools] - starts_of(taken), taken) + np.arange(taken.sum())


def slices_of(sizes: np.ndarray, bids: int = _SLICE_BIDS) -> list[tuple[slice, slice]]:
    """Runs of whole pools with about `bids` bids, as slices of pools and of rows. The default fits a CPU's cache."""
    if not len(sizes):
        return []
    starts = starts_of(sizes)
    firsts = np.flatnonzero(np.diff(starts // bids, prepend=-1))
    pools, rows = [*firsts.tolist(), len(sizes)], [*starts[firsts].tolist(), int(starts[-1] + sizes[-1])]
    return [(slice(*pools[run : run + 2]), slice(*rows[run : run + 2])) for run in range(len(firsts))]


def per_pool(reduce: np.ufunc, values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """[N, ...] reduced to [P, ...]."""
    return reduce.reduceat(values, starts_of(sizes), axis=0)


def per_bid(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """[P, ...] repeated to [N, ...]."""
    return np.repeat(values, sizes, axis=0)


def pool_means(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """[P, A]: the mean of each pool's known values [N, A], or NaN where it has none."""
    known = per_pool(np.add, (~np.isnan(values)).astype(values.dtype), sizes)
    return per_pool(np.add, zero_missing(values), sizes) / np.where(known > 0, known, np.nan)


def centre_within_pools(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each value [N, A] less the mean of its pool's known ones. A missing value takes that mean, so it gives 0."""
    known = ~np.isnan(values)
    filled, weights = zero_missing(values), known.astype(values.dtype)
    means = per_pool(np.add, filled, sizes) / np.maximum(per_pool(np.add, weights, sizes), 1)
    filled -= per_bid(means, sizes)
    filled *= weights
    return filled


def zero_missing(values: np.ndarray) -> np.ndarray:
    """NaN replaced by 0, without the unpredictable branches that make `np.where` several times slower."""
    return np.fmax(values, 0) + np.fmin(values, 0)


def softmax_within_pools(utilities: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Choice probabilities [N] from utilities [N]."""
    weights = np.exp(utilities - per_bid(per_pool(np.maximum, utilities, sizes), sizes))
    return weights / per_bid(per_pool(np.add, weights, sizes), sizes)


def scale_within_pools(values: np.ndarray, sizes: np.ndarray, spans: np.ndarray | None = None) -> np.ndarray:
    """Attributes [N, A] scaled to [0, 1] within each pool, as float32. Constant gives 0, and missing stays NaN.

    `spans` [P, A], if given, receives each pool's highest value less its lowest.
    """
    scaled = np.empty(values.shape, np.float32)
    for pools, rows in slices_of(sizes):
        block, counts = np.ascontiguousarray(values[rows], np.float64), sizes[pools]
        low, high = per_pool(np.fmin, block, counts), per_pool(np.fmax, block, counts)
        # Equal averages summed in another order differ in their last bits. That noise must not be scaled to 0 and 1.
        varies = high - low > _ROUNDING_NOISE * np.maximum(np.abs(low), np.abs(high))
        np.divide(block - per_bid(low, counts), per_bid(np.where(varies, high - low, np.inf), counts), out=scaled[rows])
        if spans is not None:
            spans[pools] = np.where(varies, high - low, 0)
    return scaled
