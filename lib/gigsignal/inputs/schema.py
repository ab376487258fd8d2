"""The input tables, each column declared once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

MAX_BIDS_PER_POST = 10_000
MAX_SKILLS_PER_POST = 200
MAX_CONTRACTS_PER_CONTRACTOR = 100_000

SKILL_SEPARATOR = "\x1f"
"""Joins a skill set into one string, which is much cheaper to shuffle than an array."""

SUB_RATINGS = ("communication", "expertise", "rehiring", "professionalism", "quality")
MEMBERSHIP_PLANS = {
    "free": 1,
    "intro": 2,
    "basic": 3,
    "plus": 4,
    "starter": 4,
    "professional": 5,
    "standard": 5,
    "premier": 6,
    "premium": 6,
}


class Kind(Enum):
    """What a column holds, worded to follow "is not"."""

    ID = "an id"
    CODE = "a name or code"
    CATEGORY = "a category's name"
    SKILLS = "a list of skills"
    PRICE_TYPE = "fixed or hourly"
    FLAG = "yes or no"
    TIME = "a date, a time or Unix seconds"
    NUMBER = "a finite number"
    AMOUNT = "a finite number of 0 or more"
    RATE = "a finite number above 0"
    SHARE = "a number from 0 to 1"
    RATING = "a number within ratings.scale"
    MEMBERSHIP = "a number from 1 to 6 or a plan's name"

    @property
    def is_numeric(self) -> bool:
        return self in (Kind.NUMBER, Kind.AMOUNT, Kind.RATE, Kind.SHARE, Kind.RATING, Kind.MEMBERSHIP)


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, Kind]
    required: tuple[str, ...]
    """Columns that must be there. Those that are ids must also be filled."""
    key: tuple[str, ...]
    latest_by: tuple[str, ...] = ()
    """Of rows that share a key, the latest by these times is kept. With none, such rows conflict."""

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def with_numbers(self, names: Sequence[str]) -> "Table":
        columns = self.columns | dict.fromkeys(names, Kind.NUMBER)
        return replace(self, columns=columns, required=(*self.required, *names))


_PAIR = ("post_id", "contractor_id")
_CURRENCY = {"currency": Kind.CODE, "exchange_rate": Kind.RATE}

POSTS = Table(
    "posts",
    {
        "post_id": Kind.ID,
        "employer_id": Kind.ID,
        "employer_country": Kind.CODE,
        "employer_rating": Kind.NUMBER,
        "category": Kind.CATEGORY,
        "posted_at": Kind.TIME,
        "skills": Kind.SKILLS,
        "budget_min": Kind.AMOUNT,
        "budget_max": Kind.AMOUNT,
        "price_type": Kind.PRICE_TYPE,
        **_CURRENCY,
    },
    required=("post_id",),
    key=("post_id",),
)
BIDS = Table(
    "bids",
    {
        **dict.fromkeys(_PAIR, Kind.ID),
        "hired": Kind.FLAG,
        "bid_at": Kind.TIME,
        "price": Kind.AMOUNT,
        "period_days": Kind.AMOUNT,
        "invited": Kind.FLAG,
        "withdrawn": Kind.FLAG,
        **_CURRENCY,
    },
    required=_PAIR,
    key=_PAIR,
    latest_by=("bid_at",),
)
CONTRACTORS = Table(
    "contractors",
    {
        "contractor_id": Kind.ID,
        "country": Kind.CODE,
        "skills": Kind.SKILLS,
        "membership": Kind.MEMBERSHIP,
        "verification": Kind.SHARE,
        "valid_from": Kind.TIME,
    },
    required=("contractor_id",),
    key=("contractor_id", "valid_from"),
)
CONTRACTS = Table(
    "contracts",
    {
        **dict.fromkeys(_PAIR, Kind.ID),
        "ended_at": Kind.TIME,
        "rated_at": Kind.TIME,
        "rating": Kind.RATING,
        "completed": Kind.FLAG,
        "on_time": Kind.FLAG,
        "on_budget": Kind.FLAG,
        "amount": Kind.AMOUNT,
        **dict.fromkeys(SUB_RATINGS, Kind.RATING),
    },
    required=(*_PAIR, "ended_at"),
    key=_PAIR,
    latest_by=("ended_at", "rated_at"),
)
TABLES = {table.name: table for table in (POSTS, BIDS, CONTRACTORS, CONTRACTS)}

FROM_POST = {
    "post_category": "string",
    "post_skills": "string",
    "post_employer_id": "string",
    "post_posted_at": "timestamp",
}
"""What a history needs of a post, with SQL types. Each of its bids and contracts takes a copy."""
