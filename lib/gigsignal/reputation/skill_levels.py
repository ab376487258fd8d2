"""How highly the market has lately rated work in each skill, and work of any kind."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from gigsignal.history.ledger import Ledger
from gigsignal.numerics.time_units import DAY
from gigsignal.reputation.context import Calendar
from gigsignal.reputation.scans import SUM_UNIT, fading, running_sums

HALF_LIFE_DAYS = {"weeks": 14, "months": 90, "years": 1000}
WEEKLY_SCHEMA = "skill int, week long, weight long, total long"

_WEEK = 7 * DAY
_PRIOR_COUNT = 10.0
_RECENT = list(HALF_LIFE_DAYS).index("months")


def weekly_entries(mixtures: sparse.csr_array, rated: np.ndarray, ratings: np.ndarray) -> pd.DataFrame:
    """A row for each contract and learned skill in its mixture. `weight` and `total` count in `SUM_UNIT`."""
    shares = mixtures.tocoo()
    return pd.DataFrame(
        {
            "skill": shares.col,
            "week": rated[shares.row] // _WEEK,
            "weight": np.rint(shares.data / SUM_UNIT).astype(np.int64),
            "total": np.rint(shares.data * ratings[shares.row] / SUM_UNIT).astype(np.int64),
        }
    )


def weekly_sums(entries: pd.DataFrame) -> pd.DataFrame:
    return entries.groupby(["skill", "week"], as_index=False).sum()


@dataclass(frozen=True)
class Levels:
    """[rows, half-lives]: fading means of the ratings in earlier whole weeks, less the usual rating."""

    skills: np.ndarray
    market: np.ndarray
    unseen: sparse.csr_array
    """The mixtures, with each skill scaled by the share of its recent level that is prior, for lack of ratings."""

    @property
    def stacked(self) -> np.ndarray:
        return np.c_[self.skills, self.market]


class SkillLevels:
    def __init__(self, calendar: Calendar, usual: float) -> None:
        """Levels are shrunk toward the `usual` rating, by as much in a part of the market as in the whole of it."""
        weekly, self._usual, self._prior = calendar.weekly, usual, _PRIOR_COUNT * calendar.coverage
        self._skills = _FadingSums(weekly.skill.to_numpy(np.int64), weekly)
        overall = weekly_sums(weekly.assign(skill=0))
        self._market = _FadingSums(overall.skill.to_numpy(np.int64), overall)

    def at(self, mixtures: sparse.csr_array, times: np.ndarray) -> Levels:
        """The levels for each mixture of skills, at its time."""
        shares, weeks = mixtures.tocoo(), times // _WEEK
        in_skills = self._skills.before(shares.col, weeks[shares.row])
        return self._levels(shares, in_skills, self._market.before(np.zeros_like(weeks), weeks))

    def among_others(self, mixtures: sparse.csr_array, contracts: pd.DataFrame, owners: np.ndarray) -> Levels:
        """The levels when each contract was rated, without its contractor's own ratings.

        A rating is discounted by these, so one that raised them could lower its contractor's reputation.
        """
        shares, rated = mixtures.tocoo(), contracts.rated.to_numpy()
        own = weekly_entries(mixtures, rated, contracts.rating.to_numpy())
        pairs, weeks = owners[shares.row] * mixtures.shape[1] + shares.col, rated // _WEEK
        in_skills = self._skills.before(shares.col, weeks[shares.row])
        in_skills -= _FadingSums(pairs, own).before(pairs, weeks[shares.row])
        in_market = self._market.before(np.zeros_like(weeks), weeks)
        in_market -= _FadingSums(owners[shares.row], own).before(owners, weeks)
        return self._levels(shares, in_skills, in_market)

    def _levels(self, shares: sparse.coo_array, in_skills: np.ndarray, in_market: np.ndarray) -> Levels:
        by_row = sparse.csr_array((shares.data, (shares.row, np.arange(shares.nnz))), (shares.shape[0], shares.nnz))
        unseen = shares.data * self._prior / (in_skills[:, _RECENT] + self._prior)
        mixtures = sparse.csr_array((unseen, (shares.row, shares.col)), shares.shape)
        return Levels(by_row @ self._shrunk(in_skills), self._shrunk(in_market), mixtures)

    def _shrunk(self, sums: np.ndarray) -> np.ndarray:
        weights, totals = np.hsplit(sums, 2)
        return (totals - self._usual * weights) / (weights + self._prior)


class _FadingSums:
    """Each account's weights and then its totals, with a column of both for each half-life."""

    def __init__(self, accounts: np.ndarray, entries: pd.DataFrame) -> None:
        order = np.lexsort((entries.week, accounts))
        accounts, self._weeks = accounts[order], np.append(entries.week.to_numpy(np.int64)[order], 0)
        first = np.diff(accounts, prepend=-1) != 0
        values = SUM_UNIT * entries[["weight", "total"]].to_numpy(float)[order].repeat(len(HALF_LIFE_DAYS), axis=1)
        sums = running_sums(values, first, _kept(np.diff(self._weeks[:-1], prepend=0)))
        # The last row is zero, for lookups with nothing before them.
        self._sums, self._ledger = np.pad(sums, ((0, 1), (0, 0))), Ledger(accounts, self._weeks[:-1])

    def before(self, accounts: np.ndarray, weeks: np.ndarray) -> np.ndarray:
        rows = self._ledger.latest(accounts.astype(np.int64), weeks)
        return self._sums[rows] * _kept(weeks - self._weeks[rows])


def _kept(weeks: np.ndarray) -> np.ndarray:
    return np.tile(fading(weeks.clip(min=0)[:, None] * _WEEK, np.array(list(HALF_LIFE_DAYS.values()))), 2)
