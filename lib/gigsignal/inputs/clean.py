"""From the user's tables to the clean tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gigsignal.inputs.forgotten import Forgotten, erase
from gigsignal.inputs.formats import detect_formats
from gigsignal.inputs.funnel import Funnel, TableCount
from gigsignal.inputs.market import Market, open_market
from gigsignal.inputs.parse import no_value
from gigsignal.inputs.periods import period_count, with_period
from gigsignal.inputs.plan import plan_inputs
from gigsignal.inputs.pools import check_career_lengths, count_pools, form_pools
from gigsignal.inputs.read import RawTable, read_input
from gigsignal.inputs.rows import CONTENT, deduplicate, refuse, typed_rows
from gigsignal.inputs.tables import CLEAN_TABLES, PERIOD, REASON, ROW, ROW_STATUS, USED
from gigsignal.inputs.tally import Currency, check_currencies, tally
from gigsignal.settings.input_tables import FROM_POST, INPUT_TABLES, MAX_CONTRACTS_PER_CONTRACTOR, SUB_RATINGS
from gigsignal.settings.root import Settings
from gigsignal.spark.buckets import spread
from gigsignal.spark.errors import reading
from gigsignal.spark.parallel import side_by_side
from gigsignal.spark.work import Store

_IS_USED = f"{ROW_STATUS} = '{USED}'"


def clean_market(
    spark: SparkSession,
    settings: Settings,
    store: Store,
    scratch: Store,
    frames: Mapping[str, DataFrame] | None = None,
    forgotten: Forgotten | None = None,
) -> Market:
    """Reads and checks every table. `frames` stand in for the tables of their names. The session's zone must be UTC.

    `store` gets each of `CLEAN_TABLES`, by its key. `scratch` gets text files' cells, so that they are parsed once.
    """
    frames = frames or {}
    plans = plan_inputs(settings, frames)
    raw = side_by_side({name: partial(read_input, spark, plan, frames.get(name)) for name, plan in plans.items()})
    return _Cleaning(spark, settings, store, scratch, raw, forgotten or Forgotten()).run()


@dataclass
class _Cleaning:
    spark: SparkSession
    settings: Settings
    store: Store
    scratch: Store
    raw: dict[str, RawTable]
    forgotten: Forgotten
    counts: dict[str, TableCount] = field(default_factory=dict)
    currencies: list[Currency] = field(default_factory=list)

    def run(self) -> Market:
        typed = side_by_side({name: partial(self._typed, name) for name in INPUT_TABLES})
        if "posts" not in self.raw:
            named = typed["bids"].select("post_id", ROW_STATUS), typed["contracts"].select("post_id", ROW_STATUS)
            typed["posts"] = _blank_rows(named[0].union(named[1]).where(_IS_USED).distinct(), "posts")
        rows = {name: self._deduplicated(name, table) for name, table in typed.items()}
        rows["posts"] = _converted_posts(rows["posts"])
        clean = side_by_side({name: partial(self._keep, name, rows[name]) for name in ("posts", "contractors")})

        with reading(self.raw["bids"].plan.origin if "bids" in self.raw else "bids"):
            periods = period_count(typed["bids"].count())
        posts = with_period(clean["posts"].where(_IS_USED), periods)
        rows["bids"] = _by_period(_converted_bids(self._joined("bids", rows["bids"], posts)), periods)
        rows["contracts"] = _converted_contracts(self._joined("contracts", rows["contracts"], posts))
        clean |= side_by_side({name: partial(self._keep, name, rows[name]) for name in ("bids", "contracts")})
        check_currencies(self.currencies)
        if "contracts" in self.counts and self.counts["contracts"].used > MAX_CONTRACTS_PER_CONTRACTOR:
            check_career_lengths(clean["contracts"].where(_IS_USED))

        clean["pools"] = self.store(form_pools(posts, clean["bids"]), "pools")
        counts = {name: self.counts[name] for name in INPUT_TABLES if name in self.counts}
        return open_market(clean, Funnel(tables=counts, pools=count_pools(clean["pools"])))

    def _typed(self, name: str) -> DataFrame:
        if name not in self.raw:
            return _blank_rows(self.spark.range(0).select(), name)
        plan, frame = self.raw[name].plan, self.raw[name].frame
        with reading(plan.origin):
            if plan.files and plan.files.format in ("csv", "json"):
                frame = self.scratch(frame.drop(*(column for column, kind in frame.dtypes if kind == "void")), name)
            rows = typed_rows(frame, plan, detect_formats(frame, plan), self.settings)
        return erase(rows, name, self.forgotten)

    def _deduplicated(self, name: str, rows: DataFrame) -> DataFrame:
        if name not in self.raw:
            return rows
        # One shuffle, by the first column of the key, serves both this and the join with the posts.
        table = self.raw[name].plan.table
        return deduplicate(rows.repartition(table.key[0]), table)

    def _joined(self, name: str, rows: DataFrame, posts: DataFrame) -> DataFrame:
        """Gives bids or contracts their post's period and `FROM_POST`, and refuses those that have no post."""
        copies = [F.expr(value).alias(column) for column, (_, value) in FROM_POST.items()]
        rows = rows.join(posts.select("post_id", PERIOD, *copies), "post_id", "left")
        table = self.raw[name].plan.table if name in self.raw else INPUT_TABLES[name]
        return refuse(rows, table, F.isnull(PERIOD), "post_id is not in posts, or its post was refused")

    def _keep(self, name: str, rows: DataFrame) -> DataFrame:
        extras = self.settings.hiring.extra_features if name == "bids" and name in self.raw else ()
        rows = rows.select(*CLEAN_TABLES[name].columns, *extras)
        if name not in self.raw:
            return self.store(rows, name)
        with reading(self.raw[name].plan.origin):
            stored = self.store(rows, name)
        self.counts[name], currencies = tally(stored, self.raw[name], self.settings)
        self.currencies += currencies
        return stored


