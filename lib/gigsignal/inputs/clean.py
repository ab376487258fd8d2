"""From the user's tables to a `Market`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial, reduce

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gigsignal.config import Settings
from gigsignal.inputs.funnel import Funnel, TableCount
from gigsignal.inputs.market import Market
from gigsignal.inputs.parse import no_value
from gigsignal.inputs.plan import plan_inputs
from gigsignal.inputs.pools import check_career_lengths, count_pools, form_pools
from gigsignal.inputs.read import RawTable, read_input
from gigsignal.inputs.rows import (
    FATE,
    REASON,
    REFUSED,
    ROW,
    USED,
    Forgotten,
    collapse,
    erase,
    refuse,
    set_aside,
    typed_rows,
)
from gigsignal.inputs.schema import (
    BIDS,
    CONTRACTORS,
    CONTRACTS,
    MAX_CONTRACTS_PER_CONTRACTOR,
    POSTS,
    SKILL_SEPARATOR,
    SUB_RATINGS,
    TABLES,
    Table,
)
from gigsignal.inputs.spelling import settle_spellings
from gigsignal.inputs.tally import Currency, check_currencies, tally
from gigsignal.parallel import Store, side_by_side
from gigsignal.spark_errors import reading

_POST_MONEY = ("post_currency", "post_exchange_rate")


def clean_market(
    spark: SparkSession,
    settings: Settings,
    store: Store,
    frames: Mapping[str, DataFrame] | None = None,
    forgotten: Forgotten | None = None,
) -> Market:
    """Reads and checks every table. `frames` stand in for the tables of their names. The session's zone must be UTC."""
    frames = frames or {}
    plans = plan_inputs(settings, frames)
    raw = side_by_side({name: partial(read_input, spark, plan, frames.get(name)) for name, plan in plans.items()})
    return _Cleaning(spark, settings, store, raw, forgotten or Forgotten()).run()


def open_market(stored: Mapping[str, DataFrame], funnel: Funnel) -> Market:
    """The market of the frames that `clean_market` stored: one for each input table, and `pools`."""
    used = {name: stored[name].where(F.col(FATE) == USED).drop(FATE, REASON, ROW) for name in TABLES}
    rejects = [
        stored[name]
        .where(F.col(FATE) == REFUSED)
        .select(
            F.lit(name).alias("source"),
            F.col(REASON).alias("reason"),
            F.col(ROW).alias("row"),
            (F.lit(None).cast("string") if table is POSTS else F.col("contractor_id")).alias("contractor_id"),
        )
        for name, table in TABLES.items()
    ]
    return Market(**used, pools=stored["pools"], rejects=reduce(lambda a, b: a.union(b), rejects), funnel=funnel)


