"""The clean stage. Its tables are Delta tables with fixed names, and each run reads the versions that it wrote."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import Any, NamedTuple

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from gigsignal.errors import GigsignalError, SettingsError
from gigsignal.inputs.clean import clean_market
from gigsignal.inputs.earlier import EarlierClean
from gigsignal.inputs.fingerprint import fingerprint
from gigsignal.inputs.forgotten import Forgotten
from gigsignal.inputs.funnel import Funnel
from gigsignal.inputs.given import Frame
from gigsignal.inputs.market import Market, open_market
from gigsignal.inputs.plan import Plan
from gigsignal.inputs.tables import CLEAN_TABLES
from gigsignal.lake.location import OutputLocation
from gigsignal.lake.runs import RunRecord
from gigsignal.numerics.digest import digest
from gigsignal.pipeline.workspace import LONGEST_RUN, Workspace, code_version
from gigsignal.settings.root import Settings
from gigsignal.spark import storage
from gigsignal.spark.added_columns import without_added_columns
from gigsignal.spark.delta import Commit, DeltaTables, writes_among
from gigsignal.spark.delta_files import TableFiles, erase_old_versions
from gigsignal.spark.errors import explained
from gigsignal.spark.parallel import side_by_side
from gigsignal.spark.tables import Table
from gigsignal.spark.work import WorkFolder

_COMMITS_SEARCHED = 100

Histories = Mapping[str, list[Row]]
"""The latest commits of each clean table, by its key."""


def own_clean_tables(tables: DeltaTables) -> list[Table]:
    """Those that are there, and that gigsignal wrote."""
    foreign = tables.foreign(table.name for table in CLEAN_TABLES.values())
    return [table for table in CLEAN_TABLES.values() if table.name not in foreign and tables.exists(table.name)]


def erase_clean_tables(spark: SparkSession, place: OutputLocation) -> None:
    """Empties the tables, old versions included. The next run fills them again."""
    tables = DeltaTables(spark, place.clean_tables, LONGEST_RUN.days)
    own = own_clean_tables(tables)
    empty = {table.name: without_added_columns(table, tables.read(table.name)).limit(0) for table in own}
    side_by_side({table.name: partial(tables.write, table, empty[table.name]) for table in own})
    erase_old_versions(tables, own)


class Earlier(NamedTuple):
    versions: Mapping[str, int]
    tables: Mapping[str, DataFrame]
    funnel: Funnel


class Cleaned(NamedTuple):
    market: Market
    name: str
    """It changes whenever the tables may have."""
    record: dict[str, Any]
    """What a later night needs to compare with these tables."""
    earlier: Market | None
    """The input of the run that was to be compared with, if that can be done."""


@dataclass
class CleanStage:
    spark: SparkSession
    place: OutputLocation
    workspace: Workspace
    settings: Settings
    plans: Mapping[str, Plan]
    frames: Mapping[str, Frame]
    forgotten: Forgotten

    def run(self, *, continuing: bool, compared_with: RunRecord | None = None) -> Cleaned:
        """`continuing` takes the latest clean input. Bids that the run `compared_with` had are not cleaned again."""
        work, earlier = None, None
        histories = side_by_side({key: partial(_history, self._tables, table) for key, table in CLEAN_TABLES.items()})
        if continuing:
            work = self.workspace.reuse("clean-", partial(self._continues, histories), "continuing from the last clean")
        if not work and not self.plans:
            raise GigsignalError(f"Nothing has been cleaned for {self.place} yet, by this gigsignal. Give --input.")
        if not work:
            histories = side_by_side({key: partial(self._vacuumed, key, histories[key]) for key in CLEAN_TABLES})
            earlier = self._earlier(compared_with, histories) if compared_with else None
            key = self._rules, {name: fingerprint(self.spark, plan) for name, plan in self.plans.items()}
            usable, fill = partial(_is_readable, histories), partial(self._fill, earlier)
            # Amended tables have a key of their own, because training needs the posts cut into periods afresh.
            work = self.workspace.finished("clean", key, usable) if earlier else None
            work = work or self.workspace.stage("clean", (key, "amended") if earlier else key, fill, usable)
        commits = work.facts["commits"]
        # A commit that has only just been made is in none of the histories.
        versions = {key: commit[0] for key, commit in commits.items()} | _versions(histories, commits)
        market = open_market(self._read(versions), Funnel(**work.facts["funnel"]))
        record = {"commits": commits, "made_by": self._made_by(work.facts["rules"])}
        return Cleaned(market, work.name, record, earlier and open_market(earlier.tables, earlier.funnel))

    def _earlier(self, run: RunRecord, histories: Histories) -> Earlier | None:
        """The run's clean tables, if today's code and rules made them and they can still be read."""
        if run.cleaned.get("made_by") != self._made_by(self._rules):
            return None
        versions = _versions(histories, run.cleaned["commits"], within=None)
        if len(versions) < len(CLEAN_TABLES):
            return None
        try:
            tables = self._read(versions)
            for key, version in versions.items():
                if version != histories[key][0].version:  # This opens every file, and fails if VACUUM took one.
                    tables[key].agg(F.max(F.xxhash64(tables[key].columns[0]))).collect()
        except (PySparkException, Py4JJavaError):
            return None
        return Earlier(versions, tables, run.row_counts)

    def _made_by(self, rules: Mapping[str, Any]) -> str:
        """A hash of what can change a clean row, or a score, whose input has not changed."""
        own = [rules[name] for name in ("extra_features", "categorical_features", "open_days", "forgotten")]
        return digest(code_version(), own)

    def _read(self, versions: Mapping[str, int]) -> dict[str, DataFrame]:
        def read(key: str) -> DataFrame:
            return without_added_columns(CLEAN_TABLES[key], self._tables.read(CLEAN_TABLES[key].name, versions[key]))

        return side_by_side({key: partial(read, key) for key in versions})

    @cached_property
    def _tables(self) -> DeltaTables:
        tables = DeltaTables(self.spark, self.place.clean_tables, LONGEST_RUN.days)
        tables.check_ownership((table.name for table in CLEAN_TABLES.values()), "Name another schema in work_schema.")
        return tables

    @cached_property
    def _rules(self) -> dict[str, object]:
        """Everything besides the input's rows that the clean tables depend on."""
        rules = self.settings.model_dump(
            mode="json", include={"input", "as_of", "inputs", "ratings", "max_reject_share"}
        )
        rules |= self.settings.hiring.model_dump(
            mode="json", include={"extra_features", "categorical_features", "open_days"}
        )
        return rules | {"forgotten": list(self.forgotten.hashes)}

    def _continues(self, histories: Histories, work: WorkFolder) -> bool:
        # Without an input to compare, the latest clean is taken, unless somebody has been forgotten since.
        compared = self._rules if self.plans else ["forgotten"]
        return all(work.facts["rules"].get(key) == self._rules[key] for key in compared) and _is_readable(
            histories, work
        )

    def _fill(self, earlier: Earlier | None, work: WorkFolder, _: Callable[[str], None]) -> None:
        commits: dict[str, Commit] = {}

        def store(rows: DataFrame, key: str) -> DataFrame:
            commits[key] = self._tables.write(CLEAN_TABLES[key], rows)
            return self._read({key: commits[key].version})[key]

        def amend_bids(base: int, rows: DataFrame, replaced: Column) -> DataFrame:
            commits["bids"] = self._tables.amend(CLEAN_TABLES["bids"], rows, replaced, base)
            return self._read({"bids": commits["bids"].version})["bids"]

        self._tables.create_schema()
        self.place.note_work_dir()
        for folder in {work.location, self.place.files}:
            _check_spark_sees(self.spark, folder)
        known = earlier and EarlierClean(earlier.tables, earlier.funnel, partial(amend_bids, earlier.versions["bids"]))
        market = clean_market(self.spark, self.settings, store, work.scratch.store, self.frames, self.forgotten, known)
        work.facts = {"rules": self._rules, "funnel": market.funnel.model_dump(), "commits": commits}
        self.workspace.remove_unclaimed()

    def _vacuumed(self, key: str, history: list[Row]) -> list[Row]:
        """Vacuums the table if replaced files have expired since it last was, and gives its history afterwards."""
        last = max((commit.timestamp for commit in history if commit.operation == "VACUUM END"), default=datetime.min)
        if not any(last < commit.timestamp + LONGEST_RUN < datetime.now() for commit in writes_among(history)):
            return history
        TableFiles(self._tables, CLEAN_TABLES[key]).vacuum()
        return _history(self._tables, CLEAN_TABLES[key])


