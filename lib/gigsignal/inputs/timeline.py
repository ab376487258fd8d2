"""The days on which the input's events fall, and the stray times outside them."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F

from gigsignal.inputs.parse import end_of_day
from gigsignal.inputs.rows import refuse
from gigsignal.numerics.time_units import DAY, EPOCH
from gigsignal.settings.input_tables import ENDING_TIMES, EVENT_TIMES, InputTable

_LONG_GAP = 90
_FEWEST_EVENTS = 30
"""With fewer, there is no telling what is usual."""
_MOST_STRAY_DAYS, _LARGEST_STRAY_SHARE = 10, 0.01
_END_OF_1970, _DECADE = 365, 3653

Days = Mapping[str, Mapping[int, int]]
"""For each column of `EVENT_TIMES`, its number of events on each day. Days count from the start of 1970."""


@dataclass(frozen=True)
class Timeline:
    today: int
    last_placeholder: int | None
    """Times up to this day, such as Unix second 0, only stand for an empty cell."""
    stray_days: list[int]
    """Days in the past that lie far beyond all other events."""
    dates_only: Collection[str] = ()
    """Columns whose times are all midnight. That is how pandas, and many databases, keep plain dates."""
    first_day: date | None = None
    """The day of the earliest event that is not stray."""
    latest: datetime | None = None
    """The latest such event, before any date is moved to the end of its day."""
    future_days: Collection[int] = ()

    @classmethod
    def of(cls, counted: Iterable[Row]) -> "Timeline":
        """From every table's `count_days`."""
        days: dict[str, dict[int, int]] = {}
        midnights = Counter[str]()
        latest: dict[int, int] = {}
        for name, day, rows, at_midnight, last in counted:
            if day is not None:
                days.setdefault(name, {})[day] = rows
                midnights[name] += at_midnight
            if day is not None and name != "closed_at":
                latest[day] = max(last, latest.get(day, last))
        totals = {name: sum(days.get(name, {}).values()) for name in ENDING_TIMES}
        dates_only = [
            name
            for name, total in totals.items()
            if midnights[name] >= max(_FEWEST_EVENTS, (1 - _LARGEST_STRAY_SHARE) * total)
        ]
        days.pop("closed_at", None)
        today = (datetime.now(UTC).date() - date(1970, 1, 1)).days
        placeholder, stray = last_placeholder(days), stray_days(days, today)
        future = sorted(day for day in latest if day > today + 1)
        real = sorted(day for day in latest.keys() - {*stray, *future} if placeholder is None or day > placeholder)
        if not real:
            return cls(today, placeholder, stray, dates_only, future_days=future)
        first, last = EPOCH + timedelta(days=real[0]), EPOCH + timedelta(microseconds=latest[real[-1]])
        return cls(today, placeholder, stray, dates_only, first.date(), last, future)

    @property
    def rules(self) -> tuple[object, ...]:
        """While these stay the same, so does what `checked` makes of a row."""
        return self.last_placeholder, self.stray_days, self.dates_only, self.future_days

    def checked(self, rows: DataFrame, table: InputTable) -> DataFrame:
        """Refuses the rows with a stray time, and moves dates that are kept as midnight to the end of their day."""
        faults = {}
        for name in EVENT_TIMES.get(table.name, ()):
            # It is already tomorrow in some time zones.
            faults[f"{name} is in the future"] = _day(name) > self.today + 1
            if self.stray_days:
                faults[f"{name} is far later than every other time"] = _day(name).isin(self.stray_days)
            if self.last_placeholder is not None:
                faults[f"{name} is a placeholder, such as 0, and not a real time"] = _day(name) <= self.last_placeholder
        for name in set(self.dates_only) & set(_counted_times(table.name)):
            rows = rows.withColumn(name, F.when(_is_midnight(name), end_of_day(F.col(name))).otherwise(F.col(name)))
        if table.name == "posts":
            faults["closed_at is before posted_at"] = F.col("closed_at") < F.col("posted_at")
        return refuse(rows, table, faults) if faults else rows


def count_days(rows: DataFrame, table: str) -> list[Row]:
    """For each of a table's times and each day, its `rows`, how many are at midnight, and the last time."""
    events = [F.struct(F.lit(name).alias("name"), F.col(name).alias("time")) for name in _counted_times(table)]
    by_day = rows.select(F.inline(F.array(*events))).groupBy("name", _day("time"))
    return by_day.agg(
        F.count("*").alias("rows"), F.count_if(_is_midnight("time")), F.max(F.unix_micros("time"))
    ).collect()


def last_placeholder(days: Days) -> int | None:
    """The last of a few days in 1970 or before, if a decade lies between them and the other events."""
    busy = sorted({day for counts in days.values() for day in counts})
    gaps = [day for day, later in pairwise(busy[: _MOST_STRAY_DAYS + 1]) if later - day > _DECADE]
    return max((day for day in gaps if day < _END_OF_1970), default=None)


def stray_days(days: Days, today: int) -> list[int]:
    """The days of the last few events, if a gap far longer than any earlier one sets them apart.

    Posts together with bids are never stray: that is a market that has opened again.
    """
    placeholder, events = last_placeholder(days), Counter[int]()
    for counts in days.values():
        events.update({day: count for day, count in counts.items() if day <= today + 1})
    busy = sorted(day for day in events if placeholder is None or day > placeholder)
    if events.total() < _FEWEST_EVENTS:
        return []
    gaps = [later - day for day, later in pairwise(busy)]
    for first in range(max(1, len(busy) - _MOST_STRAY_DAYS), len(busy)):
        late = busy[first:]
        is_apart = gaps[first - 1] > max(_LONG_GAP, 3 * max(gaps[: first - 1], default=0))
        # One contract can bring two stray times.
        is_few = sum(events[day] for day in late) <= max(2, _LARGEST_STRAY_SHARE * events.total())
        posted, bid = ([day for day in late if day in days.get(name, {})] for name in ("posted_at", "bid_at"))
        reopened = any(abs(day - other) <= _LONG_GAP for day in posted for other in bid)
        if is_apart and is_few and not reopened:
            return late
    return []


def _counted_times(table: str) -> tuple[str, ...]:
    """`closed_at` is no event, but it too may be a date that is kept as midnight."""
    return (*EVENT_TIMES.get(table, ()), *["closed_at"] * (table == "posts"))


def _day(name: str) -> Column:
    return F.unix_date(F.col(name).cast("date"))


def _is_midnight(name: str) -> Column:
    return F.unix_micros(name) % DAY == 0
