"""What the logit reports beside its estimates, from one last pass over the pools."""

from dataclasses import dataclass

import numpy as np

from gigsignal.hiring.model.clusters import ClusterScores
from gigsignal.hiring.model.newton import Estimate
from gigsignal.hiring.model.pieces import Piece

_MAX_CLUSTERS = 2**17  # For the fit to all pools. The categories share as many again, by their pools.
_MIN_CLUSTER_LIMIT = 1024


@dataclass(frozen=True)
class Inference:
    estimate: Estimate
    pools: int
    clusters: int
    """An independent pool counts as one."""
    score_products: np.ndarray
    """[K, K]: the sum of each cluster's gradient times itself."""
    responsiveness: float
    """The mean of p (1 - p) over bids: how far probabilities move with utility."""
    elasticity_per_weight: np.ndarray
    """[K]: the mean own elasticity if the weight were 1. NaN for a flag."""


class InferenceTotals:
    """Gathers the `Inference` of a fit that has the given share of all pools."""

    def __init__(self, estimate: Estimate, share: float) -> None:
        self._estimate, columns = estimate, len(estimate.weights)
        self._scores = ClusterScores(columns, max(_MIN_CLUSTER_LIMIT, round(share * _MAX_CLUSTERS)))
        self._pools, self._bids, self._squared_chances = 0, 0, 0.0
        self._elasticities, self._elastic_bids = np.zeros((2, columns))

    def add(self, piece: Piece) -> None:
        chances, expected = piece.differences.expected(self._estimate.weights)
        self._scores.add(piece.clusters, -expected)
        self._pools += len(expected)
        self._bids += len(chances)
        self._squared_chances += float(chances @ chances)
        unflagged = slice(len(piece.elasticities.bids))
        self._elasticities[unflagged] += piece.elasticities.total(expected)
        self._elastic_bids[unflagged] += piece.elasticities.bids

    def finish(self) -> Inference:
        products, clusters = self._scores.finish()
        responsiveness = (self._pools - self._squared_chances) / self._bids
        elasticity = self._elasticities / np.where(self._elastic_bids > 0, self._elastic_bids, np.nan)
        return Inference(self._estimate, self._pools, clusters, products, responsiveness, elasticity)
