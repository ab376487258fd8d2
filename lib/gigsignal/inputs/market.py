"""A marketplace's tables once they are clean."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.inputs.funnel import Funnel
from gigsignal.inputs.tables import REASON, REFUSED, ROW, ROW_STATUS, USED
from gigsignal.settings.input_tables import INPUT_TABLES, POSTS


@dataclass(frozen=True)
class Market:
    """The used rows of the clean tables. Keys are unique, and every bid and contract has its post.

    Each table has every declared column, null where the input lacked it, and an absent table is empty. Money is in the
    common currency, unless its pool has a `currency`. Ratings are in the user's scale. `skills` is a sorted array of
    distinct lower-case names.
    `rated_at` is when a contract's ratings count from. `posts` has a row for every post, even if only bids name it.
    """

    posts: DataFrame
    bids: DataFrame
    contractors: DataFrame
    contracts: DataFrame
    pools: DataFrame
    rejects: DataFrame
    funnel: Funnel
    every_bid: DataFrame
    """The bids, with those that were withdrawn, refused or otherwise not used."""

    @property
    def as_of(self) -> datetime | None:
        """The market's today, in UTC: the setting, or its latest event. None if nothing is dated."""
        return datetime.fromisoformat(self.funnel.as_of) if self.funnel.as_of else None

    @property
    def hires(self) -> DataFrame:
        return self.bids.where("hired")

    @property
    def rows(self) -> dict[str, int]:
        """How many rows each table has."""
        counted = {name: count.used for name, count in self.funnel.tables.items()}
        return dict.fromkeys(INPUT_TABLES, 0) | counted | {"posts": sum(self.funnel.pools.values())}

    @property
    def periods(self) -> int:
        return self.funnel.periods

    def has(self, *columns: str) -> bool:
        """Whether every one of these `table.column` names holds a value somewhere."""
        filled = {f"{table}.{name}" for table, count in self.funnel.tables.items() for name in count.filled}
        return filled.issuperset(columns)


def open_market(clean: Mapping[str, DataFrame], funnel: Funnel) -> Market:
    """The market in the tables that `clean_market` stored."""
    used = {name: clean[name].where(F.col(ROW_STATUS) == USED).drop(ROW_STATUS, REASON, ROW) for name in INPUT_TABLES}
    rejects = [
        clean[name]
        .where(F.col(ROW_STATUS) == REFUSED)
        .select(
            F.lit(name).alias("source"),
            F.col(REASON).alias("reason"),
            F.col(ROW).alias("row"),
            (F.lit(None).cast("string") if table is POSTS else F.col("contractor_id")).alias("contractor_id"),
        )
        for name, table in INPUT_TABLES.items()
    ]
    refused = reduce(lambda a, b: a.union(b), rejects)
    return Market(**used, pools=clean["pools"], rejects=refused, funnel=funnel, every_bid=clean["bids"])
