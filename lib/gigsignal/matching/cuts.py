"""A cut is a moment at which history is frozen. The posts that follow it show whom that history should have named."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gigsignal.numerics.time_units import HOUR

_LONGEST_DAYS, _SHORTEST_SPAN_DAYS = 730, 90
_ENOUGH_POSTS, _MOST_POSTS = 8000, 16_000
_POSTS_PER_CUT, _FEWEST_CUTS, _MOST_CUTS = 150, 3, 48
_HISTORIES_READ = 3
"""All cuts together read about this many times `matching.history_bids`."""
_WARM_UP_SHARE, _TRIAL_SHARE = 0.1, 0.15


@dataclass(frozen=True)
class Memory:
    """For how many days before a cut the model reads bids, and contracts. It is stored with the model."""

    bid_days: int
    contract_days: int
    bids: int
    """About how many bids those days held at training."""


@dataclass(frozen=True)
class CutPlan:
    memory: Memory
    cuts: list[int]
    """In microseconds, rising. Empty if no post has a known hire."""
    trial_from: int
    """The position of the forward trial's first cut. Only hires that were known by then teach the model."""
    sampled_share: float
    """The share of the posts after the first cut that are used."""
    posts: int
    """About how many that makes."""


def plan_cuts(hours: pd.DataFrame, history_bids: int) -> CutPlan:
    """`hours` has a row for each `hour` in which posts opened: their `bids`, and how many have `hired` somebody."""
    hours = hours.sort_values("hour", ascending=False)
    days_back = (hours.hour.iloc[0] - hours.hour + 1) / 24

    def days_holding(counts: pd.Series) -> int:
        return math.ceil(min([*days_back[counts.cumsum() > history_bids][:1], _LONGEST_DAYS]))

    bid_days = days_holding(hours.bids)
    memory = Memory(bid_days, days_holding(hours.hired), int(hours.bids[days_back <= bid_days].sum()))

    # The earliest posts have no history to learn from. A busy market is sampled, because outcomes take weeks to come.
    later = hours.hired.cumsum() - hours.hired
    is_recent = (later < _ENOUGH_POSTS) | (days_back <= _SHORTEST_SPAN_DAYS)
    span = hours[is_recent & (later < (1 - _WARM_UP_SHARE) * hours.hired.sum()) & (hours.hired > 0)][::-1]
    if span.empty:
        return CutPlan(memory, [], 0, 1, 0)
    posts = int(span.hired.sum())
    affordable = _HISTORIES_READ * history_bids // max(memory.bids, 1)
    count = max(min(posts // _POSTS_PER_CUT, affordable, _MOST_CUTS), _FEWEST_CUTS)
    firsts = np.searchsorted(span.hired.cumsum(), np.arange(count) * posts / count, side="right")
    cuts = (np.unique(span.hour.to_numpy()[firsts]) * HOUR).tolist()
    trial_from = len(cuts) - math.ceil(_TRIAL_SHARE * len(cuts))
    return CutPlan(memory, cuts, trial_from, min(_MOST_POSTS / posts, 1), min(_MOST_POSTS, posts))
