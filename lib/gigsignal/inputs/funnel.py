"""The funnel from rows read to pools that train."""

from collections.abc import Iterator

from pydantic import BaseModel
from pydantic.dataclasses import dataclass

from gigsignal.inputs.common_currency import Currency

TRAINS = "trains"
"""The status of a closed pool with a hire, a bid that was not hired, and no refused bid."""
STILL_OPEN = "still open"
"""The status of a pool that will train once it has closed."""
MIXED_CURRENCIES = "mixed currencies"
"""The status of a pool whose prices cannot be compared. It is scored without them."""
LEFT_OUT = "left_out"
"""What becomes of a row that does not meet its table's `where`."""
LATER = "later"
"""What becomes of a row that is dated after the setting `as_of`."""


@dataclass(frozen=True)
class Refusal:
    reason: str
    rows: int
    example: str

    def __str__(self) -> str:
        return f"{self.rows:,} where {self.reason}, such as {self.example}"


class TableCount(BaseModel):
    origin: str
    fates: dict[str, int]
    """Rows by what became of them: a `_status` of the clean tables, `LEFT_OUT` or `LATER`."""
    refusals: list[Refusal]
    filled: list[str]
    """Our columns that hold at least one value."""
    ignored: list[str]
    """The source's columns that nothing uses."""
    values: dict[str, int] = {}
    """How many values each column gave, and under `COLUMN=yes` how often a flag was set. Empty in format 1."""

    @property
    def read(self) -> int:
        return sum(self.fates.values())

    @property
    def used(self) -> int:
        return self.fates.get("used", 0)


class Funnel(BaseModel):
    tables: dict[str, TableCount]
    pools: dict[str, int]
    """Posts by their pool's status."""
    open_posts: int = 0
    as_of: str | None = None
    """The run's today, in ISO format: the setting, or else the time of the latest event in a used row."""
    first_day: str | None = None
    """The day of the earliest event."""
    periods: int = 1
    """How many periods the posts were cut into."""
    feed: tuple[str, int, str] | None = None
    """How far the bids' change feed has been read, if they have one."""
    compared_by: str | None = None
    """How the changed bids were found: `change feed` or `snapshot`. None if all were cleaned."""
    shared_ids: bool = False
    """Whether employers and contractors were taken to share their ids."""
    unconverted: list[str] = []
    """The currencies, other than the common one, that lack an exchange rate."""
    currencies: list[Currency] = []
    """What that was judged from. The scorer judges a new pool's currencies by it too."""
    notes: list[str] = []
    people_forgotten: int = 0
    peaks: dict[str, int] = {}
    """Once published: the most that each table and column has held, since a change was last accepted."""

    def lines(self) -> Iterator[str]:
        for name, count in self.tables.items():
            others = [f", {rows:,} {fate}" for fate, rows in count.fates.items() if fate != "used"]
            yield f"{name}: {count.read:,} read, {count.used:,} used{''.join(others)} ({count.origin})"
            yield f"  columns: {', '.join(count.filled)}"
            if count.ignored:
                yield f"  ignored: {', '.join(count.ignored)}"
            yield from (f"  refused {refusal}" for refusal in count.refusals)
        others = [
            f", {posts:,} with {'a hire but ' * (status == STILL_OPEN)}{status}"
            for status, posts in self.pools.items()
            if status != TRAINS
        ]
        yield f"pools: {sum(self.pools.values()):,} posts, {self.pools.get(TRAINS, 0):,} that train{''.join(others)}"
        if self.open_posts:
            yield f"  still open: {self.open_posts:,} of these posts"

    def without_examples(self) -> "Funnel":
        """Examples are personal data. That may be published only in `rejects`, where `forget` can reach it."""
        funnel = self.model_copy(deep=True)
        for count in funnel.tables.values():
            count.refusals = [Refusal(refusal.reason, refusal.rows, "") for refusal in count.refusals]
        return funnel
