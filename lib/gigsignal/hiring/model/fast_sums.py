"""The two sums that take most of a logit's time, on numpy arrays through torch's kernels."""

import numpy as np
import torch

_REGISTER = 8  # Doubles in a vector register.


def pool_sums(rows: np.ndarray, starts: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """[N, K] summed to [P, K], each row times its weight. Several times faster than `reduceat`."""
    return torch.nn.functional.embedding_bag(
        torch.from_numpy(np.arange(len(rows), dtype=np.int32)),
        torch.from_numpy(np.require(rows, requirements=["C", "W"])),
        torch.from_numpy(starts.astype(np.int32)),
        mode="sum",
        per_sample_weights=None if weights is None else torch.from_numpy(weights),
    ).numpy()


def widened(rows: np.ndarray) -> np.ndarray:
    """A float64 copy, with columns of zeros that fill the last vector register. That can halve `products`' time."""
    wide = np.empty((len(rows), -(-rows.shape[1] // _REGISTER) * _REGISTER))
    wide[:, : rows.shape[1]], wide[:, rows.shape[1] :] = rows, 0
    return wide


def products(rows: np.ndarray) -> np.ndarray:
    """[K, K]: the sum of each row times itself.

    numpy would spread this over threads that `one_thread` cannot hold back, and that crawl beside a busy JVM.
    """
    table = torch.from_numpy(rows)
    return (table.T @ table).numpy()
