"""Delta tables through Spark. Only tables that carry gigsignal's mark are ever written."""

import math
import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from gigsignal.errors import PublishError
from gigsignal.spark import storage
from gigsignal.spark.added_columns import (
    added_columns,
    check_names_are_free,
    extra_columns,
    with_added_values,
    without_added_columns,
)
from gigsignal.spark.delta_properties import MARK, changed_properties, first_properties
from gigsignal.spark.parallel import side_by_side
from gigsignal.spark.sql_text import quoted
from gigsignal.spark.tables import FORMAT, Namespace, Table, changes_rows

_COMMITS_SEARCHED = 20
_WRITE_ATTEMPTS = 3
_CONFLICT = re.compile(r"DELTA_CONCURRENT|_CHANGED\]")
_OWNERS_RULE = re.compile(r"\[DELTA_(?:VIOLATE_CONSTRAINT|NOT_NULL_CONSTRAINT|CANNOT_MODIFY_APPEND_ONLY)\w*\] (.+)")
_ARROW_TYPES = {
    "string": pa.string(),
    "double": pa.float64(),
    "int": pa.int32(),
    "bigint": pa.int64(),
    "boolean": pa.bool_(),
    "timestamp": pa.timestamp("us", "UTC"),
    "array<string>": pa.list_(pa.string()),
    "array<int>": pa.list_(pa.int32()),
}


Replacing = Sequence[str] | Column | None
"""The stored rows that a write replaces: those with these values of `kept_by`, those that meet a condition, or all."""


class Commit(NamedTuple):
    version: int
    token: str
    """Random text in the commit's metadata. A table that is dropped and made again repeats versions, but not tokens."""
    is_own: bool = True
    """False if the write changed nothing, so that this is an earlier commit."""


