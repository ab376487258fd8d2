"""Times, however the input spells them, as microseconds since 1970. A time without a zone is in UTC."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from gigsignal.inputs import spellings
from gigsignal.numerics.time_units import DAY, EPOCH, SECOND

_MICROSECOND = timedelta(microseconds=1)
_ISO = re.compile(
    r"(\d{4})-(\d{1,2})-(\d{1,2})(?:[T ](?:(\d{1,2})(?::(\d{1,2})(?::(\d{1,2})(?:\.(\d*))?\s*(.+)?)?)?)?)?", re.ASCII
)
_OFFSET = re.compile(r"(?:Z|UTC|GMT|UT)?(?:([+-])(\d{1,2}):?(\d{1,2})?)?", re.ASCII)
_WORDED_DATES = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d %Y", "%B %d %Y", "%Y-%m-%d")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def to_micros(time: datetime) -> int:
    if isinstance(time, pd.Timestamp):  # Its own arithmetic is ten times slower.
        return int(time.asm8.astype("datetime64[us]").view(np.int64))
    return ((time if time.tzinfo else time.replace(tzinfo=UTC)) - EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return EPOCH + micros * _MICROSECOND


def end_of_day(midnight: int) -> int:
    return midnight + DAY - 1


def date_order_of(cells: Sequence[Any]) -> str | None:
    """The order of day and month, if a date such as 31/01/2024 shows it."""
    texts = (cell.strip(spellings.SPACE) for cell in cells if isinstance(cell, str))
    dates = [found for text in texts if (found := re.match(spellings.NUMERIC_DATE, text))]
    day_first, month_first = (sum(int(found[part]) > 12 for found in dates) for part in (1, 2))
    return "day_first" if day_first > month_first else "month_first" if month_first else None


def parse_time(cell: Any, date_order: str | None, *, ends_day: bool) -> int | None:
    """None if it is no time. With `ends_day`, a plain date counts from the end of that day."""
    if isinstance(cell, datetime):
        return to_micros(cell)
    if isinstance(cell, np.datetime64):
        return int(cell.astype("datetime64[us]").view(np.int64))
    if isinstance(cell, int | np.integer | float) and 1e17 <= cell <= 9e18:  # Parquet's nanoseconds.
        return int(cell) // 1000
    is_number = isinstance(cell, int | float | np.integer | np.floating | Decimal)
    if not (is_number or isinstance(cell, str | date)):
        return None
    text = str(cell).strip(spellings.SPACE)
    if re.match(spellings.UNIX_TIME, text, re.ASCII):
        micros, is_plain_date = _from_number(float(text))
    else:
        micros, is_plain_date = _from_text(text, date_order), not re.search(spellings.TIME_OF_DAY, text)
    return end_of_day(micros) if micros is not None and is_plain_date and ends_day else micros


def _from_number(number: float) -> tuple[int | None, bool]:
    """Unix seconds, or a date such as 20240131, and whether it is the latter."""
    if is_compact := spellings.COMPACT_DATES[0] <= number <= spellings.COMPACT_DATES[1]:
        with suppress(ValueError):
            return to_micros(datetime.strptime(str(int(number)), "%Y%m%d")), True
    is_seconds = number <= 1e10 and not spellings.SPREADSHEET_DAYS[0] <= number <= spellings.SPREADSHEET_DAYS[1]
    return int(number * SECOND) if is_seconds else None, is_compact


def _from_text(text: str, date_order: str | None) -> int | None:
    text = re.sub(spellings.YEAR_FIRST_DATE, r"\1-\2-", text)
    if numeric := re.match(spellings.NUMERIC_DATE, text):
        day, month, year = map(int, numeric.groups())
        if date_order is None and day != month and max(day, month) <= 12:
            raise ValueError("is ambiguous. Set inputs.date_order to 'day_first' or 'month_first'")
        day, month = (month, day) if date_order == "month_first" else (day, month)
        text = f"{year:04}-{month}-{day}{text[numeric.end() :]}"
    if iso := _ISO.fullmatch(text):
        with suppress(ValueError, LookupError, OSError):
            return _from_iso(iso)
    layouts = (day + clock for day in _WORDED_DATES for clock in _CLOCKS) if re.search("[A-Za-z]{2}", text) else ()
    for layout in layouts:
        # Python keeps only five layouts compiled, so most are ruled out before it is asked.
        if _could_fit(layout, text):
            with suppress(ValueError):
                return to_micros(datetime.strptime(text.replace(", ", " "), layout))
    return None


def _from_iso(found: re.Match[str]) -> int:
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups()[:6])
    time = datetime(year, month, day, hour, minute, second, int((found[7] or "")[:6].ljust(6, "0")))
    if offset := _OFFSET.fullmatch(found[8] or ""):
        minutes = 60 * int(offset[2] or 0) + int(offset[3] or 0)
        return to_micros(time) - (-minutes if offset[1] == "-" else minutes) * 60 * SECOND
    return to_micros(time.replace(tzinfo=ZoneInfo(found[8])))


def _could_fit(layout: str, text: str) -> bool:
    has_same_clock = layout.count(":") == text.count(":") and layout.endswith("%p") == text.lower().endswith("m")
    return has_same_clock and layout.count("-") == text.count("-") and (layout[1] in "bB") == text[0].isalpha()
