"""Sums of a contractor's earlier events that fade with time, within any topic, such as a category or a skill."""

import math
from collections.abc import Sequence

import numpy as np

from gigsignal.history.columns import Topics
from gigsignal.numerics.compiled import compiled
from gigsignal.numerics.time_units import DAY


class FadingSums:
    """Events and lookups each have an owner and a time, as int64. A lookup sees its owner's strictly earlier events."""

    def __init__(
        self, owners: np.ndarray, times: np.ndarray, values: np.ndarray, askers: np.ndarray, asked_at: np.ndarray
    ) -> None:
        """`values` is [events, k]. An event whose values are all 0 is skipped."""
        # Simultaneous events are ordered by value, so that sums round the same way whatever order the rows came in.
        counted = np.flatnonzero(values.any(axis=1))
        events = counted[np.lexsort((*values[counted].T, times[counted], owners[counted]))]
        lookups = np.lexsort((asked_at, askers))
        self._events = events, owners[events], times[events], np.ascontiguousarray(values[events])
        self._lookups = lookups, askers[lookups], asked_at[lookups]

    def within(self, recorded: Topics, asked: Topics, days: Sequence[float]) -> np.ndarray:
        """[days, k, lookups]: the mean, over a lookup's topics, of the sum of the events that had that topic.

        An event's weight falls by a factor of e every `days`. A lookup with no topic gets 0.
        """
        topics = 1 + max(recorded.code.max(initial=0), asked.code.max(initial=0))
        rates = 1 / (DAY * np.array(days, float))
        lists = recorded.bounds, recorded.code.astype(np.int64), asked.bounds, asked.code.astype(np.int64)
        return np.moveaxis(_sweep(*self._events, *self._lookups, *lists, int(topics), rates), 0, -1)


@compiled()
def _sweep(
    events: np.ndarray,
    owners: np.ndarray,
    times: np.ndarray,
    values: np.ndarray,
    lookups: np.ndarray,
    askers: np.ndarray,
    asked_at: np.ndarray,
    event_bounds: np.ndarray,
    event_topics: np.ndarray,
    lookup_bounds: np.ndarray,
    lookup_topics: np.ndarray,
    topics: int,
    rates: np.ndarray,
) -> np.ndarray:
    """Walks through each owner's events and lookups in time, keeping each topic's sums as of its latest event."""
    found = np.zeros((len(lookups), len(rates), values.shape[1]))
    sums = np.zeros((topics, len(rates), values.shape[1]))
    holder, updated = np.full(topics, -1), np.zeros(topics, np.int64)
    at = 0
    for position, lookup in enumerate(lookups):
        asker, now = askers[position], asked_at[position]
        while at < len(events) and (owners[at] < asker or (owners[at] == asker and times[at] < now)):
            for slot in range(event_bounds[events[at]], event_bounds[events[at] + 1]):
                topic = event_topics[slot]
                for speed, rate in enumerate(rates):
                    kept = math.exp(rate * (updated[topic] - times[at])) if holder[topic] == owners[at] else 0.0
                    for k in range(values.shape[1]):
                        sums[topic, speed, k] = kept * sums[topic, speed, k] + values[at, k]
                holder[topic], updated[topic] = owners[at], times[at]
            at += 1
        first, end = lookup_bounds[lookup], lookup_bounds[lookup + 1]
        for slot in range(first, end):
            topic = lookup_topics[slot]
            if holder[topic] == asker:
                for speed, rate in enumerate(rates):
                    weight = math.exp(rate * (updated[topic] - now)) / (end - first)
                    for k in range(values.shape[1]):
                        found[lookup, speed, k] += weight * sums[topic, speed, k]
    return found
