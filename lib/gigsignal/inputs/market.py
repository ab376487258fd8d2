"""A marketplace's tables once they are clean."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.inputs.funnel import Funnel
from gigsignal.inputs.rows import REASON, REFUSED, ROW, ROW_STATUS, USED, WEIGHT
from gigsignal.inputs.settle import SPENT
from gigsignal.settings.input_tables import INPUT_TABLES, POSTS
from gigsignal.spark.buckets import PIECE_COLUMNS, Buckets, rows_of


@dataclass(frozen=True)
class Market:
    """Typed tables with unique keys and no orphans, read from work files.

    Each has every column that `inputs.schema` declares, null where the input lacked it, and an absent table is empty.
    Flags are booleans, times are timestamps, money is in the common currency and ratings are in the user's scale.
    `skills` is a sorted array of distinct lower-case names, empty when there are none. `rated_at` is when a
    contract's ratings count from. `posts` has a row for every post, even when only bids name it.

    `bids` and `contracts` also carry `FROM_POST`: the category in lower case, and skills joined by `SKILL_SEPARATOR`.
    Bids are stored as `bid_pieces`, cut by contractor into `bid_buckets`. `bids` unpacks those, and `hires` is a quick
    copy of the hired ones. Neither has `withdrawn`, `currency` or `exchange_rate`.
    """

    posts: DataFrame
    bids: DataFrame
    bid_pieces: DataFrame
    bid_buckets: int
    hires: DataFrame
    contractors: DataFrame
    contracts: DataFrame
    pools: DataFrame
    rejects: DataFrame
    funnel: Funnel

    @property
    def rows(self) -> dict[str, int]:
        """How many rows each table has."""
        counted = {name: count.used for name, count in self.funnel.tables.items()}
        return dict.fromkeys(INPUT_TABLES, 0) | counted | {"posts": sum(self.funnel.pools.values())}

    def has(self, *columns: str) -> bool:
        """Whether every one of these `table.column` names holds a value somewhere."""
        filled = {f"{table}.{name}" for table, count in self.funnel.tables.items() for name in count.filled}
        return filled.issuperset(columns)


def open_market(stored: Mapping[str, DataFrame], funnel: Funnel, bid_buckets: Buckets) -> Market:
    """The market of the frames that `clean_market` stored: one for each input table, and `pools`."""
    used = {name: stored[name].where(F.col(ROW_STATUS) == USED).drop(ROW_STATUS, REASON, ROW) for name in INPUT_TABLES}
    hires = used.pop("bids").where("hired").drop(*SPENT, WEIGHT, *PIECE_COLUMNS)
    pieces = bid_buckets.stored_pieces(stored["bids"])
    rejects = [
        stored[name]
        .where(F.col(ROW_STATUS) == REFUSED)
        .select(
            F.lit(name).alias("source"),
            F.col(REASON).alias("reason"),
            F.col(ROW).alias("row"),
            (F.lit(None).cast("string") if table is POSTS else F.col("contractor_id")).alias("contractor_id"),
        )
        for name, table in INPUT_TABLES.items()
    ]
    return Market(
        **used,
        bids=rows_of(pieces, dict(hires.dtypes)),
        bid_pieces=pieces,
        bid_buckets=bid_buckets.count,
        hires=hires,
        pools=stored["pools"],
        rejects=reduce(lambda a, b: a.union(b), rejects),
        funnel=funnel,
    )
