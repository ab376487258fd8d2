"""Country match: how a pair of countries fares, against the hires that its bids would get by chance."""

import numpy as np
import pandas as pd
from scipy.special import gammaln

FOLDS = 5
NO_FOLD = FOLDS
"""The fold of a pool that does not train, so that its hire is never counted."""
PAIR = ["category", "employer_country", "country"]

Matches = list[tuple[list[str], list[float]]]
"""Each cell's countries, with its category if it has one, and its match as each fold, and then `NO_FOLD`, sees it."""

_LEVELS = (PAIR[1:], PAIR)
"""A pair of countries in one category is drawn toward that pair in all categories."""
_MOST_SAY, _MARGIN_PRIOR, _ROUNDS = 50, 5, 20
_PRIOR_HIRES = 5.0 * 2 ** np.arange(10)
_FEWEST_EXPECTED = 1
"""A cell with fewer expected hires would hardly differ from the level before, so it is not stored."""


def estimate_matches(counts: pd.DataFrame) -> Matches:
    """`counts` has `PAIR`, `fold`, and the `hires` and `expected` hires of the training pools' bids."""
    if counts.empty:
        return []
    in_fold = counts.fold.to_numpy()[:, None] == np.arange(FOLDS + 1)
    hires, expected = (counts[name].to_numpy(float)[:, None] * ~in_fold for name in ("hires", "expected"))
    alone, ratio, matches = np.ones(hires.shape), np.ones(hires.shape), Matches()
    for keys in _LEVELS:
        cell, cells = pd.MultiIndex.from_frame(counts[keys]).factorize(sort=True)
        first_rows, observed = np.unique(cell, return_index=True)[1], _sums(hires, cell)
        pairs = counts[keys].iloc[first_rows].assign(shared=lambda rows: rows.employer_country == rows.country)
        is_stored = _sums(expected, cell)[:, NO_FOLD] >= _FEWEST_EXPECTED
        is_stored |= pairs.shared.to_numpy() & ("category" not in keys)
        each_alone, when_shared = _margins(pairs, observed, _sums(expected * alone * ratio, cell))
        alone *= each_alone[cell]
        foreseen = _sums(expected * alone * ratio, cell) * when_shared
        prior = _likeliest_prior(observed, foreseen)
        ratio *= np.where(is_stored[:, None], when_shared * (observed + prior) / (foreseen + prior), 1)[cell]
        values = np.log(ratio[first_rows]).round(4)
        matches += zip(map(list, cells[is_stored]), values[is_stored].tolist(), strict=True)
    return matches


def _margins(pairs: pd.DataFrame, hires: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair, the factor on its hires that its two countries have with anybody, and that of sharing a country.

    The first is no match, and may be one star's doing. No pair counts as more than `_MOST_SAY` hires, or the largest
    employers' tastes would pass for everybody's.
    """
    within = pairs.columns.intersection(["category"])
    groups = [pairs.groupby([*within, name]).ngroup().to_numpy() for name in ("country", "employer_country")]
    groups.append(pairs.shared.to_numpy(int))
    factors = np.ones((len(groups), *hires.shape))
    for _ in range(_ROUNDS):
        for factor, group in zip(factors, groups, strict=True):
            foreseen = expected * factors.prod(axis=0)
            weight = _MOST_SAY / (foreseen + _MOST_SAY)
            observed, fitted = (_sums(values * weight, group)[group] for values in (hires, foreseen))
            factor *= (observed + _MARGIN_PRIOR) / (fitted + _MARGIN_PRIOR * factor)
        factors[2, ~pairs.shared.to_numpy()] = 1
    return factors[0] * factors[1], factors[2]


def _sums(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(group, column) for column in values.T])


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

    def of_pool(
        self, category: str, employer_country: str | None, countries: list[str | None], fold: int
    ) -> np.ndarray:
        """The same for one pool's bidders, without the cost of a frame."""
        return np.array(
            [employer_country and own and self._finest(category, employer_country, own)[fold] for own in countries],
            float,
        )

    def _finest(self, *cell: str) -> list[float]:
        known = (self._matches.get(cell[-len(keys) :]) for keys in reversed(_LEVELS))
        return next(filter(None, known), [0.0] * (FOLDS + 1))
