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
from gigsignal.inputs.forgotten import Forgotten
from gigsignal.inputs.funnel import Funnel
from gigsignal.inputs.given import Frame
from gigsignal.inputs.market import Market, open_market
from gigsignal.inputs.plan import Plan
from gigsignal.inputs.tables import CLEAN_TABLES
from gigsignal.lake.location import OutputLocation
from gigsignal.pipeline.workspace import LONGEST_RUN, Workspace
from gigsignal.settings.root import Settings
from gigsignal.spark import storage
from gigsignal.spark.delta import Commit, DeltaTables, writes_among
from gigsignal.spark.errors import explained
from gigsignal.spark.parallel import side_by_side
from gigsignal.spark.work import WorkFolder

_NAMES = [table.name for table in CLEAN_TABLES.values()]
_WRITE_ATTEMPTS = 3
_COMMITS_SEARCHED = 100


def erase_clean_tables(spark: SparkSession, place: OutputLocation) -> None:
    """Empties the tables, old versions included. The next run fills them again."""
    tables = DeltaTables(spark, place.clean_tables)
    foreign = tables.foreign(_NAMES)
    own = [table for table in CLEAN_TABLES.values() if table.name not in foreign and tables.exists(table.name)]
    side_by_side({table.name: partial(tables.write, table, tables.read(table.name).limit(0)) for table in own})
    tables.erase_old_versions(table.name for table in own)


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
        work = self.workspace.reuse("clean-", self._continues, "continuing from the last clean") if continuing else None
        if not work and not self.plans:
            raise GigsignalError(f"Nothing has been cleaned for {self.place} yet, by this gigsignal. Give --input.")
        if not work:
            side_by_side({name: partial(self._remove_expired_versions, name) for name in _NAMES})
            sources = {name: fingerprint(self.spark, plan) for name, plan in self.plans.items()}
            work = self.workspace.stage("clean", (self._rules, sources), self._fill, self._open)
        return open_market(self._opened, Funnel(**work.facts["funnel"])), work.name

    @cached_property
    def _tables(self) -> DeltaTables:
        retention = {"delta.deletedFileRetentionDuration": f"interval {LONGEST_RUN.days} days"}
        tables = DeltaTables(self.spark, self.place.clean_tables, retention)
        tables.check_ownership(_NAMES, "Name another schema in work_schema.")
        return tables

    @cached_property
    def _rules(self) -> dict[str, object]:
        """Everything besides the input's rows that the clean tables depend on."""
        rules = self.settings.model_dump(mode="json", include={"input", "inputs", "ratings", "max_reject_share"})
        return rules | {"extras": list(self.settings.hiring.extra_features), "forgotten": list(self.forgotten.hashes)}

    def _continues(self, work: WorkFolder) -> bool:
        return (work.facts["rules"] == self._rules or not self.plans) and self._open(work)

    def _fill(self, work: WorkFolder, _: Callable[[str], None]) -> None:
        commits: dict[str, Commit] = {}
        self._opened: dict[str, DataFrame] = {}

        def store(rows: DataFrame, key: str) -> DataFrame:
            commits[key] = self._write(key, rows)
            self._opened[key] = self._tables.read(CLEAN_TABLES[key].name, commits[key].version)
            return self._opened[key]

        self._tables.create_schema()
        for folder in {work.location, self.place.files}:
            _check_spark_sees(self.spark, folder)
        self.workspace.remove_unclaimed()
        market = clean_market(self.spark, self.settings, store, work.scratch.store, self.frames, self.forgotten)
        work.facts = {"rules": self._rules, "funnel": market.funnel.model_dump(), "commits": commits}

    def _write(self, key: str, rows: DataFrame, attempts: int = _WRITE_ATTEMPTS) -> Commit:
        try:
            return self._tables.write(CLEAN_TABLES[key], rows)
        except Exception as error:
            # Another run committed first. Its version stays readable, so this one can simply follow it.
            if attempts > 1 and any(code in str(error) for code in ("DELTA_CONCURRENT", "_CHANGED]")):
                return self._write(key, rows, attempts - 1)
            raise

    def _open(self, work: WorkFolder) -> bool:
        """Opens the tables as this work left them, and says whether all of them can still be read so."""
        commits = {key: Commit(*commit) for key, commit in work.facts["commits"].items()}
        found = side_by_side({key: partial(self._read, key, commit) for key, commit in commits.items()})
        self._opened = {key: rows for key, rows in found.items() if rows is not None}
        return len(self._opened) == len(commits)

    def _read(self, key: str, commit: Commit) -> DataFrame | None:
        name = CLEAN_TABLES[key].name
        history = self._history(name)
        writes = writes_among(history)
        if writes and writes[0].userMetadata == commit.token:
            return self._tables.read(name, history[0].version)
        # The table has been written again since. VACUUM spares the earlier version only for a time.
        is_recent = any(row.userMetadata == commit.token and not _has_expired(row, share=0.5) for row in writes)
        return self._tables.read(name, commit.version) if is_recent else None

    def _history(self, name: str) -> list[Row]:
        return self._tables.history(name, _COMMITS_SEARCHED) if self._tables.exists(name) else []

    def _remove_expired_versions(self, name: str) -> None:
        if any(map(_has_expired, self._history(name))):
            self._tables.vacuum(name)


def _has_expired(commit: Row, share: float = 1) -> bool:
    """Whether the commit is older than this share of the time for which replaced files are kept."""
    return datetime.now() - commit.timestamp > share * LONGEST_RUN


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