class DeltaTables:
    """The tables of one folder or schema. A table keeps its id, and what its owner added, from write to write."""

    def __init__(self, spark: SparkSession, place: Namespace, keep_days: int | None = None) -> None:
        """Replaced files are kept for `keep_days`. Without it, each table keeps them for as long as it did."""
        self.spark, self.place, self._keep_days = spark, place, keep_days

    def exists(self, name: str) -> bool:
        if not self.place.folder:
            return self.spark.catalog.tableExists(self.place.identifier(name))
        return self.place.has_commit(name)

    def foreign(self, names: Iterable[str]) -> list[str]:
        """Those that are somebody else's."""
        found = side_by_side({name: partial(self._is_foreign, name) for name in names})
        return [name for name, is_foreign in found.items() if is_foreign]

    def check_ownership(self, names: Iterable[str], remedy: str) -> None:
        if foreign := ", ".join(self.foreign(names)):
            raise PublishError(
                f"{self.place} already holds {foreign}, which gigsignal did not write. Nothing was changed. {remedy}"
            )

    def read(self, name: str, version: int | None = None) -> DataFrame:
        as_of = "" if version is None else f" VERSION AS OF {version}"
        return self.spark.sql(f"SELECT * FROM {self.place.identifier(name)}{as_of}")

    def properties(self, name: str) -> dict[str, str]:
        return dict(self.spark.sql(f"SHOW TBLPROPERTIES {self.place.identifier(name)}").collect())

    def write(self, table: Table, rows: DataFrame, replacing: Replacing = None, **options: str) -> Commit:
        token = secrets.token_hex(8)
        for attempt in range(1, _WRITE_ATTEMPTS + 1):
            try:
                self._commit(table, rows, replacing, {"userMetadata": token, "mergeSchema": "true", **options})
                break
            except Exception as error:
                if rule := _OWNERS_RULE.search(str(error)):
                    raise PublishError(
                        f"{table.name} in {self.place} has a rule that gigsignal did not set, and that refuses this "
                        f"write: {rule[1].removesuffix(' with values:').rstrip('.')}. Drop the rule, or mend the input."
                    ) from error
                # Somebody's OPTIMIZE, or another run, committed first. This write can simply follow it.
                if attempt == _WRITE_ATTEMPTS or not _CONFLICT.search(str(error)):
                    raise
        return self._own_commit(table, token, replaced_all=replacing is None, may_be_dropped="txnVersion" in options)

    def amend(self, table: Table, rows: DataFrame, replaced: Column, base: int) -> Commit:
        """Leaves the table as version `base`, but with these rows for those that meet the condition `replaced`.

        Only the files that hold such rows are written, unless somebody has written the table since `base`.
        """

        def is_unchanged(before: float) -> bool:
            later = self.operations(table.name, base + 1)
            return not any(changes_rows(operation) for version, operation in later.items() if version < before)

        if is_unchanged(math.inf):
            commit = self.write(table, rows, replaced)
            if is_unchanged(commit.version) and (commit.is_own or is_unchanged(math.inf)):
                return commit
        kept = without_added_columns(table, self.read(table.name, base)).where(~replaced.eqNullSafe(True))
        return self.write(table, kept.unionByName(rows, allowMissingColumns=True))

    def history(self, name: str, commits: int = _COMMITS_SEARCHED) -> list[Row]:
        """The latest commits, the newest first."""
        return self.spark.sql(f"DESCRIBE HISTORY {self.place.identifier(name)} LIMIT {commits}").collect()

    def operations(self, name: str, since: int = 0) -> dict[int, str]:
        """What made each version from this one on, as far back as the log still reaches."""
        history = self.history(name)
        if len(history) == _COMMITS_SEARCHED and history[-1].version > since:
            history = self.history(name, history[0].version - since + 1)
        return {commit.version: commit.operation for commit in history if commit.version >= since}

    def version(self, name: str) -> int:
        return self.history(name, 1)[0].version

    def restore(self, table: Table, version: int) -> int:
        """Brings back this version's rows, and leaves the table's columns, properties and constraints as they are."""
        rows, later = self.read(table.name, version), self.operations(table.name, version + 1).values()
        if not later:
            return version
        only_rows_changed = all(operation.startswith(("WRITE", "RESTORE", "OPTIMIZE", "VACUUM")) for operation in later)
        if not only_rows_changed or rows.schema != self.read(table.name).schema:
            return self.write(table, without_added_columns(table, rows)).version
        # RESTORE copies no data, but it would also undo any change to the table's definition.
        self.spark.sql(f"RESTORE TABLE {self.place.identifier(table.name)} TO VERSION AS OF {version}").collect()
        return self.version(table.name)

    def create_schema(self) -> None:
        if self.place.schema and not self.spark.catalog.databaseExists(self.place.identifier()):
            self.spark.sql(f"CREATE SCHEMA IF NOT EXISTS {self.place.identifier()}")

    def _commit(self, table: Table, rows: DataFrame, replacing: Replacing, options: dict[str, str]) -> None:
        identifier, written = self.place.identifier(table.name), table.extended(dict(rows.dtypes))
        rows = _conformed(rows, written)
        if not self.exists(table.name):
            writer = rows.writeTo(identifier).options(**options)
            for key, value in first_properties(written, self._keep_days).items():
                writer = writer.tableProperty(key, value)
            writer.using("delta").createOrReplace()
            return
        stored = self.read(table.name)
        if added := added_columns(table, stored):
            rows = with_added_values(written, rows, stored, added)
            rows = _conformed(rows, replace(written, columns={**written.columns, **added}))
        self._upgrade(table, rows, stored)
        writer = rows.writeTo(identifier).options(**options)
        if replacing is None:
            now, before = dict(rows.dtypes), dict(stored.dtypes)
            extras_changed = any(now.get(name) != before[name] for name in extra_columns(table, stored))
            writer.option("overwriteSchema", extras_changed).overwrite(F.lit(True))
        elif isinstance(replacing, Column):
            writer.overwrite(replacing)
        elif replacing:
            writer.overwrite(F.col(str(table.kept_by)).isin(list(replacing)))
        else:
            writer.append()

    def _upgrade(self, table: Table, rows: DataFrame, stored: DataFrame) -> None:
        """Adds today's properties and columns. Formats have only gained columns, so the rows stay as they are."""
        identifier, properties = self.place.identifier(table.name), self.properties(table.name)
        if properties.get(MARK) != str(FORMAT):
            # gigsignal comments on each of its columns, so one without a comment is the owner's.
            check_names_are_free(table, [field.name for field in stored.schema if "comment" not in field.metadata])
        if set(table.columns) - set(stored.columns):
            rows.select(*table.columns).limit(0).writeTo(identifier).option("mergeSchema", "true").append()
        if changes := changed_properties(table, properties, self._keep_days):
            pairs = ", ".join(f"'{key}' = '{value}'" for key, value in changes.items())
            self.spark.sql(f"ALTER TABLE {identifier} SET TBLPROPERTIES ({pairs})")

    def _own_commit(self, table: Table, token: str, *, replaced_all: bool, may_be_dropped: bool) -> Commit:
        """Auto compaction, or another run, may have committed since, so the write is found by its token."""
        history = self.history(table.name)
        if own := [commit.version for commit in history if commit.userMetadata == token]:
            return Commit(min(own), token)
        # Delta records no commit for a write that neither adds nor removes a row.
        if may_be_dropped or (replaced_all and not self.read(table.name, history[0].version).isEmpty()):
            raise PublishError(f"Another run wrote to {table.name} in {self.place} meanwhile, so this one stopped.")
        latest = next((commit.userMetadata for commit in writes_among(history)), token)
        return Commit(history[0].version, latest, is_own=False)

    def _is_foreign(self, name: str) -> bool:
        if self.exists(name):
            try:
                return MARK not in self.properties(name)
            except AnalysisException:
                return True
        location = f"{self.place.folder}/{name}"
        if not self.place.folder or not storage.exists(location):
            return False
        # A first write that was killed leaves a log without a commit, and perhaps Spark's own part files.
        files = storage.children(location)
        return "_delta_log" not in files or not all(file.lstrip(".").startswith(("_", "part-")) for file in files)


def writes_among(history: Sequence[Row]) -> list[Row]:
    """Leaves out the maintenance, which changes no row."""
    return [commit for commit in history if changes_rows(commit.operation)]


def small_frame(spark: SparkSession, table: Table, rows: Sequence[Mapping[str, Any]]) -> DataFrame:
    """A few rows as a frame. Columns that they lack are null."""
    schema = pa.schema({name: _ARROW_TYPES[kind] for name, kind in table.types().items()})
    return spark.createDataFrame(pa.Table.from_pylist(list(rows), schema)).coalesce(1)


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
