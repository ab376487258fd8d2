"""Running totals of events, looked up as of any time."""

import numpy as np
import pandas as pd

from gigsignal.numerics.compiled import compiled

NEVER = np.iinfo(np.int64).max
"""The time of an event that has not happened."""
UNKNOWN = np.iinfo(np.int64).min
"""The time of a lookup whose real time is unknown. No event comes before it."""


class Ledger:
    """Events that each belong to an account, such as a contractor, or a contractor in one category.

    Accounts and times are int64. Events at the same time are added in the order given.
    """

    def __init__(self, accounts: np.ndarray, times: np.ndarray) -> None:
        self._order = np.lexsort((times, accounts))
        self._accounts, self._times = accounts[self._order], times[self._order]
        distinct, starts = np.unique(self._accounts, return_index=True)
        self._index, self._bounds = pd.Index(distinct), np.append(starts, len(times))

    def latest(self, accounts: np.ndarray, before: np.ndarray) -> np.ndarray:
        """For each lookup, returns the index of its account's last event strictly before its time, or -1."""
        positions = self._position(accounts, before)
        return np.where(positions < 0, -1, self._order[positions]) if len(self._order) else positions

    def totals(self, values: np.ndarray, accounts: np.ndarray, before: np.ndarray) -> np.ndarray:
        """Sums `values` [k, events] over each account's events strictly before the lookup's time, to [k, lookups]."""
        # Each account is summed alone. Differences of one long sum would carry rounding from other accounts' events.
        running = pd.DataFrame(values.T[self._order]).groupby(self._accounts).cumsum().to_numpy(float)
        return np.hstack([running.T, np.zeros((len(values), 1))]).take(self._position(accounts, before), axis=1)

    def _position(self, accounts: np.ndarray, before: np.ndarray) -> np.ndarray:
        # A copy, because numba would compile the search again for a read-only array.
        return _search(self._times, self._bounds, self._index.get_indexer(accounts), np.array(before))


@compiled()
def _search(times: np.ndarray, bounds: np.ndarray, accounts: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Runs a binary search for each lookup among its account's events, which lie between two of `bounds`."""
    positions = np.empty_like(accounts)
    for lookup, account in enumerate(accounts):
        start, end = (bounds[account], bounds[account + 1]) if account >= 0 else (0, 0)
        low, high = start, end
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if times[middle] < before[lookup] else (low, middle)
        positions[lookup] = low - 1 if low > start else -1
    return positions