def _converted_posts(posts: DataFrame) -> DataFrame:
    rate = F.coalesce("exchange_rate", F.lit(1.0))
    return posts.withColumns({name: F.col(name) * rate for name in ("budget_min", "budget_max")})


def _converted_bids(bids: DataFrame) -> DataFrame:
    """Sets withdrawn bids aside, and converts prices. A bid in another currency than its post's needs its own rate."""
    in_own_currency = F.col("currency") != F.col("post_currency")
    rate = F.coalesce("exchange_rate", F.when(in_own_currency, None).otherwise(F.col("post_exchange_rate")))
    return bids.withColumns(
        {
            ROW_STATUS: F.when(F.expr(_IS_USED) & F.col("withdrawn"), "withdrawn").otherwise(F.col(ROW_STATUS)),
            "price": F.col("price") * F.coalesce(rate, F.lit(1.0)),
            "currency": F.coalesce("currency", "post_currency"),
            "exchange_rate": rate,
        }
    )


def _converted_contracts(contracts: DataFrame) -> DataFrame:
    is_rated = F.coalesce("rating", *SUB_RATINGS).isNotNull()
    return contracts.withColumns(
        {
            "amount": F.col("amount") * F.coalesce("post_exchange_rate", F.lit(1.0)),
            "rated_at": F.when(is_rated, F.coalesce("rated_at", "ended_at")),
        }
    )


def _by_period(bids: DataFrame, periods: int) -> DataFrame:
    """Gathers each period's bids in one task, and so in one file. Bids without a post go with the first."""
    return bids if periods == 1 else spread(bids.drop(CONTENT), F.coalesce(PERIOD, F.lit(0)), periods)


def _blank_rows(rows: DataFrame, name: str) -> DataFrame:
    """Makes these rows used rows of an input table, with no value in the columns that they lack."""
    declared = INPUT_TABLES[name].columns
    blanks = {column: no_value(kind) for column, kind in declared.items() if column not in rows.columns}
    blanks |= dict.fromkeys((REASON, ROW), F.lit(None).cast("string"))
    return rows.withColumns(blanks | {ROW_STATUS: F.lit(USED)})
