"""Country match: how a pair of countries fares, against the hires that its bids would get by chance."""

import numpy as np
import pandas as pd
from scipy.special import gammaln

FOLDS = 5
NO_FOLD = FOLDS
"""The fold of a pool that does not train, so that its hire is never counted."""
PAIR = ["category", "employer_country", "country"]

Matches = list[tuple[list[str], list[float]]]
"""Each cell's values of the last few of `PAIR`, and its match as each fold, and then `NO_FOLD`, sees it."""

_LEVELS = (PAIR[2:], PAIR[1:], PAIR)
"""Each level's cells are drawn toward the cell of the level before."""
_PRIOR_HIRES = 5.0 * 2 ** np.arange(10)
_FEWEST_EXPECTED = 1
"""A cell with fewer expected hires would hardly differ from the level before, so it is not stored."""


def estimate_matches(counts: pd.DataFrame) -> Matches:
    """`counts` has `PAIR`, `fold`, and the `hires` and `expected` hires of the training pools' bids."""
    in_fold = counts.fold.to_numpy()[:, None] == np.arange(FOLDS + 1)
    hires, expected = (counts[name].to_numpy(float)[:, None] * ~in_fold for name in ("hires", "expected"))
    ratio, matches = np.ones(hires.shape), Matches()
    for keys in _LEVELS if len(counts) else ():
        cell, cells = pd.MultiIndex.from_frame(counts[keys]).factorize(sort=True)
        observed, by_chance, foreseen = (
            pd.DataFrame(values).groupby(cell).sum().to_numpy() for values in (hires, expected, expected * ratio)
        )
        is_stored = by_chance[:, NO_FOLD] >= _FEWEST_EXPECTED
        prior = _likeliest_prior(observed, foreseen)
        ratio *= np.where(is_stored[:, None], (observed + prior) / (foreseen + prior), 1)[cell]
        values = np.log(ratio[np.unique(cell, return_index=True)[1]]).round(4)
        matches += zip(map(list, cells[is_stored]), values[is_stored].tolist(), strict=True)
    return matches


def _likeliest_prior(observed: np.ndarray, foreseen: np.ndarray) -> np.ndarray:
    """For each fold, how many hires to add to both counts. The less that cells truly differ, the more it is."""
    likelihoods = [
        (gammaln(observed + k) - gammaln(k) + k * np.log(k) - (observed + k) * np.log(foreseen + k)).sum(axis=0)
        for k in _PRIOR_HIRES
    ]
    return _PRIOR_HIRES[np.argmax(likelihoods, axis=0)]


class CountryMatch:
    def __init__(self, matches: Matches) -> None:
        self._matches = {tuple(cell): by_fold for cell, by_fold in matches}

    def of(self, bids: pd.DataFrame) -> np.ndarray:
        """The match of each bid, from the other folds' pools. `bids` has the columns `PAIR` and `fold`."""
        groups = bids.groupby(PAIR, observed=True, dropna=False, sort=False).ngroup().to_numpy()
        cells = bids[PAIR].iloc[np.unique(groups, return_index=True)[1]].to_numpy(object)
        by_fold = np.array([self._finest(*cell) for cell in cells]).reshape(-1, FOLDS + 1)
        return np.where(bids.employer_country.isna() | bids.country.isna(), np.nan, by_fold[groups, bids.fold])

    def _finest(self, *cell: str) -> list[float]:
        known = (self._matches.get(cell[-len(keys) :]) for keys in reversed(_LEVELS))
        return next(filter(None, known), [0.0] * (FOLDS + 1))
