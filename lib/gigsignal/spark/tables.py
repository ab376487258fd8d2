"""How a table is declared, and where a group of tables lives. Neither needs Spark to be loaded."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from gigsignal.spark import storage
from gigsignal.spark.sql_text import quoted

FORMAT = 2
"""The version of the tables' layout, recorded in each table's properties and with every model and run."""

Columns = Mapping[str, tuple[str, str]]
"""Each column's SQL type and comment."""

_MAINTENANCE = (
    *("OPTIMIZE", "VACUUM", "REORG", "CLUSTER BY", "COMPUTE STATS", "ROW TRACKING", "UPGRADE PROTOCOL"),
    *("SET TBLPROPERTIES", "UNSET TBLPROPERTIES", "ADD FEATURE", "DROP FEATURE"),
    *("ADD CONSTRAINT", "DROP CONSTRAINT", "ADD COLUMN", "CHANGE COLUMN"),
)


@dataclass(frozen=True)
class Table:
    name: str
    row: str
    """What one row stands for."""
    columns: Columns
    kept_by: str | None = None
    """Publishing replaces only the rows with its own value of this column. Without one, it replaces them all."""
    other_columns: str = ""
    """The comment on any further column that the rows bring. Without one, such columns are not written."""
    key: tuple[str, ...] = ("post_id", "contractor_id", "competency_id", "skill", "model_id")
    """Those of these columns that it has identify a row, so that values which its owner added stay with that row."""
    statistics: tuple[str, ...] = ("posted_at", "post_posted_at", "post_id", "run_id", "model_id", "salt", "valid_from")
    """Delta's log describes the first of these that it has. The log outlives the data, so none may name a person."""
    seldom_repeated: tuple[str, ...] = ("contractor_id", "bid_at", "ended_at", "rated_at")
    """These columns, and all doubles, are not worth a Parquet dictionary."""

    def among(self, names: Iterable[str]) -> list[str]:
        """Those of these columns that it has."""
        return [name for name in names if name in self.columns]

    def types(self, *names: str) -> dict[str, str]:
        """The SQL types of these columns, or of all."""
        return {name: self.columns[name][0] for name in names or self.columns}

    def described(self, *names: str) -> dict[str, tuple[str, str]]:
        """These columns' declarations, for another table that has them too."""
        return {name: self.columns[name] for name in names}

    def extended(self, types: Mapping[str, str]) -> "Table":
        """Adds those of these columns that are not declared, if the table takes other columns."""
        others = {name: (kind, self.other_columns) for name, kind in types.items() if name not in self.columns}
        return replace(self, columns={**self.columns, **others}) if self.other_columns else self


def changes_rows(operation: str) -> bool:
    """Whether a commit in Delta's history may have changed what the table's rows say."""
    return not operation.startswith(_MAINTENANCE)


@dataclass(frozen=True)
class Namespace:
    """A folder, or else a catalog's schema."""

    folder: str | None
    schema: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.folder or ".".join(self.schema)

    def has_commit(self, name: str) -> bool:
        """Whether the folder holds a Delta table of this name. A killed first write leaves a log with no commit."""
        return any(file.endswith(".json") for file in storage.children(f"{self.folder}/{name}/_delta_log"))

    def identifier(self, name: str = "") -> str:
        """A table's or function's name in SQL, or without a name, the schema's."""
        parts = ("delta", storage.spark_url(f"{self.folder}/{name}")) if self.folder else (*self.schema, name)
        return ".".join(quoted(part) for part in parts if part)
