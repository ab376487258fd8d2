"""The clean stage. Its tables are Delta tables with fixed names, and each run reads the versions that it wrote."""

import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial

from pyspark.sql import DataFrame, Row, SparkSession

from gigsignal.errors import GigsignalError, SettingsError
from gigsignal.inputs.clean import clean_market
from gigsignal.inputs.fingerprint import fingerprint
from gigsignal.inputs.forgotten import Forgotten, screen
from gigsignal.inputs.funnel import Funnel
from gigsignal.inputs.given import Frame
from gigsignal.inputs.market import Market, open_market
from gigsignal.inputs.plan import Plan
from gigsignal.inputs.tables import CLEAN_TABLES
from gigsignal.lake.location import OutputLocation
from gigsignal.pipeline.workspace import LONGEST_RUN, Workspace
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


@dataclass
class CleanStage:
    spark: SparkSession
    place: OutputLocation
    workspace: Workspace
    settings: Settings
    plans: Mapping[str, Plan]
    frames: Mapping[str, Frame]
    forgotten: Forgotten

    def run(self, *, continuing: bool) -> tuple[Market, str]:
        """The market, and a name for these versions of its tables. `continuing` takes the latest clean input."""
        tables, work = self._tables, None
        histories = side_by_side({key: partial(_history, tables, table) for key, table in CLEAN_TABLES.items()})
        if continuing:
            work = self.workspace.reuse("clean-", partial(self._continues, histories), "continuing from the last clean")
        if not work and not self.plans:
            raise GigsignalError(f"Nothing has been cleaned for {self.place} yet, by this gigsignal. Give --input.")
        if not work:
            histories = side_by_side({key: partial(self._vacuumed, key, histories[key]) for key in CLEAN_TABLES})
            sources = {name: fingerprint(self.spark, plan) for name, plan in self.plans.items()}
            work = self.workspace.stage("clean", (self._rules, sources), self._fill, partial(_is_readable, histories))
        # A commit that has only just been made is in none of the histories.
        versions = {key: version for key, (version, _) in work.facts["commits"].items()} | _versions(histories, work)
        rows = {key: tables.read(CLEAN_TABLES[key].name, version) for key, version in versions.items()}
        return open_market(rows, Funnel(**work.facts["funnel"])), work.name

    @cached_property
    def _tables(self) -> DeltaTables:
        tables = DeltaTables(self.spark, self.place.clean_tables, LONGEST_RUN.days)
        tables.check_ownership((table.name for table in CLEAN_TABLES.values()), "Name another schema in work_schema.")
        return tables

    @cached_property
    def _rules(self) -> dict[str, object]:
        """Everything besides the input's rows that the clean tables depend on."""
        rules = self.settings.model_dump(mode="json", include={"input", "inputs", "ratings", "max_reject_share"})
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

    def _fill(self, work: WorkFolder, _: Callable[[str], None]) -> None:
        commits: dict[str, Commit] = {}

        def store(rows: DataFrame, key: str) -> DataFrame:
            commits[key] = self._tables.write(CLEAN_TABLES[key], rows)
            return self._tables.read(CLEAN_TABLES[key].name, commits[key].version)

        def store_cells(cells: DataFrame, name: str) -> DataFrame:
            return work.scratch.store(screen(cells, self.forgotten), name)

        self._tables.create_schema()
        self.place.note_work_dir()
        for folder in {work.location, self.place.files}:
            _check_spark_sees(self.spark, folder)
        market = clean_market(self.spark, self.settings, store, store_cells, self.frames, self.forgotten)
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


def _versions(histories: Histories, work: WorkFolder) -> dict[str, int]:
    """For each table that can still be read as this work left it, the version to read."""
    versions = {}
    for key, (version, token) in work.facts["commits"].items():
        writes = writes_among(histories[key])
        if writes and writes[0].userMetadata == token:
            versions[key] = histories[key][0].version
        # The table has been written again since. VACUUM spares the earlier version only for a time.
        elif any(row.userMetadata == token and datetime.now() - row.timestamp < LONGEST_RUN / 2 for row in writes):
            versions[key] = version
    return versions


def _is_readable(histories: Histories, work: WorkFolder) -> bool:
    return len(_versions(histories, work)) == len(work.facts["commits"])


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
