"""What the tables show of a bidder's past, strictly before the bid."""

import numpy as np

from gigsignal.simulate.catalogue import CATEGORIES, SKILLS, SNAPSHOT
from gigsignal.simulate.columns import Columns, skill_pairs, take

_RATINGS = ("rating", "communication", "quality")
_OUTCOMES = ("completed", "on_time", "on_budget")


class EventTotals:
    """Counts and sums of each key's events before any time. Values are integers, so the sums are exact."""

    def __init__(self, width: int = 0) -> None:
        self._sort_keys = np.empty(0, dtype=np.int64)
        self._values = np.empty((width, 0), dtype=np.int64)

    def add(self, keys: np.ndarray, times: np.ndarray, *values: np.ndarray) -> None:
        sort_keys = _sort_key(keys, times)
        order = np.argsort(sort_keys)
        places = np.searchsorted(self._sort_keys, sort_keys[order])
        self._sort_keys = np.insert(self._sort_keys, places, sort_keys[order])
        columns = np.rint(values).astype(np.int64).reshape(len(values), len(keys))
        self._values = np.insert(self._values, places, columns[:, order], axis=1)

    def before(self, keys: np.ndarray, times: np.ndarray) -> np.ndarray:
        """(1 + width, queries): the number of events, then the sum of each value."""
        sort_keys = _sort_key(keys, times)
        order = np.argsort(sort_keys)  # Searching in order stays in the processor's cache.
        first, last = np.empty((2, len(keys)), dtype=np.int64)
        first[order] = np.searchsorted(self._sort_keys, _sort_key(keys[order], 0))
        last[order] = np.searchsorted(self._sort_keys, sort_keys[order])
        totals = np.zeros((len(self._values), len(self._sort_keys) + 1), dtype=np.int64)
        np.cumsum(self._values, axis=1, out=totals[:, 1:])
        return np.vstack([last - first, totals[:, last] - totals[:, first]])


def _sort_key(keys: np.ndarray, times: np.ndarray | int) -> np.ndarray:
    """Packs a key and a time into one integer that sorts by key and then by time."""
    return keys * (SNAPSHOT + 1) + times


class History:
    """The contracts so far. They may be recorded ahead of time: each counts only once it has ended, or been rated."""

    def __init__(self, employers: int) -> None:
        self._employers = employers
        self._jobs = EventTotals(len(_OUTCOMES))
        self._reviews = EventTotals(len(_RATINGS))
        self._earnings = EventTotals(1)
        self._skills = EventTotals()
        self._pairs = EventTotals()

    def record(self, contracts: Columns) -> None:
        ended = take(contracts, ~np.isnan(contracts["ended_at"]))
        who, when = ended["contractor_id"], ended["ended_at"].astype(int)
        self._jobs.add(who, when, *(np.nan_to_num(ended[name]) for name in _OUTCOMES))
        self._earnings.add(who * len(CATEGORIES) + ended["category"], when, 100 * ended["amount"])
        self._pairs.add(who * self._employers + ended["employer_id"], when)
        row, skill = skill_pairs(ended["skills"])
        self._skills.add(who[row] * len(SKILLS) + skill, when[row])
        rated = take(contracts, ~np.isnan(contracts["rated_at"]))
        self._reviews.add(rated["contractor_id"], rated["rated_at"].astype(int), *(10 * rated[n] for n in _RATINGS))

    def as_of(self, bids: Columns) -> Columns:
        """Each bidder's attributes at `bid_at`. An average over nothing is NaN."""
        who, when = bids["contractor_id"], bids["bid_at"]
        jobs, completed, on_time, on_budget = self._jobs.before(who, when)
        reviews, rating, communication, quality = self._reviews.before(who, when)
        _, cents = self._earnings.before(who * len(CATEGORIES) + bids["category"], when)
        row, skill = skill_pairs(bids["skills"])
        practised = self._skills.before(who[row] * len(SKILLS) + skill, when[row])[0] > 0
        with np.errstate(invalid="ignore"):
            return {
                "job_count": jobs,
                "completion_rate": completed / jobs,
                "on_time_rate": on_time / completed,
                "on_budget_rate": on_budget / completed,
                "earning_score": np.minimum(10, np.log1p(cents / 100)),
                "review_count": reviews,
                "overall_reputation": rating / (10 * reviews),
                "mean_communication": communication / (10 * reviews),
                "mean_quality": quality / (10 * reviews),
                "history_skill_match": np.bincount(row, practised) / np.bincount(row),
                "rehires": self._pairs.before(who * self._employers + bids["employer_id"], when)[0],
            }
