"""Changes many Delta tables as if they were one.

A commit is atomic for one table only. So a change first claims `runs`, then writes its tables, and last records their
versions in `runs`, which is what readers go by. Both commits to `runs` succeed only if nobody else's came between.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gigsignal.errors import NothingPublishedError, PublishError
from gigsignal.inputs.forgotten import Forgotten
from gigsignal.lake.functions import define_in_schema
from gigsignal.lake.location import OutputLocation
from gigsignal.lake.readers import open_reader
from gigsignal.lake.runs import RunRecord, published_run, read_runs
from gigsignal.lake.tables import FORGOTTEN, RESULTS, RUNS, TABLES
from gigsignal.lake.versions import readable_version
from gigsignal.models.results import Amendment
from gigsignal.settings.root import Settings
from gigsignal.spark.added_columns import without_added_columns
from gigsignal.spark.delta import DeltaTables, small_frame
from gigsignal.spark.parallel import side_by_side


class Lake:
    """The output as it stood when this was opened."""

    def __init__(self, spark: SparkSession, place: OutputLocation, keep_days: int | None = None) -> None:
        self.delta, self.place = DeltaTables(spark, place, keep_days), place
        self.delta.check_ownership(TABLES, "Choose another --output or --schema.")
        self.runs = self._read_runs()

    @classmethod
    def of(cls, settings: Settings, spark: SparkSession) -> "Lake":
        """A command that is not given `keep_days` must not shorten the history that an earlier one asked for."""
        keep_days = settings.keep_days if "keep_days" in settings.model_fields_set else None
        return cls(spark, OutputLocation.of(settings), keep_days)

    @property
    def current(self) -> RunRecord | None:
        return published_run(self.runs)

    def require_current(self) -> RunRecord:
        if self.current is None:
            raise NothingPublishedError(f"Nothing is published in {self.place}. Start with `gigsignal run`.")
        return self.current

    def read(self, name: str) -> DataFrame:
        """A table as the published run left it. One that gigsignal did not have then is empty."""
        run = self.require_current()
        if name not in run.table_versions:
            return self.empty(name)
        return without_added_columns(RESULTS[name], self.delta.read(name, self.version(name, run)))

    def version(self, name: str, run: RunRecord) -> int:
        """The newest version of a table that holds this run's rows."""
        return readable_version(open_reader(self.place, self.delta.spark), run, name)

    def empty(self, name: str) -> DataFrame:
        return small_frame(self.delta.spark, RESULTS[name], [])

    def forgotten(self) -> Forgotten:
        rows = self.delta.read(FORGOTTEN.name).collect() if self.delta.exists(FORGOTTEN.name) else []
        return Forgotten(
            {salt: sorted({row.hash for row in rows if row.salt == salt}) for salt in {row.salt for row in rows}}
        )

    def add_forgotten(self, people: Forgotten) -> None:
        known = set(self.forgotten().hashes) if people.hashes else set()
        if rows := [
            {"salt": salt, "hash": value} for salt, own in people.by_salt.items() for value in sorted(set(own) - known)
        ]:
            self.delta.create_schema()
            self.delta.write(FORGOTTEN, small_frame(self.delta.spark, FORGOTTEN, rows), replacing=[])

    def publish(
        self, run: RunRecord, tables: Mapping[str, DataFrame], amendments: Mapping[str, Amendment] | None = None
    ) -> RunRecord:
        # An earlier run, even one that was killed, may have written the same model's rows.
        recorded = {model_id for earlier in self.runs for model_id in earlier.model_ids}
        rewritten = run.model_ids if recorded.intersection(run.model_ids) else []

        def write(name: str) -> int:
            table = RESULTS[name]
            rows = tables[name].withColumn("run_id", F.lit(run.run_id))
            if amendments and name in amendments and self.current and name in self.current.table_versions:
                return self._amend(name, rows, amendments[name], run)
            replacing = rewritten if table.kept_by == "model_id" else [] if table.kept_by else None
            return self.delta.write(table, rows, replacing).version

        self.delta.create_schema()
        self.claim(run)
        started, versions = datetime.now(UTC), self.write_each(write)
        now = datetime.now(UTC)
        seconds = run.stage_seconds | {"publish": round((now - started).total_seconds(), 1)}
        return self.conclude(run.model_copy(update={"published_at": now, "stage_seconds": seconds}), versions)

    def _amend(self, name: str, rows: DataFrame, amendment: Amendment, run: RunRecord) -> int:
        table, current = RESULTS[name], self.require_current()
        base = self.version(name, current)
        stored = without_added_columns(table, self.delta.read(name, base))
        rows, replaced = amendment(stored, rows, run.run_id)
        if (
            run.row_counts.people_forgotten == current.row_counts.people_forgotten
            or "contractor_id" not in table.columns
        ):
            return self.delta.amend(table, rows, replaced, base).version
        # People who were forgotten in another output, whose models this one uses, have not been erased here.
        kept = stored.where(~replaced.eqNullSafe(True) & ~self.forgotten().includes(F.col("contractor_id")))
        return self.delta.write(table, kept.unionByName(rows, allowMissingColumns=True)).version

    def claim(self, *added: RunRecord) -> None:
        """Takes the next turn to change the output. Any other change that is under way can then no longer conclude."""
        others = [_with_status(run, "abandoned") if run.status == "publishing" else run for run in self.runs]
        self._replace_runs([*others, *added])

    def write_each(self, write: Callable[[str], int]) -> dict[str, int]:
        """Model tables commit first, so that a reputation never names a competency that is not there yet."""
        versions: dict[str, int] = {}
        for kept in (True, False):
            names = [name for name, table in RESULTS.items() if bool(table.kept_by) == kept]
            versions |= side_by_side({name: partial(write, name) for name in names})
        return versions

    def conclude(self, run: RunRecord, versions: dict[str, int], displaced: str = "superseded") -> RunRecord:
        """Makes these versions the published ones."""
        others = [other for other in self.runs if other.run_id != run.run_id]
        others = [_with_status(other, displaced) if other.status == "published" else other for other in others]
        self._replace_runs([*others, run.model_copy(update={"status": "published", "table_versions": versions})])
        if self.place.schema:
            define_in_schema(self.delta.spark, self.place, self.require_current())
        return self.require_current()

    def refuse_if_changed(self) -> None:
        if _revision(self._read_runs()) != _revision(self.runs):
            raise PublishError(
                f"Another run published to {self.place} while this one was working, so this one was not published. "
                "Run it again if its input is the newer."
            )

    def _read_runs(self) -> list[RunRecord]:
        return read_runs(self.delta.read(RUNS.name).toArrow().to_pylist()) if self.delta.exists(RUNS.name) else []

    def _replace_runs(self, runs: list[RunRecord]) -> None:
        """Delta drops a write whose transaction version is taken, which makes this a compare-and-swap."""
        revision = _revision(self.runs) + 1
        runs = [run.model_copy(update={"revision": revision}) for run in runs]
        rows = small_frame(self.delta.spark, RUNS, [run.to_row() for run in runs])
        try:
            self.delta.write(RUNS, rows, txnAppId="gigsignal", txnVersion=str(revision))
        except Exception:
            self.refuse_if_changed()
            raise
        self.runs = runs


def _revision(runs: Sequence[RunRecord]) -> int:
    return max((run.revision for run in runs), default=0)


def _with_status(run: RunRecord, status: str) -> RunRecord:
    return run.model_copy(update={"status": status})
