"""Country match: how much more often than by chance two countries meet in a category's hires."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

FOLDS = 5
NO_FOLD = FOLDS
"""The fold of a pool whose hire is in no table."""
PAIR = ["category", "employer_country", "country"]
_PRIOR_HIRES = 5
"""Added to both the observed and the expected hires, which draws a rare pair toward 0."""


@dataclass(frozen=True)
class CountryMatch:
    hires: list[tuple[str, str, str, int, int]]
    """Category, employer's country, contractor's country, fold, and the hires of training pools that had them."""

    def of(self, bids: pd.DataFrame) -> np.ndarray:
        """The match of each bid, from the hires of the other folds. `bids` has the columns `PAIR` and `fold`."""
        together, employer, contractor, everyone = (self._outside_own_fold(bids, keys) for keys in self._counts)
        expected = employer * contractor / np.maximum(everyone, 1)
        match = np.log((together + _PRIOR_HIRES) / (expected + _PRIOR_HIRES))
        return np.where(bids.employer_country.isna() | bids.country.isna(), np.nan, match)

    @cached_property
    def _counts(self) -> dict[tuple[str, ...], pd.DataFrame]:
        """Hires by fold: for each pair, each side of it, and each category."""
        hires = pd.DataFrame(self.hires, columns=[*PAIR, "fold", "hires"])
        margins = [PAIR, PAIR[:2], PAIR[::2], PAIR[:1]]
        return {tuple(keys): hires.groupby([*keys, "fold"]).hires.sum().unstack(fill_value=0) for keys in margins}

    def _outside_own_fold(self, bids: pd.DataFrame, keys: tuple[str, ...]) -> np.ndarray:
        wanted = pd.MultiIndex.from_frame(bids[list(keys)]) if len(keys) > 1 else pd.Index(bids[keys[0]])
        counts = self._counts[keys]
        by_fold = np.vstack([counts.reindex(columns=range(FOLDS + 1), fill_value=0), np.zeros(FOLDS + 1)])
        outside = by_fold.sum(axis=1, keepdims=True) - by_fold
        return outside[counts.index.get_indexer(wanted), bids.fold]
