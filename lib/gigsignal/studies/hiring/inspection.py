"""What a network has learned: the paper's Figure 2, and the sensitivity analysis that its abstract promises."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import per_pool, starts_of

Scorer = Callable[[np.ndarray], np.ndarray]
"""Maps scaled attributes [N, A] to the utilities [models, N] of one or more seeds."""

_LEVELS = np.linspace(0, 1, 11).round(1)
_PERPLEXITY = 30


def embedding(pools: Pools, encode: Callable[[np.ndarray], np.ndarray], seed: int) -> pd.DataFrame:
    """t-SNE of each pool's winner and one of its losers: as the logit sees them, and in the last hidden layer."""
    others = np.random.default_rng(seed).integers(1, pools.sizes)
    losers = starts_of(pools.sizes) + (pools.winner + others) % pools.sizes
    bids = pools.scaled[np.concatenate([pools.winner_rows, losers])]
    hired = np.arange(len(bids)) < len(pools)
    tsne = TSNE(perplexity=min(_PERPLEXITY, (len(bids) - 1) / 3), init="random", random_state=seed % 2**32)
    with threadpool_limits(1):  # Its sums, and so the whole picture, would depend on the threads' timing.
        frames = [
            pd.DataFrame(tsne.fit_transform(points), columns=["x", "y"]).assign(space=space, hired=hired)
            for space, points in (("attributes", bids), ("network", encode(bids)))
        ]
    return pd.concat(frames, ignore_index=True)


def sensitivity(
    pools: Pools, attributes: list[str], scorers: Mapping[str, Scorer], paired: int, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The mean chance of one random bidder a pool, as one or two of their scaled attributes run from 0 to 1.

    Pairs are taken among the `paired` attributes that move the `dcm` scorer most.
    """
    rows = starts_of(pools.sizes) + np.random.default_rng(seed).integers(pools.sizes)
    probes = {model: _Probe.of(scorer, pools, rows) for model, scorer in scorers.items()}
    movable = _varying_attributes(pools.scaled, attributes)
    single = pd.DataFrame(
        [
            (model, name, level, probe.chance([(columns, level)]))
            for (model, probe), (name, columns), level in product(probes.items(), movable.items(), _LEVELS)
        ],
        columns=["model", "attribute", "level", "probability"],
    )
    swings = single[single.model == "dcm"].groupby("attribute").probability.agg(np.ptp)
    strongest = swings.sort_values(ascending=False, kind="stable").index[:paired]
    pairs = pd.DataFrame(
        [
            (first, second, x, y, probes["dcm"].chance([(movable[first], x), (movable[second], y)]))
            for (first, second), x, y in product(combinations(strongest, 2), _LEVELS[::2], _LEVELS[::2])
        ],
        columns=["attribute", "other_attribute", "level", "other_level", "probability"],
    )
    return single, pairs


@dataclass(frozen=True)
class _Probe:
    scorer: Scorer
    bids: np.ndarray
    rivals: np.ndarray
    """[models, P]: the log-sum-exp of the other bids' utilities, which stay as they are."""

    @classmethod
    def of(cls, scorer: Scorer, pools: Pools, rows: np.ndarray) -> "_Probe":
        utilities = scorer(pools.scaled).T.astype(np.float64)
        utilities[rows] = -np.inf
        return cls(scorer, pools.scaled[rows], per_pool(np.logaddexp, utilities, pools.sizes).T)

    def chance(self, changes: list[tuple[list[int], float]]) -> float:
        bids = self.bids.copy()
        for columns, level in changes:
            bids[:, columns] = level
        return float(expit(self.scorer(bids) - self.rivals).mean())


def _varying_attributes(scaled: np.ndarray, attributes: list[str]) -> dict[str, list[int]]:
    """Attributes that vary. Those that scale alike, as price and price_budget do, can only move together."""
    groups: dict[str, list[int]] = {}
    for column in np.flatnonzero(scaled.any(axis=0)).tolist():
        alike = (
            name for name, group in groups.items() if np.allclose(scaled[:, column], scaled[:, group[0]], atol=1e-4)
        )
        groups.setdefault(next(alike, attributes[column]), []).append(column)
    return groups
