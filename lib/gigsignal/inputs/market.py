"""A marketplace's tables once they are clean."""

from dataclasses import dataclass

from pyspark.sql import DataFrame

from gigsignal.inputs.funnel import Funnel
from gigsignal.inputs.schema import TABLES


@dataclass(frozen=True)
class Market:
    """Typed tables with unique keys and no orphans, read from Parquet, so reading one twice is cheap.

    Each has every column that `inputs.schema` declares, null where the input lacked it, and an absent table is empty.
    Flags are booleans, times are timestamps, money is in the common currency and ratings are in the user's scale.
    `skills` is a sorted array of distinct lower-case names, empty when there are none. `rated_at` is when a
    contract's ratings count from. `posts` has a row for every post, even when only bids name it.

    `bids` and `contracts` also carry their post's `post_category` (lower case), `post_skills` (joined by
    `SKILL_SEPARATOR`), `post_employer_id` and `post_posted_at`, which saves a join.
    """

    posts: DataFrame
    bids: DataFrame
    contractors: DataFrame
    contracts: DataFrame
    pools: DataFrame
    rejects: DataFrame
    funnel: Funnel

    @property
    def rows(self) -> dict[str, int]:
        """How many rows each table has."""
        counted = {name: count.used for name, count in self.funnel.tables.items()}
        return dict.fromkeys(TABLES, 0) | counted | {"posts": sum(self.funnel.pools.values())}

    def has(self, *columns: str) -> bool:
        """Whether every one of these `table.column` names holds a value somewhere."""
        filled = {f"{table}.{name}" for table, count in self.funnel.tables.items() for name in count.filled}
        return filled.issuperset(columns)
