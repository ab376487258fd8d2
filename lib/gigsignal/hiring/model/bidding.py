"""How pools filled up and how they ended, beside the attributes in `Pools`."""

from dataclasses import dataclass, fields, replace

import numpy as np

from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import per_bid, per_pool, rows_of, starts_of

_BID_FIELDS = ("hired", "bid_day", "trial_country_match")
_MOST_CHOICES = 10
"""Of a pool with more hires, only this many teach, so that one large contest cannot outweigh a market."""


class Use:
    """What a model does with a pool."""

    NONE, TRAIN, VALIDATION, TEST, NEW = range(5)


@dataclass(frozen=True)
class Bidding:
    """For P pools with N bids. Days count from the pool's opening, and are 0 where that is unknown."""

    hired: np.ndarray
    """[N]: 1 or 0."""
    bid_day: np.ndarray
    """[N]: when the bid came."""
    trial_country_match: np.ndarray
    """[N]: country match, from only the hires that the forward trial may know."""
    opened: np.ndarray
    """[P]: in days since 1970."""
    days_open: np.ndarray
    """[P]: how long the pool has been open so far. NaN once it has closed."""
    earlier_day: np.ndarray
    """[P]: a moment drawn by lot, or -1 if the pool had settled by then. The model for open pools learns from it."""
    employer: np.ndarray
    """[P]: a hash of the employer's id, or 0."""
    employer_posts: np.ndarray
    """[P]: the employer's other posts with bids that had settled before this one did, or before today."""
    employer_fills: np.ndarray
    """[P]: those of them that hired."""
    earlier_employer_posts: np.ndarray
    """[P]: the same two counts on `earlier_day`."""
    earlier_employer_fills: np.ndarray
    lot: np.ndarray
    """[P]: a number in [0, 1), from a hash of the post."""
    fill_use: np.ndarray
    """[P]: a `Use`, for the model of whether posts hire."""
    trial_use: np.ndarray
    trial_fill_use: np.ndarray

    def select(self, pools: np.ndarray | slice, rows: np.ndarray | slice) -> "Bidding":
        names = [field.name for field in fields(self)]
        return Bidding(*(getattr(self, name)[rows if name in _BID_FIELDS else pools] for name in names))


@dataclass(frozen=True)
class Posts:
    """Pools with their bidding."""

    pools: Pools
    bidding: Bidding

    @property
    def hires(self) -> np.ndarray:
        return per_pool(np.add, self.bidding.hired.astype(np.int32), self.pools.sizes)

    def take(self, pools: np.ndarray) -> "Posts":
        return Posts(self.pools.take(pools), self.bidding.select(pools, rows_of(self.pools.sizes, pools)))

    def earlier(self) -> tuple["Posts", np.ndarray]:
        """The pools as they stood on `earlier_day`, and the positions of those that had a bid by then."""
        day, sizes = self.bidding.earlier_day, self.pools.sizes
        has_come = self.bidding.bid_day <= per_bid(day, sizes)
        counts = per_pool(np.add, has_come.astype(np.int32), sizes)
        kept, rows = np.flatnonzero(counts), np.flatnonzero(has_come)
        own = self.bidding.select(kept, rows)
        bidding = replace(
            own,
            days_open=day[kept],
            employer_posts=own.earlier_employer_posts,
            employer_fills=own.earlier_employer_fills,
        )
        return Posts(_from_rows(self.pools, kept, counts[kept], rows, -1), bidding), kept

    def choices(self, *, by_employer: bool) -> Pools:
        """A pool for each hire. Each of several hires is a choice from the pool without the others."""
        hires, sizes = self.hires, self.pools.sizes
        cluster = np.where(hires > 1, self.bidding.lot.view(np.int64), 0)
        if by_employer:
            cluster = np.where(self.bidding.employer != 0, self.bidding.employer, cluster)
        pools, starts = replace(self.pools, cluster=cluster), starts_of(sizes)
        copies, rows = [], []
        for pool in np.flatnonzero((hires > 1) & (hires < sizes)):
            hired = self.bidding.hired[starts[pool] : starts[pool] + sizes[pool]] == 1
            losers = np.flatnonzero(~hired)
            for hire in np.flatnonzero(hired)[:_MOST_CHOICES]:
                copies.append(pool)
                rows.append(starts[pool] + np.append(hire, losers))
        single = pools.take(pools.winner >= 0)
        if not copies:
            return single
        several = _from_rows(pools, np.array(copies), np.array([len(own) for own in rows]), np.concatenate(rows), 0)
        return Pools.concatenate([single, several])


def _from_rows(pools: Pools, kept: np.ndarray, sizes: np.ndarray, rows: np.ndarray, winner: int) -> Pools:
    """Pools of some of the bids, scaled afresh."""
    about = (pools.category, pools.budget, pools.hourly, pools.completed, pools.cluster)
    return Pools.of(sizes, pools.values[rows], winner, *(array[kept] for array in about))
