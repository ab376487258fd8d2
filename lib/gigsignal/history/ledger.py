"""Running totals of events, looked up as of any time."""

import numpy as np
import pandas as pd

NEVER = np.iinfo(np.int64).max
"""The time of an event that has not happened."""
UNKNOWN = np.iinfo(np.int64).min
"""The time of a question that may see no event at all."""


class Ledger:
    """Events that each belong to an account, such as a contractor, or a contractor in one category.

    Accounts and times are int64. Events at the same time are added in the order given.
    """

    def __init__(self, accounts: np.ndarray, times: np.ndarray) -> None:
        self._order = np.lexsort((times, accounts))
        self._accounts, self._starts = np.unique(accounts[self._order], return_index=True)
        self._times = np.unique(times)
        self._keys = self._key(np.searchsorted(self._accounts, accounts), times)[self._order]

    def latest(self, accounts: np.ndarray, before: np.ndarray) -> np.ndarray:
        """For each question, the index of its account's last event strictly before its time, or -1."""
        return np.append(self._order, -1)[self._position(accounts, before)]

    def totals(self, values: np.ndarray, accounts: np.ndarray, before: np.ndarray) -> np.ndarray:
        """Sums [k, questions] of `values` [k, events] over each account's events strictly before the time asked."""
        # Summed per account: differences of one long sum would carry rounding from other people's later events.
        running = pd.DataFrame(values.T[self._order]).groupby(self._keys // self._span).cumsum().to_numpy(float)
        return np.hstack([running.T, np.zeros((len(values), 1))]).take(self._position(accounts, before), axis=1)

    @property
    def _span(self) -> int:
        return len(self._times) + 1

    def _key(self, account_ranks: np.ndarray, times: np.ndarray) -> np.ndarray:
        return account_ranks * self._span + np.searchsorted(self._times, times)

    def _position(self, accounts: np.ndarray, before: np.ndarray) -> np.ndarray:
        positions = np.full(len(accounts), -1)
        ranks = pd.Index(self._accounts).get_indexer(accounts)
        known = np.flatnonzero(ranks >= 0)
        last = np.searchsorted(self._keys, self._key(ranks[known], before[known])) - 1
        positions[known] = np.where(last >= self._starts[ranks[known]], last, -1)
        return positions
