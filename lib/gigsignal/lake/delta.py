"""Delta tables through Spark. Only tables that carry gigsignal's mark are ever written."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gigsignal.errors import PublishError
from gigsignal.lake.location import OutputLocation
from gigsignal.lake.tables import FORMAT, TABLES, Table
from gigsignal.spark import storage
from gigsignal.spark.parallel import side_by_side
from gigsignal.spark.sql_text import quoted

_MARK = "gigsignal.format"
_ARROW_TYPES = {
    "string": pa.string(),
    "double": pa.float64(),
    "int": pa.int32(),
    "bigint": pa.int64(),
    "boolean": pa.bool_(),
    "timestamp": pa.timestamp("us", "UTC"),
    "array<string>": pa.list_(pa.string()),
}


@dataclass(frozen=True)
class Delta:
    spark: SparkSession
    place: OutputLocation

    def exists(self, name: str) -> bool:
        if not self.place.folder:
            return self.spark.catalog.tableExists(self.place.identifier(name))
        return self.place.has_commit(name)

    def check_ownership(self) -> None:
        owned = side_by_side({name: partial(self._is_ours, name) for name in TABLES})
        if foreign := [name for name, ours in owned.items() if not ours]:
            raise PublishError(
                f"{self.place} already holds {', '.join(foreign)}, which gigsignal did not write. "
                "Nothing was changed. Choose another --output or --schema."
            )

    def read(self, name: str, version: int | None = None) -> DataFrame:
        as_of = "" if version is None else f" VERSION AS OF {version}"
        return self.spark.sql(f"SELECT * FROM {self.place.identifier(name)}{as_of}")

    def write(self, table: Table, rows: DataFrame, replacing: Sequence[str] = (), **options: str) -> int:
        """Commits the rows and returns the version. A kept table loses only the rows whose key is in `replacing`."""
        token = secrets.token_hex(8)
        writer = _conformed(rows, table).writeTo(self.place.identifier(table.name))
        writer = writer.options(userMetadata=token, **options)
        if not table.kept_by or not self.exists(table.name):
            for key, value in _properties(table).items():
                writer = writer.tableProperty(key, value)
            writer.using("delta").createOrReplace()
        elif replacing:
            writer.overwrite(F.col(table.kept_by).isin(list(replacing)))
        else:
            writer.append()
        latest = self._latest_commit(table.name)
        if latest.userMetadata != token:
            raise PublishError(f"Another run wrote to {table.name} in {self.place} meanwhile, so this one stopped.")
        return latest.version

    def restore(self, name: str, version: int) -> int:
        self.spark.sql(f"RESTORE TABLE {self.place.identifier(name)} TO VERSION AS OF {version}").collect()
        return self.version(name)

    def version(self, name: str) -> int:
        return self._latest_commit(name).version

    def erase_old_versions(self, name: str) -> None:
        self.spark.sql(f"VACUUM {self.place.identifier(name)} RETAIN 0 HOURS").collect()

    def create_schema(self) -> None:
        if self.place.schema and not self.spark.catalog.databaseExists(self.place.identifier()):
            self.spark.sql(f"CREATE SCHEMA IF NOT EXISTS {self.place.identifier()}")

    def _latest_commit(self, name: str) -> Any:
        return self.spark.sql(f"DESCRIBE HISTORY {self.place.identifier(name)} LIMIT 1").collect()[0]

    def _is_ours(self, name: str) -> bool:
        if self.exists(name):
            try:
                properties = self.spark.sql(f"SHOW TBLPROPERTIES {self.place.identifier(name)}").collect()
            except AnalysisException:
                return False
            return any(row.key == _MARK for row in properties)
        location = f"{self.place.folder}/{name}"
        if not self.place.folder or not storage.exists(location):
            return True
        # A first write that was killed leaves a log without a commit, and perhaps Spark's own part files.
        files = storage.children(location)
        return "_delta_log" in files and all(file.lstrip(".").startswith(("_", "part-")) for file in files)


def small_frame(spark: SparkSession, table: Table, rows: Sequence[Mapping[str, Any]]) -> DataFrame:
    """A few rows as a frame. Columns that they lack are null."""
    schema = pa.schema({name: _ARROW_TYPES[kind] for name, (kind, _) in table.columns.items()})
    return spark.createDataFrame(pa.Table.from_pylist(list(rows), schema)).coalesce(1)


def _conformed(rows: DataFrame, table: Table) -> DataFrame:
    return rows.select(
        *[
            (F.col(quoted(name)) if name in rows.columns else F.lit(None))
            .cast(kind)
            .alias(name, metadata={"comment": about})
            for name, (kind, about) in table.columns.items()
        ]
    )


def _properties(table: Table) -> dict[str, str]:
    # The log outlives the data, so its statistics must never hold a person's id.
    impersonal = next(name for name in ("post_id", "run_id", "model_id", "salt") if name in table.columns)
    # Rows lie in hash order, so statistics rule nothing out, and only values that repeat repay a dictionary.
    repeating = [name for name, (kind, _) in table.columns.items() if kind != "double" and name != "contractor_id"]
    return {
        **storage.PLAIN_PARQUET,
        **{f"parquet.enable.dictionary#{name}": "true" for name in repeating},
        _MARK: str(FORMAT),
        "delta.dataSkippingStatsColumns": impersonal,
        # Databricks would turn them on, and other engines could no longer read the table.
        "delta.enableDeletionVectors": "false",
        # So that looking up one id decodes little else.
        "parquet.block.row.count.limit": "131072",
    }
