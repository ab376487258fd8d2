"""Delta tables through Spark. Only tables that carry gigsignal's mark are ever written."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from gigsignal.errors import PublishError
from gigsignal.spark import storage
from gigsignal.spark.parallel import side_by_side
from gigsignal.spark.session import with_options
from gigsignal.spark.sql_text import quoted
from gigsignal.spark.tables import FORMAT, Namespace, Table
from gigsignal.spark.work import PLAIN_PARQUET

_MARK = "gigsignal.format"
_COMMITS_SEARCHED = 20
# The log outlives the data, so it keeps statistics only of the first of these that a table has. None names a person.
_STATISTICS = ("posted_at", "post_posted_at", "post_id", "run_id", "model_id", "salt", "valid_from")
_ARROW_TYPES = {
    "string": pa.string(),
    "double": pa.float64(),
    "int": pa.int32(),
    "bigint": pa.int64(),
    "boolean": pa.bool_(),
    "timestamp": pa.timestamp("us", "UTC"),
    "array<string>": pa.list_(pa.string()),
}


class Commit(NamedTuple):
    version: int
    token: str
    """Random text in the commit's metadata. A table that is dropped and made again repeats versions, but not tokens."""


class DeltaTables:
    """The tables of one folder or schema. A table keeps its id, and what its owner added, from write to write."""

    def __init__(self, spark: SparkSession, place: Namespace, properties: Mapping[str, str] | None = None) -> None:
        self.spark, self.place, self._own_properties = spark, place, dict(properties or {})
        self._outdated: set[str] = set()

    def exists(self, name: str) -> bool:
        if not self.place.folder:
            return self.spark.catalog.tableExists(self.place.identifier(name))
        return self.place.has_commit(name)

    def foreign(self, names: Iterable[str]) -> list[str]:
        """Those that are somebody else's. This must precede any write, because it also notes earlier formats."""
        formats = side_by_side({name: partial(self._format, name) for name in names})
        self._outdated = {name for name, found in formats.items() if found != str(FORMAT)}
        return [name for name, found in formats.items() if found is None]

    def check_ownership(self, names: Iterable[str], remedy: str) -> None:
        if foreign := ", ".join(self.foreign(names)):
            raise PublishError(
                f"{self.place} already holds {foreign}, which gigsignal did not write. Nothing was changed. {remedy}"
            )

    def read(self, name: str, version: int | None = None) -> DataFrame:
        as_of = "" if version is None else f" VERSION AS OF {version}"
        return self.spark.sql(f"SELECT * FROM {self.place.identifier(name)}{as_of}")

    def write(self, table: Table, rows: DataFrame, replacing: Sequence[str] = (), **options: str) -> Commit:
        """A table with `kept_by` loses only the rows whose key is in `replacing`. Any other loses all of its rows."""
        table, token = table.extended(dict(rows.dtypes)), secrets.token_hex(8)
        rows, identifier = _conformed(rows, table), self.place.identifier(table.name)
        if table.name in self._outdated:
            self._upgrade(table, rows)
        writer = rows.writeTo(identifier).options(userMetadata=token, mergeSchema="true", **options)
        if not self.exists(table.name):
            for key, value in self._properties(table).items():
                writer = writer.tableProperty(key, value)
            writer.using("delta").createOrReplace()
        elif not table.kept_by:
            writer.option("overwriteSchema", self._has_lost_columns(table)).overwrite(F.lit(True))
        elif replacing:
            writer.overwrite(F.col(table.kept_by).isin(list(replacing)))
        else:
            writer.append()
        return self._own_commit(table, token, may_be_dropped="txnVersion" in options)

    def history(self, name: str, commits: int = _COMMITS_SEARCHED) -> list[Row]:
        """The latest commits, the newest first."""
        return self.spark.sql(f"DESCRIBE HISTORY {self.place.identifier(name)} LIMIT {commits}").collect()

    def version(self, name: str) -> int:
        return self.history(name, 1)[0].version

    def restore(self, name: str, version: int) -> int:
        self.spark.sql(f"RESTORE TABLE {self.place.identifier(name)} TO VERSION AS OF {version}").collect()
        return self.version(name)

    def vacuum(self, name: str, retention: str = "") -> None:
        self.spark.sql(f"VACUUM {self.place.identifier(name)} {retention}").collect()

    def erase_old_versions(self, names: Iterable[str]) -> None:
        with with_options(self.spark, {"spark.databricks.delta.retentionDurationCheck.enabled": "false"}):
            side_by_side({name: partial(self.vacuum, name, "RETAIN 0 HOURS") for name in names})

    def create_schema(self) -> None:
        if self.place.schema and not self.spark.catalog.databaseExists(self.place.identifier()):
            self.spark.sql(f"CREATE SCHEMA IF NOT EXISTS {self.place.identifier()}")

    def _has_lost_columns(self, table: Table) -> bool:
        """Whether an earlier write brought other columns, such as extra features, that this one does not."""
        stored = self.read(table.name).schema.fields if table.other_columns else []
        return any(f.metadata.get("comment") == table.other_columns and f.name not in table.columns for f in stored)

    def _own_commit(self, table: Table, token: str, *, may_be_dropped: bool) -> Commit:
        """Auto compaction, or another run, may have committed since, so the write is found by its token."""
        history = self.history(table.name)
        if own := [commit.version for commit in history if commit.userMetadata == token]:
            return Commit(min(own), token)
        # Delta records no commit for a write that neither adds nor removes a row.
        if may_be_dropped or not (table.kept_by or self.read(table.name, history[0].version).isEmpty()):
            raise PublishError(f"Another run wrote to {table.name} in {self.place} meanwhile, so this one stopped.")
        return Commit(history[0].version, next((commit.userMetadata for commit in writes_among(history)), token))

    def _format(self, name: str) -> str | None:
        """The table's format, or None if it is somebody else's. One that is still to be made has today's."""
        if self.exists(name):
            try:
                properties = self.spark.sql(f"SHOW TBLPROPERTIES {self.place.identifier(name)}").collect()
            except AnalysisException:
                return None
            return next((row.value for row in properties if row.key == _MARK), None)
        location = f"{self.place.folder}/{name}"
        if not self.place.folder or not storage.exists(location):
            return str(FORMAT)
        # A first write that was killed leaves a log without a commit, and perhaps Spark's own part files.
        files = storage.children(location)
        unfinished = "_delta_log" in files and all(file.lstrip(".").startswith(("_", "part-")) for file in files)
        return str(FORMAT) if unfinished else None

    def _upgrade(self, table: Table, rows: DataFrame) -> None:
        """Adds today's columns and properties. Formats have only gained columns, so the rows stay as they are."""
        identifier = self.place.identifier(table.name)
        if set(table.columns) - set(self.read(table.name).columns):
            rows.limit(0).writeTo(identifier).option("mergeSchema", "true").append()
        properties = ", ".join(f"'{key}' = '{value}'" for key, value in _format_properties(table).items())
        self.spark.sql(f"ALTER TABLE {identifier} SET TBLPROPERTIES ({properties})")
        self._outdated.discard(table.name)

    def _properties(self, table: Table) -> dict[str, str]:
        # Only values that repeat from row to row are worth a dictionary.
        repeating = [name for name, kind in table.types().items() if kind != "double"]
        repeating = [name for name in repeating if name not in ("contractor_id", "bid_at", "ended_at", "rated_at")]
        return {
            **PLAIN_PARQUET,
            **{f"parquet.enable.dictionary#{name}": "true" for name in repeating},
            # Small row groups let a reader look up one id without decoding much else.
            "parquet.block.row.count.limit": "131072",
            # Databricks would turn deletion vectors on, and other engines could no longer read the table.
            "delta.enableDeletionVectors": "false",
            **_format_properties(table),
            **self._own_properties,
        }


def writes_among(history: Sequence[Row]) -> list[Row]:
    """Leaves out the maintenance, which changes no row."""
    return [commit for commit in history if not commit.operation.startswith(("OPTIMIZE", "VACUUM"))]


def small_frame(spark: SparkSession, table: Table, rows: Sequence[Mapping[str, Any]]) -> DataFrame:
    """A few rows as a frame. Columns that they lack are null."""
    schema = pa.schema({name: _ARROW_TYPES[kind] for name, kind in table.types().items()})
    return spark.createDataFrame(pa.Table.from_pylist(list(rows), schema)).coalesce(1)


def _format_properties(table: Table) -> dict[str, str]:
    statistics = next(name for name in _STATISTICS if name in table.columns)
    return {_MARK: str(FORMAT), "delta.dataSkippingStatsColumns": statistics}


def _conformed(rows: DataFrame, table: Table) -> DataFrame:
    """Gives the rows the table's columns, types and comments. A column that they lack is null."""
    present = set(rows.columns)
    return rows.select(
        *[
            (F.col(quoted(name)) if name in present else F.lit(None))
            .cast(kind)
            .alias(name, metadata={"comment": about})
            for name, (kind, about) in table.columns.items()
        ]
    )