@dataclass
class _Cleaning:
    spark: SparkSession
    settings: Settings
    store: Store
    raw: dict[str, RawTable]
    forgotten: Forgotten
    counts: dict[str, TableCount] = field(default_factory=dict)
    currencies: list[Currency] = field(default_factory=list)

    def run(self) -> Market:
        stored = side_by_side({"posts": self._posts, "contractors": self._contractors})
        posts = stored["posts"].where(F.col(FATE) == USED)
        stored |= side_by_side({"bids": lambda: self._bids(posts), "contracts": lambda: self._contracts(posts)})
        check_currencies(self.currencies)
        if "posts" not in self.raw:
            stored["posts"] = posts = self._posts_named_in(stored["bids"], stored["contracts"])
        stored["pools"] = self.store(form_pools(posts, stored["bids"]), "pools")
        counts = {name: self.counts[name] for name in TABLES if name in self.counts}
        return open_market(stored, Funnel(tables=counts, pools=count_pools(stored["pools"])))

    def _posts(self) -> DataFrame:
        rate = F.coalesce("exchange_rate", F.lit(1.0))
        posts = self._collapsed(POSTS).withColumns({name: F.col(name) * rate for name in ("budget_min", "budget_max")})
        return self._keep(posts, POSTS) if "posts" in self.raw else posts

    def _posts_named_in(self, *tables: DataFrame) -> DataFrame:
        ids = [table.where(F.col(FATE) == USED).select("post_id") for table in tables]
        return self.store(_blank_rows(ids[0].union(ids[1]).distinct(), POSTS), "posts")

    def _contractors(self) -> DataFrame:
        return self._keep(erase(self._collapsed(CONTRACTORS), self.forgotten), CONTRACTORS)

    def _bids(self, posts: DataFrame) -> DataFrame:
        bids = set_aside(self._with_post(BIDS, posts), F.col("withdrawn"), "withdrawn")
        in_own_currency = F.col("currency") != F.col("post_currency")
        rate = F.coalesce("exchange_rate", F.when(in_own_currency, None).otherwise(F.col("post_exchange_rate")))
        converted = {
            "price": F.col("price") * F.coalesce(rate, F.lit(1.0)),
            "currency": F.coalesce("currency", "post_currency"),
            "exchange_rate": rate,
        }
        return self._keep(erase(bids.withColumns(converted).drop(*_POST_MONEY), self.forgotten), BIDS)

    def _contracts(self, posts: DataFrame) -> DataFrame:
        is_rated = F.coalesce("rating", *SUB_RATINGS).isNotNull()
        converted = {
            "amount": F.col("amount") * F.coalesce("post_exchange_rate", F.lit(1.0)),
            "rated_at": F.when(is_rated, F.coalesce("rated_at", "ended_at")),
        }
        contracts = self._with_post(CONTRACTS, posts).withColumns(converted).drop(*_POST_MONEY)
        contracts = self._keep(erase(contracts, self.forgotten), CONTRACTS)
        if "contracts" in self.counts and self.counts["contracts"].used > MAX_CONTRACTS_PER_CONTRACTOR:
            check_career_lengths(contracts.where(F.col(FATE) == USED))
        return contracts

    def _with_post(self, table: Table, posts: DataFrame) -> DataFrame:
        """Copies what a history needs from each row's post, while the rows are still partitioned by post."""
        copied = ["employer_id", "posted_at", "currency", "exchange_rate"]
        of_post = posts.select(
            "post_id",
            F.lit(True).alias("has_post"),
            F.lower("category").alias("post_category"),
            F.array_join("skills", SKILL_SEPARATOR).alias("post_skills"),
            *[F.col(name).alias(f"post_{name}") for name in copied],
        )
        rows = self._collapsed(table).join(of_post, "post_id", "left")
        if "posts" in self.raw:
            orphan = F.col("has_post").isNull() & (F.col(FATE) == USED)
            rows = refuse(rows, table, orphan, F.lit("post_id is not in posts, or its post was refused"))
        return rows.drop("has_post")

    def _collapsed(self, table: Table) -> DataFrame:
        if table.name not in self.raw:
            return _blank_rows(self.spark.range(0).select(), table)
        raw = self.raw[table.name]
        with reading(raw.plan.origin):
            # A CSV file is one task. Stored, it is parsed only once, and the rest of the work spreads out.
            frame = self.store(raw.frame, f"{table.name}_as_text") if raw.plan.csv_files else raw.frame
            rows = typed_rows(frame, raw.plan, settle_spellings(frame, raw.plan), self.settings.ratings.scale)
        return collapse(rows.repartition(table.key[0]), raw.plan.table)

    def _keep(self, rows: DataFrame, table: Table) -> DataFrame:
        if table.name not in self.raw:
            return self.store(rows, table.name)
        with reading(self.raw[table.name].plan.origin):
            stored = self.store(rows, table.name)
        self.counts[table.name], currencies = tally(stored, self.raw[table.name], self.settings)
        self.currencies += currencies
        return stored


def _blank_rows(rows: DataFrame, table: Table) -> DataFrame:
    """Used rows of a table, with no value in the columns that they lack."""
    blanks = {name: no_value(kind) for name, kind in table.columns.items() if name not in rows.columns}
    return rows.withColumns(blanks | {FATE: F.lit(USED)} | dict.fromkeys((REASON, ROW), F.lit(None).cast("string")))
