"""From the user's tables to the clean tables."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from gigsignal.errors import InputError
from gigsignal.inputs.change_feed import FeedPosition, feed_position, posts_in_feed
from gigsignal.inputs.closing import Closing
from gigsignal.inputs.common_currency import unconverted_currencies
from gigsignal.inputs.conversions import IS_RATED, converted_bids, converted_contracts, converted_posts
from gigsignal.inputs.earlier import EarlierClean
from gigsignal.inputs.forgotten import Forgotten, erase, screen
from gigsignal.inputs.formats import detect_formats
from gigsignal.inputs.funnel import LATER, LEFT_OUT, Funnel
from gigsignal.inputs.given import Frame
from gigsignal.inputs.id_overlap import check_ids_meet
from gigsignal.inputs.market import Market, open_market
from gigsignal.inputs.own_posts import ids_seem_shared, set_own_aside
from gigsignal.inputs.parse import no_value
from gigsignal.inputs.periods import period_count, with_period
from gigsignal.inputs.plan import plan_inputs
from gigsignal.inputs.pools import check_career_lengths, count_pools, form_pools, with_category
from gigsignal.inputs.read import WANTED, RawTable, read_input
from gigsignal.inputs.replay import IS_LATER, mark_later
from gigsignal.inputs.rows import CONTENT, deduplicate, refuse, typed_rows
from gigsignal.inputs.tables import (
    CLEAN_TABLES,
    DIGEST,
    IS_USED,
    PERIOD,
    POST_DIGEST,
    REASON,
    ROW,
    ROW_STATUS,
    USED,
)
from gigsignal.inputs.tally import Tally, check_rejects, tally
from gigsignal.inputs.timeline import Timeline, count_days
from gigsignal.numerics.digest import digest
from gigsignal.settings.input_tables import (
    EVENT_TIMES,
    FROM_POST,
    INPUT_TABLES,
    MAX_CONTRACTS_PER_CONTRACTOR,
    OUTCOME_TIMES,
)
from gigsignal.settings.root import Settings
from gigsignal.spark.buckets import spread
from gigsignal.spark.changed_posts import ChangedPosts
from gigsignal.spark.differences import row_digest
from gigsignal.spark.errors import reading
from gigsignal.spark.parallel import side_by_side
from gigsignal.spark.work import Store

_NO_POST = "post_id is not in posts, or its post was refused"


def clean_market(
    spark: SparkSession,
    settings: Settings,
    store: Store,
    scratch: Store,
    frames: Mapping[str, Frame] | None = None,
    forgotten: Forgotten | None = None,
    earlier: EarlierClean | None = None,
) -> Market:
    """Reads and checks every table. `frames` stand in for the tables of their names. The session's zone must be UTC.

    `store` gets each of `CLEAN_TABLES`, by its key. `scratch` gets what should be worked out only once: text files'
    cells, and which posts have changed.
    With an `earlier` clean, only the bids of the posts that have changed since are cleaned and stored.
    """
    plans = plan_inputs(settings, frames)
    # The feed's position is taken first, so that a row which arrives meanwhile is read again and never missed.
    feed = feed_position(spark, plans["bids"]) if "bids" in plans else None
    raw = side_by_side({name: partial(read_input, spark, plan) for name, plan in plans.items()})
    return _Cleaning(spark, settings, store, scratch, raw, forgotten or Forgotten(), earlier).run(feed)


@dataclass
class _Cleaning:
    spark: SparkSession
    settings: Settings
    store: Store
    scratch: Store
    raw: dict[str, RawTable]
    forgotten: Forgotten
    earlier: EarlierClean | None
    unread: dict[str, dict[str, int]] = field(default_factory=lambda: {name: {} for name in INPUT_TABLES})
    formats: dict[str, dict[str, str]] = field(default_factory=dict)
    days: dict[str, list[Row]] = field(default_factory=dict)
    tallies: dict[str, Tally] = field(default_factory=dict)
    compared_by: str | None = None

    def run(self, feed: tuple[str, int] | None) -> Market:
        parsed = side_by_side({name: partial(self._typed, name) for name in INPUT_TABLES})
        timeline = Timeline.of(day for days in self.days.values() for day in days)
        typed = {name: self._checked(name, table, timeline) for name, table in parsed.items()}
        if self.settings.as_of:
            typed = parsed = self._cut(typed, timeline, self.settings.as_of)
        typed["bids"] = typed["bids"].withColumn(DIGEST, row_digest([CONTENT, "hired", ROW_STATUS, REASON, ROW]))
        if "posts" not in self.raw:
            named = typed["bids"].select("post_id", ROW_STATUS), typed["contracts"].select("post_id", ROW_STATUS)
            typed["posts"] = _blank_rows(named[0].union(named[1]).where(IS_USED).distinct(), "posts")
        rows = {name: self._deduplicated(name, table) for name, table in typed.items() if name != "bids"}
        rows["posts"] = converted_posts(rows["posts"])
        clean = side_by_side({name: partial(self._keep, name, rows[name]) for name in ("posts", "contractors")})
        self._check_rejects("posts", "contractors")

        posts = clean["posts"].where(IS_USED).withColumn(POST_DIGEST, row_digest(clean["posts"].columns))
        shared_ids = self._shared_ids(posts, parsed)
        closing = Closing(self._has("posts", "closed_at"), self.settings.hiring.open_days)
        contracts = self._joined("contracts", rows["contracts"], posts, shared_ids)
        clean["contracts"] = self._keep("contracts", converted_contracts(contracts))
        ended = clean["contracts"].where(IS_USED)

        def clean_bids(bids: DataFrame, their_posts: DataFrame) -> DataFrame:
            bids, ending = self._deduplicated("bids", bids), closing.with_first_end(their_posts, ended)
            bids = self._joined("bids", bids, ending, shared_ids, PERIOD, "closed_at", "_first_end")
            return closing.with_outcome(converted_bids(bids))

        position = FeedPosition(*feed, self._how_bids_are_read(timeline)) if feed and "bids" in self.raw else None
        earlier, changed = self._comparable(closing, shared_ids), None
        if earlier:
            periods, changed = (
                earlier.funnel.periods,
                self._changed_posts(earlier, posts, ended, typed["bids"], position),
            )
            posts = earlier.with_period(posts)
            bids = clean_bids(changed.own(typed["bids"]), changed.own(posts))
            clean["bids"] = self._keep("bids", bids, lambda rows, _: earlier.with_bids(rows, changed))
        else:
            periods = period_count(self._rows_read("bids"))
            posts = with_period(posts, periods)
            clean["bids"] = self._keep("bids", _by_period(clean_bids(typed["bids"], posts), periods))

        unconverted = unconverted_currencies([each for own in self.tallies.values() for each in own.currencies])
        self._check_ids(clean)
        self._check_rejects("bids", "contracts")
        if "contracts" in self.tallies and self.tallies["contracts"].count.used > MAX_CONTRACTS_PER_CONTRACTOR:
            check_career_lengths(clean["contracts"].where(IS_USED))
        form = partial(form_pools, unconverted=unconverted, closing=closing, as_of=(as_of := self._as_of()))
        if earlier and changed and as_of and earlier.funnel.as_of and earlier.funnel.unconverted == unconverted:
            pools = earlier.with_pools(form, posts, clean["bids"], changed, as_of)
        else:
            pools = form(posts, clean["bids"])
        clean["pools"] = self.store(with_category(pools, clean["posts"].where(IS_USED)), "pools")
        funnel = self._funnel(*count_pools(clean["pools"]), shared_ids, unconverted)
        first_day = timeline.first_day and timeline.first_day.isoformat()
        return open_market(
            clean, funnel.model_copy(update={"periods": periods, "feed": position, "first_day": first_day})
        )

    def _cut(self, typed: Mapping[str, DataFrame], timeline: Timeline, as_of: datetime) -> dict[str, DataFrame]:
        """Leaves out what came after `as_of`. A table with nothing earlier counts as absent."""
        has_closed_at = any(day.name == "closed_at" and day[1] is not None for day in self.days.get("posts", ()))
        closing = Closing(has_closed_at, self.settings.hiring.open_days)
        marked = mark_later(typed, as_of, closing if timeline.latest and timeline.latest > as_of else None)
        with reading(" or ".join(table.plan.origin for table in self.raw.values())):
            counts = side_by_side({name: marked[name].groupBy(IS_LATER).count().collect for name in self.raw})
        for name, rows in counts.items():
            self.unread[name][LATER] = sum(count for is_later, count in rows if is_later)
            if rows and all(is_later for is_later, _ in rows):
                del self.raw[name]
        if not self.raw.keys() & {"bids", "contracts"}:
            raise InputError(f"The input has no bid and no contract by {as_of:%Y-%m-%d %H:%M} UTC, which is as_of.")
        return {name: rows.where(~F.col(IS_LATER)).drop(IS_LATER) for name, rows in marked.items()}

    def _comparable(self, closing: Closing, shared_ids: bool) -> EarlierClean | None:
        """The earlier clean, unless something has changed that bears on every bid."""
        if not self.earlier or "bids" not in self.raw or "bids" not in (funnel := self.earlier.funnel).tables:
            return None
        had_closed_at = "posts" in funnel.tables and "closed_at" in funnel.tables["posts"].filled
        return self.earlier if (had_closed_at, funnel.shared_ids) == (closing.has_closed_at, shared_ids) else None

    def _how_bids_are_read(self, timeline: Timeline) -> str:
        source, schema = self.raw["bids"].plan.source.model_dump(mode="json"), self.raw["bids"].frame.dtypes
        # What a replay hides depends on other rows, so its position matches no other.
        replay = self.settings.as_of and secrets.token_hex(8)
        return digest(source, schema, self.formats["bids"], timeline.rules, replay)

    def _changed_posts(
        self, earlier: EarlierClean, posts: DataFrame, contracts: DataFrame, bids: DataFrame, now: FeedPosition | None
    ) -> ChangedPosts:
        plan = self.raw["bids"].plan
        fed = posts_in_feed(self.spark, plan, earlier.feed, now, self.scratch)
        self.compared_by = "snapshot" if fed is None else "change feed"
        with reading(plan.origin):
            changed = self.scratch(earlier.changed_posts(posts, contracts, bids, fed), "changed_posts")
        return ChangedPosts.among(changed, posts, self._rows_read("bids"))

    def _has(self, table: str, column: str) -> bool:
        return table in self.tallies and column in self.tallies[table].count.filled

    def _as_of(self) -> datetime | None:
        return self.settings.as_of or max(filter(None, (own.latest for own in self.tallies.values())), default=None)

    def _typed(self, name: str) -> DataFrame:
        if name not in self.raw:
            return _blank_rows(self.spark.range(0).select(), name)
        plan, frame = self.raw[name].plan, self.raw[name].frame
        with reading(plan.origin):
            if plan.files and plan.files.format in ("csv", "json"):
                cells = frame.drop(*(column for column, kind in frame.dtypes if kind == "void"))
                frame = self.scratch(screen(cells, self.forgotten), name)
            if plan.source.where:
                self.unread[name][LEFT_OUT] = frame.where(~F.col(WANTED)).count()
                frame = frame.where(WANTED).drop(WANTED)
            self.formats[name] = detect_formats(frame, plan)
            rows = typed_rows(frame, plan, self.formats[name], self.settings)
            if name == "contracts":  # Without a rating the time means nothing, and exports often fill it with 0.
                rows = rows.withColumn("rated_at", F.when(F.expr(IS_RATED), F.col("rated_at")))
            if name in EVENT_TIMES:
                self.days[name] = count_days(rows, name)
        return rows

    def _checked(self, name: str, rows: DataFrame, timeline: Timeline) -> DataFrame:
        if name not in self.raw:
            return rows
        return erase(timeline.checked(rows, self.raw[name].plan.table), name, self.forgotten)

    def _rows_read(self, name: str) -> int:
        counted = sum(day.rows for day in self.days.get(name, ())) // len(EVENT_TIMES[name])
        return counted - self.unread[name].get(LATER, 0)

    def _shared_ids(self, posts: DataFrame, parsed: Mapping[str, DataFrame]) -> bool:
        if self.settings.inputs.shared_ids is not None:
            return self.settings.inputs.shared_ids
        if not self._has("posts", "employer_id"):
            return False
        with reading(" or ".join(self.raw[name].plan.origin for name in ("bids", "contracts") if name in self.raw)):
            rows = self._rows_read("bids") + self._rows_read("contracts")
            return ids_seem_shared(posts, parsed["bids"], parsed["contracts"], rows)

    def _deduplicated(self, name: str, rows: DataFrame) -> DataFrame:
        if name not in self.raw:
            return rows
        # One shuffle, by the first column of the key, serves both this and the join with the posts.
        table = self.raw[name].plan.table
        return deduplicate(rows.repartition(table.key[0]), table)

    def _joined(self, name: str, rows: DataFrame, posts: DataFrame, shared_ids: bool, *more: str) -> DataFrame:
        """Gives bids or contracts their post's `FROM_POST` and `more`, and refuses those that fit no post."""
        copies = [F.expr(value).alias(column) for column, (_, value) in FROM_POST.items()]
        rows = rows.join(posts.select("post_id", F.lit(True).alias("_has_post"), *copies, *more), "post_id", "left")
        table = self.raw[name].plan.table if name in self.raw else INPUT_TABLES[name]
        faults = {_NO_POST: F.isnull("_has_post")}
        # A bid may precede its post, because a post that is edited or reopened often takes a later time.
        for time in OUTCOME_TIMES if name == "contracts" else ():
            faults[f"{time} is before its post's posted_at"] = F.col(time) < F.col("post_posted_at")
        rows = refuse(rows, table, faults)
        return set_own_aside(rows) if shared_ids else rows

    def _keep(self, name: str, rows: DataFrame, store: Store | None = None) -> DataFrame:
        own = self.raw[name].plan.table.names if name in self.raw else ()
        rows = rows.select(*dict.fromkeys([*CLEAN_TABLES[name].columns, *own]))
        if name not in self.raw:
            return self.store(rows, name)
        with reading(self.raw[name].plan.origin):
            stored = (store or self.store)(rows, name)
        self.tallies[name] = tally(stored, self.raw[name], self.unread[name])
        return stored

    def _check_rejects(self, *names: str) -> None:
        for name in filter(self.tallies.__contains__, names):
            check_rejects(self.tallies[name], self.settings)

    def _check_ids(self, clean: Mapping[str, DataFrame]) -> None:
        counts = {name: own.count for name, own in self.tallies.items()}
        lack_posts = any(refusal.reason == _NO_POST for count in counts.values() for refusal in count.refusals)
        # Where every row has found its post, the posts' ids are known to meet.
        if lack_posts or "posts" not in counts:
            check_ids_meet(clean, counts, "post_id")
        check_ids_meet(clean, counts, "contractor_id")

    def _funnel(self, pools: dict[str, int], open_posts: int, shared_ids: bool, unconverted: list[str]) -> Funnel:
        notes = [note for table in self.raw.values() for note in table.plan.notes]
        if shared_ids and self.settings.inputs.shared_ids is None:
            notes.append(
                "Far more people bid or work on a post with their own id as its employer than chance explains. So "
                "the ids are taken to be shared, and those rows are set aside. To keep them, set inputs.shared_ids "
                "to false."
            )
        if unconverted:
            notes.append(f"No exchange_rate converts {', '.join(unconverted)}: each is compared only with itself.")
        latest = self._as_of()
        return Funnel(
            tables={name: self.tallies[name].count for name in INPUT_TABLES if name in self.tallies},
            pools=pools,
            open_posts=open_posts,
            as_of=latest.isoformat() if latest else None,
            shared_ids=shared_ids,
            unconverted=unconverted,
            currencies=sorted({each for own in self.tallies.values() for each in own.currencies}, key=repr),
            notes=notes,
            compared_by=self.compared_by,
            people_forgotten=len(self.forgotten.hashes),
        )


def _by_period(bids: DataFrame, periods: int) -> DataFrame:
    """Gathers each period's bids in one task, and so in one file. Bids without a post go with the first."""
    return bids if periods == 1 else spread(bids.drop(CONTENT), F.coalesce(PERIOD, F.lit(0)), periods)


def _blank_rows(rows: DataFrame, name: str) -> DataFrame:
    """Makes these rows used rows of an input table, with no value in the columns that they lack."""
    declared = INPUT_TABLES[name].columns
    blanks = {column: no_value(kind) for column, kind in declared.items() if column not in rows.columns}
    blanks |= dict.fromkeys((REASON, ROW), F.lit(None).cast("string"))
    return rows.withColumns(blanks | {ROW_STATUS: F.lit(USED), CONTENT: F.lit(0)})
