"""The paper's country match: how much more often than by chance two countries meet in a category's hires."""

import numpy as np
import pandas as pd

from gigsignal.hiring.country import FOLDS, PAIR

_PRIOR_HIRES = 5
"""Added to both the observed and the expected hires, which draws a rare pair toward 0."""
_MARGINS = np.array([[1, 1, 1], [1, 1, 0], [1, 0, 1], [1, 0, 0]])
"""Within a category, hires are counted by the pair of countries, by each country alone, and in all."""

Hires = list[tuple[str, str, str, int, int]]
"""Category, employer's country, contractor's country, fold, and the hires of training pools that had them."""


class PaperCountryMatch:
    """The counts of hires by country, kept as arrays that are cheap to send to the executors."""

    def __init__(self, hires: Hires) -> None:
        counted = pd.DataFrame(hires, columns=[*PAIR, "fold", "hires"])
        self._names = [pd.Index(counted[name].unique()) for name in PAIR]
        self._counts = []
        for keys in self._keys(counted):
            rows, distinct = pd.factorize(keys)
            by_fold = np.zeros((len(distinct) + 1, FOLDS + 1))  # the last row is for any other key
            np.add.at(by_fold, (rows, counted.fold.to_numpy(int)), counted.hires.to_numpy(float))
            self._counts.append((pd.Index(distinct), by_fold.sum(axis=1, keepdims=True) - by_fold))

    def of(self, bids: pd.DataFrame) -> np.ndarray:
        """The match of each bid, from the hires of the other folds. `bids` has the columns `PAIR` and `fold`."""
        together, employer, contractor, everyone = (
            outside_fold[known.get_indexer(keys), bids.fold]
            for (known, outside_fold), keys in zip(self._counts, self._keys(bids), strict=True)
        )
        expected = employer * contractor / np.maximum(everyone, 1)
        match = np.log((together + _PRIOR_HIRES) / (expected + _PRIOR_HIRES))
        return np.where(bids.employer_country.isna() | bids.country.isna(), np.nan, match)

    def of_pool(
        self, category: str, employer_country: str | None, countries: list[str | None], fold: int
    ) -> np.ndarray:
        return self.of(
            pd.DataFrame(dict(zip([*PAIR, "fold"], (category, employer_country, countries, fold), strict=True)))
        )

    def _keys(self, rows: pd.DataFrame) -> list[np.ndarray]:
        """For each margin, a number for each row."""
        codes = np.array([names.get_indexer(rows[name]) + 1 for name, names in zip(PAIR, self._names, strict=True)])
        sizes = [len(names) + 1 for names in self._names]
        return [np.ravel_multi_index(tuple(codes * margin[:, None]), sizes) for margin in _MARGINS]