def _history(tables: DeltaTables, table: Table) -> list[Row]:
    return tables.history(table.name, _COMMITS_SEARCHED) if tables.exists(table.name) else []


def _versions(
    histories: Histories, commits: Mapping[str, Sequence[Any]], within: timedelta | None = LONGEST_RUN / 2
) -> dict[str, int]:
    """For each table that can still be read as these commits left it, the version to read.

    VACUUM spares a replaced version only for a time, so it counts only if it was written `within` that.
    """
    versions = {}
    for key, (version, token, *_) in commits.items():
        writes = writes_among(histories[key])
        if writes and writes[0].userMetadata == token:
            versions[key] = histories[key][0].version
        elif any(
            row.userMetadata == token and (not within or datetime.now() - row.timestamp < within) for row in writes
        ):
            versions[key] = version
    return versions


def _is_readable(histories: Histories, work: WorkFolder) -> bool:
    return len(_versions(histories, work.facts["commits"])) == len(work.facts["commits"])


def _check_spark_sees(spark: SparkSession, folder: str) -> None:
    """Python writes a file, and an executor must be able to read it."""
    probe = f"{folder}/probe-{secrets.token_hex(8)}"
    storage.write_bytes(probe, b"gigsignal")
    try:
        lead = f"Spark does not find what Python wrote to {folder}. Choose storage that every machine shares"
        with explained(lead, SettingsError):
            spark.read.text(storage.spark_glob(probe)).collect()
    finally:
        storage.remove(probe)
