"""Each contractor's earlier bids, and the track record that they give as of any time."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from gigsignal.history.formulas import RECENT_DAYS, YEAR_DAYS, hire_record
from gigsignal.history.ledger import NEVER
from gigsignal.numerics.compiled import compiled
from gigsignal.numerics.time_units import DAY
from gigsignal.serving.earlier_posts import EarlierPosts, Subject
from gigsignal.serving.groups import group_bounds
from gigsignal.serving.numbering import Numbering

_RECORDS = ("hire_record", "recent_hire_record", "category_hire_record", "skill_hire_record", "skill_set_hire_record")
_POST = np.dtype([("chance", "f8"), ("recent", "f8"), ("year", "f8"), ("category", "i4"), ("skill_set", "i4")])
"""All that a bid needs of its post lies together, so that it costs one visit to memory."""
_BATCH = 256
_LARGEST_EXPONENT = 700


class TrackRecords:
    """Holds four bytes for each bid: its post's row, doubled, plus 1 if it was hired."""

    def __init__(self, bids: pa.Table, contractors: Numbering, posts: EarlierPosts, as_of: int) -> None:
        """Weights are stored as of `as_of`, so that a request fades whole sums and not each of their terms."""
        bidder = contractors.column(bids["contractor_id"])
        entries = posts.ids.column(bids["post_id"]) * 2
        entries += bids["hired"].fill_null(False).to_numpy()
        self._bounds = group_bounds(np.bincount(bidder, minlength=len(contractors)))
        self._entries = _gather(bidder, entries, self._bounds)

        self._decided_at, self._as_of = posts.decided_at, as_of
        self._posts = np.empty(len(posts.chance), _POST)
        days = (posts.decided_at.astype(float) - as_of) / DAY
        for name, values in {"recent": _grown(days / RECENT_DAYS), "year": _grown(days / YEAR_DAYS)}.items():
            self._posts[name] = values
        for name in ("chance", "category", "skill_set"):
            self._posts[name] = getattr(posts, name)

    def attributes(self, bidders: np.ndarray, times: np.ndarray, post: Subject) -> Iterator[tuple[str, np.ndarray]]:
        known = np.searchsorted(self._decided_at, times)
        about = post.row, post.category, post.skill_set, post.shared_skills
        sums, entered, latest_hire = _add_up(self._entries, self._bounds, self._posts, bidders, known, *about)
        days = (self._as_of - times.astype(float)) / DAY
        sums[:, 1] *= _grown(days / RECENT_DAYS)
        sums[:, 2:] *= _grown(days / YEAR_DAYS)
        sums[:, 3] /= max(len(post.skills), 1)
        yield from zip(_RECORDS, hire_record(*sums), strict=True)
        yield "pools_entered", entered
        hired_at = np.array([self._decided_at[row] if row >= 0 else NEVER for row in latest_hire], np.int64)
        yield "days_since_hire", np.where(latest_hire < 0, np.nan, (times - hired_at) / DAY)


def _grown(exponent: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(exponent, _LARGEST_EXPONENT))


@compiled()
def _gather(bidder: np.ndarray, entries: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The entries, with each bidder's together."""
    gathered, free = np.empty_like(entries), bounds[1:].copy()
    for bid in range(len(entries)):
        gathered[free[bidder[bid]]] = entries[bid]
        free[bidder[bid]] += 1
    return gathered


@compiled()
def _add_up(
    entries: np.ndarray,
    bounds: np.ndarray,
    posts: np.ndarray,
    bidders: np.ndarray,
    known: np.ndarray,
    own_row: int,
    category: int,
    skill_set: int,
    shared_skills: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Over each bidder's posts before row `known`: hires and expected hires [2, records, bidders], the number of
    posts, and the row of the latest hire."""
    sums, entered, latest_hire = np.zeros((2, 5, len(bidders))), np.zeros(len(bidders)), np.full(len(bidders), -1)
    fetched = np.empty(_BATCH, _POST)
    for bid, bidder in enumerate(bidders):
        own, end = np.zeros((2, 5)), bounds[bidder + 2]
        for first in range(bounds[bidder + 1], end, _BATCH):
            count = min(_BATCH, end - first)
            # The posts lie far apart. In a loop that does nothing else, the CPU waits for many of them at once.
            for at in range(count):
                fetched[at] = posts[entries[first + at] >> 1]
            for at in range(count):
                entry, post = entries[first + at], fetched[at]
                if entry >> 1 >= known[bid] or entry >> 1 == own_row:
                    continue
                year, chance = post["year"], post["chance"]
                in_category, in_set = year * (post["category"] == category), year * (post["skill_set"] == skill_set)
                weights = (1.0, post["recent"], in_category, year * shared_skills[post["skill_set"]], in_set)
                for record in range(5):
                    own[1, record] += weights[record] * chance
                entered[bid] += 1
                if entry & 1:
                    latest_hire[bid] = max(latest_hire[bid], entry >> 1)
                    for record in range(5):
                        own[0, record] += weights[record]
        for record in range(5):
            sums[0, record, bid], sums[1, record, bid] = own[0, record], own[1, record]
    return sums, entered, latest_hire
