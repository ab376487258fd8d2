"""The columns of each written table, and how the simulator's arrays become them."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gigsignal.simulate.catalogue import CATEGORY_NAMES, COUNTRIES, OPENING, SKILLS
from gigsignal.simulate.columns import Columns, skill_pairs
from gigsignal.simulate.work import SUB_RATINGS

ColumnEncoder = Callable[[np.ndarray], pa.Array]

FIRST_ID = 1_000_001
_OPENING_MINUTE = OPENING.astype(int)


def _number(values: np.ndarray) -> pa.Array:
    return pa.array(values, pa.float64(), from_pandas=True)


def _integer(values: np.ndarray) -> pa.Array:
    return pa.array(values, from_pandas=True).cast(pa.int32())


def _id(rows: np.ndarray) -> pa.Array:
    return pa.array(FIRST_ID + rows, pa.int64())


def _time(minutes: np.ndarray) -> pa.Array:
    microseconds = _number((_OPENING_MINUTE + minutes) * 60e6)
    return microseconds.cast(pa.int64()).cast(pa.timestamp("us", "UTC"))


def _named(names: np.ndarray) -> ColumnEncoder:
    dictionary = pa.array(names)
    return lambda codes: dictionary.take(codes.astype(int))


_country, _skill = _named(COUNTRIES), _named(SKILLS)


def _skills(sets: np.ndarray) -> pa.Array:
    row, skill = skill_pairs(sets)
    offsets = np.searchsorted(row, np.arange(len(sets) + 1))
    return pc.binary_join(pa.ListArray.from_arrays(offsets, _skill(skill)), "|")


_KEYS: dict[str, ColumnEncoder] = {"post_id": _id, "contractor_id": _id}
_BUDGET: dict[str, ColumnEncoder] = {"budget_min": _number, "budget_max": _number}

INPUTS: dict[str, dict[str, ColumnEncoder]] = {
    "posts": {
        "post_id": _id,
        "employer_id": _id,
        "employer_country": _country,
        "employer_rating": _number,
        "category": _named(CATEGORY_NAMES),
        "posted_at": _time,
        "skills": _skills,
        **_BUDGET,
        "price_type": _named(np.array(["fixed", "hourly"])),
    },
    "bids": {
        **_KEYS,
        "hired": _integer,
        "bid_at": _time,
        "price": _number,
        "period_days": _integer,
        "invited": _integer,
    },
    "contractors": {
        "contractor_id": _id,
        "country": _country,
        "skills": _skills,
        "membership": _integer,
        "verification": _number,
    },
    "contracts": {
        **_KEYS,
        "ended_at": _time,
        "rated_at": _time,
        "rating": _number,
        **dict.fromkeys(("completed", "on_time", "on_budget"), _integer),
        "amount": _number,
        **dict.fromkeys(SUB_RATINGS, _number),
    },
}
TRUTH: dict[str, dict[str, ColumnEncoder]] = {
    "truth/bids": {
        **_KEYS,
        **dict.fromkeys(("probability", "merit", "price_sensitivity", "suspicion", "price"), _number),
        **_BUDGET,
    },
    "truth/contracts": {**_KEYS, "true_expertise": _number, "expected_rating": _number},
}


def encode(table: str, columns: Columns) -> pa.Table:
    """The table's declared columns and no others, so that hidden traits stay hidden."""
    return pa.table({name: encoder(columns[name]) for name, encoder in (INPUTS | TRUTH)[table].items()})
