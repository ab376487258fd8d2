"""The input tables, each column declared once."""

from collections.abc import Mapping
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


class ColumnKind(Enum):
    """What a column holds. Each value completes a reject's reason, as in "price is not a finite number"."""

    ID = "an id"
    CODE = "a name or code"
    CATEGORY = "a category's name"
    LABEL = "a label"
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
        return self.name in ("NUMBER", "AMOUNT", "RATE", "SHARE", "RATING", "MEMBERSHIP")

    @property
    def sql_type(self) -> str:
        others = {ColumnKind.SKILLS: "array<string>", ColumnKind.FLAG: "boolean", ColumnKind.TIME: "timestamp"}
        return "double" if self.is_numeric else others.get(self, "string")


@dataclass(frozen=True)
class InputTable:
    name: str
    columns: dict[str, ColumnKind]
    required: tuple[str, ...]
    """Columns that must be there. Those that are ids must also be filled."""
    key: tuple[str, ...]
    latest_by: tuple[str, ...] = ()
    """Of rows that share a key, the latest by these times is kept. With none, such rows conflict."""

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def with_columns(self, own: Mapping[str, ColumnKind]) -> "InputTable":
        """Requires these columns too. One that is already declared keeps its kind."""
        columns = self.columns | {name: kind for name, kind in own.items() if name not in self.columns}
        return replace(self, columns=columns, required=(*self.required, *own))


_PAIR = ("post_id", "contractor_id")
_CURRENCY = {"currency": ColumnKind.CODE, "exchange_rate": ColumnKind.RATE}

POSTS = InputTable(
    "posts",
    {
        "post_id": ColumnKind.ID,
        "employer_id": ColumnKind.ID,
        "employer_country": ColumnKind.CODE,
        "employer_rating": ColumnKind.NUMBER,
        "category": ColumnKind.CATEGORY,
        "posted_at": ColumnKind.TIME,
        "skills": ColumnKind.SKILLS,
        "budget_min": ColumnKind.AMOUNT,
        "budget_max": ColumnKind.AMOUNT,
        "price_type": ColumnKind.PRICE_TYPE,
        **_CURRENCY,
        "closed_at": ColumnKind.TIME,
    },
    required=("post_id",),
    key=("post_id",),
)
BIDS = InputTable(
    "bids",
    {
        **dict.fromkeys(_PAIR, ColumnKind.ID),
        "hired": ColumnKind.FLAG,
        "bid_at": ColumnKind.TIME,
        "price": ColumnKind.AMOUNT,
        "period_days": ColumnKind.AMOUNT,
        "invited": ColumnKind.FLAG,
        "withdrawn": ColumnKind.FLAG,
        **_CURRENCY,
    },
    required=_PAIR,
    key=_PAIR,
    latest_by=("bid_at",),
)
CONTRACTORS = InputTable(
    "contractors",
    {
        "contractor_id": ColumnKind.ID,
        "country": ColumnKind.CODE,
        "skills": ColumnKind.SKILLS,
        "membership": ColumnKind.MEMBERSHIP,
        "verification": ColumnKind.SHARE,
        "valid_from": ColumnKind.TIME,
    },
    required=("contractor_id",),
    key=("contractor_id", "valid_from"),
)
CONTRACTS = InputTable(
    "contracts",
    {
        **dict.fromkeys(_PAIR, ColumnKind.ID),
        "ended_at": ColumnKind.TIME,
        "rated_at": ColumnKind.TIME,
        "rating": ColumnKind.RATING,
        "completed": ColumnKind.FLAG,
        "on_time": ColumnKind.FLAG,
        "on_budget": ColumnKind.FLAG,
        "amount": ColumnKind.AMOUNT,
        **dict.fromkeys(SUB_RATINGS, ColumnKind.RATING),
    },
    required=(*_PAIR, "ended_at"),
    key=_PAIR,
    latest_by=("ended_at", "rated_at"),
)
INPUT_TABLES = {table.name: table for table in (POSTS, BIDS, CONTRACTORS, CONTRACTS)}

OUTCOME_TIMES = ("ended_at", "rated_at")
"""When a contract's outcome became known."""
ENDING_TIMES = (*OUTCOME_TIMES, "closed_at")
"""A plain date in one of these counts from the end of that day."""
EVENT_TIMES = {"posts": ("posted_at",), "bids": ("bid_at",), "contracts": OUTCOME_TIMES}
"""When something happened. `valid_from` and `closed_at` are not among them, because they may well lie in the future."""

FROM_POST = {
    "post_category": ("string", "lower(category)"),
    "post_skills": ("string", f"array_join(skills, '{SKILL_SEPARATOR}')"),
    "post_employer_id": ("string", "employer_id"),
    "post_posted_at": ("timestamp", "posted_at"),
    "post_currency": ("string", "currency"),
    "post_exchange_rate": ("double", "exchange_rate"),
    "post_employer_country": ("string", "employer_country"),
}
"""What each bid and contract copies from its post, to spare later joins: the SQL type, and the SQL that gives it."""
FROM_POOL = {
    "pool_size": ("int", "The used bids on its post"),
    "pool_hires": ("int", "Those of them that were hired"),
    "pool_opened_at": ("timestamp", "Its post's posted_at, or without it the time of the first bid"),
    "pool_decided_at": ("timestamp", "When its post's outcome counts as known, which may be in the future"),
}
"""What each bid is told of its pool."""
