"""The files behind a Delta table: what they still hold, and how to be rid of those that no version needs."""

import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from urllib.parse import quote, unquote

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from gigsignal.spark import storage
from gigsignal.spark.delta import DeltaTables
from gigsignal.spark.parallel import side_by_side
from gigsignal.spark.session import with_options
from gigsignal.spark.sql_text import ddl
from gigsignal.spark.tables import Table, changes_rows

SEARCH_OPTIONS = {
    "spark.sql.files.ignoreMissingFiles": "true",  # What VACUUM has left of a version still counts.
    "spark.databricks.delta.formatCheck.enabled": "false",  # Databricks would not read a table's files as Parquet.
}
"""What a session needs to read `stored_rows`."""

_DELTAS_FILE = re.compile(
    r"(_change_data/)?([A-Za-z0-9]{2}/|([^/]+=[^/]*/)*)"
    r"(part-\d+|cdc-\d+|deletion_vector)[-_][0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}[^/]*\.(parquet|bin)"
)
_HIDDEN = re.compile(r"(^|/)[_.]")


def erase_old_versions(delta: DeltaTables, tables: Iterable[Table]) -> None:
    with with_options(delta.spark, {"spark.databricks.delta.retentionDurationCheck.enabled": "false"}):
        side_by_side({table.name: partial(TableFiles(delta, table).vacuum, "RETAIN 0 HOURS") for table in tables})


class TableFiles:
    def __init__(self, tables: DeltaTables, table: Table) -> None:
        self._tables, self._table, self._spark = tables, table, tables.spark
        self._identifier = tables.place.identifier(table.name)

    def stored_rows(self) -> Iterator[DataFrame]:
        """Every row that is still stored: those of old versions, and of writes that never committed, included.

        A file that a killed write left half written cannot be read, and is in no version, so it is removed.
        """
        if self._folder is None:
            yield from self._versions()
            return
        names = filter(_DELTAS_FILE.fullmatch, storage.descendants(self._folder))
        files = {f"{self._folder}/{name}" for name in names if name.endswith(".parquet")}
        for file in [file for file in files if storage.read_bytes(file, -4) not in (b"PAR1", b"PARE")]:
            storage.remove(file)
            files.remove(file)
        if files:
            yield self._spark.read.schema(ddl(self._table.types())).parquet(*map(storage.spark_glob, files))

    def vacuum(self, retention: str = "") -> None:
        """A plain VACUUM removes any file that Delta does not know, so beside such a file it is given a list."""
        names = storage.descendants(self._folder) if self._folder else []
        own = set(filter(_DELTAS_FILE.fullmatch, names))
        if all(name in own or _HIDDEN.search(name) for name in names):
            self._spark.sql(f"VACUUM {self._identifier} {retention}").collect()
            return
        # Delta's releases differ on whether these paths are percent-encoded, and pass over those that do not match.
        folder, view = unquote(self._location), f"gigsignal_files_{secrets.token_hex(8)}"
        spellings = {folder, self._location, quote(folder, safe="/:@!$&'()*+,;=")}
        files, path = storage.filesystem(str(self._folder))
        times = {name: int(1000 * files.modified(f"{path}/{name}").timestamp()) for name in own}
        rows = [(f"{spelled}/{name}", 0, False, times[name]) for spelled in spellings for name in own]
        columns = "path STRING, length BIGINT, isDir BOOLEAN, modificationTime BIGINT"
        self._spark.createDataFrame(rows, columns).createTempView(view)
        try:
            self._spark.sql(f"VACUUM {self._identifier} USING INVENTORY (SELECT * FROM {view}) {retention}").collect()
        finally:
            self._spark.catalog.dropTempView(view)

    def _versions(self) -> Iterator[DataFrame]:
        """Only Delta reaches a remote catalog's files. Those that its log has let go cannot be read, so they go."""
        self.vacuum()
        operations = self._tables.operations(self._table.name)
        for version, operation in operations.items():
            if changes_rows(operation) or version in (min(operations), max(operations)):
                with suppress(AnalysisException):  # The log no longer reaches the checkpoint before this version.
                    rows = self._tables.read(self._table.name, version)
                    _ = rows.schema  # Spark Connect finds that out only when asked
                    yield rows

    @cached_property
    def _location(self) -> str:
        return self._spark.sql(f"DESCRIBE DETAIL {self._identifier}").collect()[0].location

    @cached_property
    def _folder(self) -> str | None:
        """Where the driver can list the table's files. A catalog's remote storage may be closed to it."""
        if self._tables.place.folder:
            return f"{self._tables.place.folder}/{self._table.name}"
        spellings = map(storage.absolute, (self._location, unquote(self._location)))
        return next((path for path in spellings if not storage.is_uri(path) and storage.exists(path)), None)
