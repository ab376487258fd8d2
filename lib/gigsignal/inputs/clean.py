"""From the user's tables to a `Market`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gigsignal.inputs import settle
from gigsignal.inputs.formats import detect_formats
from gigsignal.inputs.funnel import Funnel, TableCount
from gigsignal.inputs.market import Market, open_market
from gigsignal.inputs.parse import no_value
from gigsignal.inputs.plan import plan_inputs
from gigsignal.inputs.pools import check_career_lengths, check_no_post_is_swamped, count_pools, form_pools
from gigsignal.inputs.read import RawTable, read_input
from gigsignal.inputs.rows import (
    CONTENT,
    REASON,
    ROW,
    ROW_STATUS,
    USED,
    WEIGHT,
    Forgotten,
    collapse,
    erase,
    typed_rows,
    with_text,
)
from gigsignal.inputs.tally import Currency, check_currencies, tally
from gigsignal.settings.input_tables import (
    BIDS,
    CONTRACTORS,
    CONTRACTS,
    FROM_POST,
    INPUT_TABLES,
    MAX_CONTRACTS_PER_CONTRACTOR,
    POSTS,
    SKILL_SEPARATOR,
    SUB_RATINGS,
    InputTable,
)
from gigsignal.settings.root import Settings
from gigsignal.spark.buckets import HASH, PIECE_COLUMNS, Buckets, keyed
from gigsignal.spark.errors import reading
from gigsignal.spark.parallel import Store, side_by_side
from gigsignal.spark.sql_text import ddl


def clean_market(
    spark: SparkSession,
    settings: Settings,
    store: Store,
    frames: Mapping[str, DataFrame] | None = None,
    forgotten: Forgotten | None = None,
    *,
    scratch: str | None = None,
    bid_folder: str | None = None,
    keep_bids: bool = True,
) -> Market:
    """Reads and checks every table. `frames` stand in for the tables of their names. The session's zone must be UTC.

    The folders are for `Buckets`: one for use along the way, and one for the clean bids. Without `keep_bids`, bids
    are counted and only the hired ones kept.
    """
    frames = frames or {}
    plans = plan_inputs(settings, frames)
    raw = side_by_side({name: partial(read_input, spark, plan, frames.get(name)) for name, plan in plans.items()})
    return _Cleaning(spark, settings, store, raw, forgotten or Forgotten(), scratch, bid_folder, keep_bids).run()


@dataclass
class _Cleaning:
    spark: SparkSession
    settings: Settings
    store: Store
    raw: dict[str, RawTable]
    forgotten: Forgotten
    scratch: str | None
    bid_folder: str | None
    keep_bids: bool
    counts: dict[str, TableCount] = field(default_factory=dict)
    currencies: list[Currency] = field(default_factory=list)
    buckets: dict[str, int] = field(default_factory=dict)

    def run(self) -> Market:
        stored = side_by_side({"posts": self._posts, "contractors": self._contractors})
        posts = stored["posts"].where(F.col(ROW_STATUS) == USED)
        stored |= side_by_side({"bids": lambda: self._bids(posts), "contracts": lambda: self._contracts(posts)})
        check_currencies(self.currencies)
        if "posts" not in self.raw:
            stored["posts"] = posts = self._posts_named_in(stored["bids"], stored["contracts"])
        stored["pools"] = self.store(form_pools(posts, stored["bids"]), "pools")
        counts = {name: self.counts[name] for name in INPUT_TABLES if name in self.counts}
        funnel = Funnel(tables=counts, pools=count_pools(stored["pools"]))
        return open_market(stored, funnel, Buckets(self.buckets.get("bids", 1), self.bid_folder))

    def _posts(self) -> DataFrame:
        rate = F.coalesce("exchange_rate", F.lit(1.0))
        posts = self._collapsed(POSTS).withColumns({name: F.col(name) * rate for name in ("budget_min", "budget_max")})
        return self._keep(posts, POSTS) if "posts" in self.raw else posts

    def _posts_named_in(self, *tables: DataFrame) -> DataFrame:
        ids = [table.where(F.col(ROW_STATUS) == USED).select("post_id") for table in tables]
        return self.store(_blank_rows(ids[0].union(ids[1]).distinct(), POSTS), "posts")

    def _contractors(self) -> DataFrame:
        return self._keep(erase(self._collapsed(CONTRACTORS), self.forgotten), CONTRACTORS)

    def _bids(self, posts: DataFrame) -> DataFrame:
        """Rows of two kinds, which share no column: those of `settle.digest`, and the used bids in pieces."""
        folder, keep = self.bid_folder, self.keep_bids

        def finish(bids: pa.Table, table: InputTable, buckets: int) -> pa.Table:
            bids = settle.finish_bids(bids)
            pieces = settle.by_contractor(bids if keep else bids[:0], table, Buckets(buckets, folder))
            both = [settle.digest(bids, table), pa.table(pieces)]
            return pa.concat_tables(both, promote_options="default")

        return self._keep(self._settled(BIDS, posts, {WEIGHT: "bigint", **PIECE_COLUMNS}, finish), BIDS)

    def _contracts(self, posts: DataFrame) -> DataFrame:
        is_rated = F.coalesce("rating", *SUB_RATINGS).isNotNull()
        converted = {
            "amount": F.col("amount") * F.coalesce("post_exchange_rate", F.lit(1.0)),
            "rated_at": F.when(is_rated, F.coalesce("rated_at", "ended_at")),
        }
        contracts = self._settled(CONTRACTS, posts, {"post_exchange_rate": "double"})
        contracts = self._keep(contracts.withColumns(converted).drop("post_exchange_rate"), CONTRACTS)
        if "contracts" in self.counts and self.counts["contracts"].used > MAX_CONTRACTS_PER_CONTRACTOR:
            check_career_lengths(contracts.where(F.col(ROW_STATUS) == USED))
        return contracts

    def _settled(
        self,
        declared: InputTable,
        posts: DataFrame,
        added: dict[str, str],
        finish: Callable[[pa.Table, InputTable, int], pa.Table] = lambda rows, *_: rows,
    ) -> DataFrame:
        """The table's rows with their fates, `FROM_POST` and the `added` columns."""
        if declared.name not in self.raw:
            blanks = {name: F.lit(None).cast(kind) for name, kind in (FROM_POST | added).items()}
            return self._typed(declared).withColumns(blanks)
        plan, rows, needs_post = self.raw[declared.name].plan, self._typed(declared), "posts" in self.raw
        table, columns = plan.table, dict(rows.drop(CONTENT).dtypes) | FROM_POST | added
        with reading(plan.origin):
            count = rows.count()
            if declared is BIDS:
                check_no_post_is_swamped(rows, count)
        most_rows = max(count, self.counts["posts"].used if needs_post else 0)
        buckets = Buckets.for_rows(most_rows, self.scratch)
        self.buckets[declared.name] = buckets.count

        def work(rows: pa.Table, posts: pa.Table) -> list[pa.RecordBatch]:
            settled = settle.settle(rows, table, posts, needs_post=needs_post)
            return finish(settled, table, buckets.count).select(list(columns)).to_batches()

        rows = erase(rows, self.forgotten).withColumn(settle.CONTRACTOR_HASH, F.xxhash64("contractor_id"))
        # Rows without a post go anywhere, so that they cannot crowd one bucket.
        home = F.when(F.isnull("post_id"), F.xxhash64(ROW)).otherwise(F.xxhash64("post_id"))
        of_post = posts.select(
            "post_id",
            F.lower("category").alias("post_category"),
            F.array_join("skills", SKILL_SEPARATOR).alias("post_skills"),
            *[F.col(name).alias(f"post_{name}") for name in ("employer_id", "posted_at", "currency", "exchange_rate")],
        )
        frames = {"rows": rows.withColumn(HASH, home), "posts": keyed(of_post, "post_id")}
        return with_text(buckets.map(work, ddl(columns), **frames), table)

    def _collapsed(self, table: InputTable) -> DataFrame:
        return collapse(self._typed(table), table) if table.name in self.raw else self._typed(table)

    def _typed(self, table: InputTable) -> DataFrame:
        if table.name not in self.raw:
            return _blank_rows(self.spark.range(0).select(), table)
        raw = self.raw[table.name]
        with reading(raw.plan.origin):
            # A CSV file is one task. Stored, it is parsed only once, and the rest of the work spreads out.
            frame = self.store(raw.frame, f"{table.name}_as_text") if raw.plan.csv_files else raw.frame
            return typed_rows(frame, raw.plan, detect_formats(frame, raw.plan), self.settings.ratings.scale)

    def _keep(self, rows: DataFrame, table: InputTable) -> DataFrame:
        if table.name not in self.raw:
            return self.store(rows, table.name)
        with reading(self.raw[table.name].plan.origin):
            stored = self.store(rows, table.name)
        self.counts[table.name], currencies = tally(
            stored.dropna(subset=ROW_STATUS), self.raw[table.name], self.settings
        )
        self.currencies += currencies
        return stored


def _blank_rows(rows: DataFrame, table: InputTable) -> DataFrame:
    """Used rows of a table, with no value in the columns that they lack."""
    blanks = {name: no_value(kind) for name, kind in table.columns.items() if name not in rows.columns}
    return rows.withColumns(
        blanks | {ROW_STATUS: F.lit(USED)} | dict.fromkeys((REASON, ROW), F.lit(None).cast("string"))
    )
