"""The middle of the sandwich estimator, with clusters of pools as its units, in bounded memory."""

import numpy as np

from gigsignal.hiring.model.fast_sums import pool_sums, products


class ClusterScores:
    """Adds up each cluster's gradient, wherever its pools lie.

    Past `limit` clusters, they are merged by hash into that many. Unions of independent clusters are independent too,
    so the errors stay valid, and only gain a relative noise of about 1 / sqrt(2 * limit).
    """

    def __init__(self, columns: int, limit: int) -> None:
        self._limit, self._merged = limit, False
        self._alone, self._products_alone = 0, np.zeros((columns, columns))
        self._clusters, self._scores, self._rows = [np.empty(0, np.int64)], [np.empty((0, columns))], 0

    def add(self, clusters: np.ndarray, scores: np.ndarray) -> None:
        """Takes the pools' clusters [P], 0 for a pool that is independent, and their gradients [P, K]."""
        alone = scores[clusters == 0] if clusters.any() else scores
        self._alone += len(alone)
        self._products_alone += products(alone)
        self._clusters.append(clusters[clusters != 0])
        self._scores.append(scores[clusters != 0])
        self._rows += len(scores) - len(alone)
        if self._rows > 2 * self._limit:
            self._compact()

    def finish(self) -> tuple[np.ndarray, int]:
        """The sum [K, K] of each unit's gradient times itself, and the number of units."""
        self._compact()
        return self._products_alone + products(self._scores[0]), self._alone + self._rows

    def _compact(self) -> None:
        clusters = np.concatenate(self._clusters)
        if not self._merged and len(clusters) > self._limit:
            self._merged = len(np.unique(clusters)) > self._limit
        if self._merged:
            clusters %= self._limit
        order = np.argsort(clusters, kind="stable")
        names, starts = np.unique(clusters[order], return_index=True)
        totals = pool_sums(np.concatenate(self._scores)[order], starts)
        self._clusters, self._scores, self._rows = [names], [totals], len(names)
