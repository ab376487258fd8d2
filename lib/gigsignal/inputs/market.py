"""A marketplace's tables once they are clean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame


@dataclass(frozen=True)
class Market:
    """Typed tables with unique keys and no orphans, read from Parquet, so reading one twice is cheap.

    Each has every column that `inputs.schema` declares, null where the input lacked it, and an absent table is empty.
    Flags are booleans, times are timestamps, money is in the common currency and ratings are in the user's scale.
    `skills` is a sorted array of distinct lower-case names, empty when there are none. `rated_at` is set exactly
    when an ended contract has been rated. `posts` has a row for every post, even when only bids name it.
    """

    posts: DataFrame
    bids: DataFrame
    contractors: DataFrame
    contracts: DataFrame
    rows: Mapping[str, int]
    """How many rows each table has."""
    filled: Mapping[str, Sequence[str]]
    """Each table's columns that hold at least one value."""

    def has(self, *columns: str) -> bool:
        """Whether every one of these `table.column` names holds a value somewhere."""
        return all(column in self.filled.get(table, ()) for table, column in (name.split(".") for name in columns))
