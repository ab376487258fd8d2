"""The columns that a table's owner has added. Their values stay with their rows from write to write."""

from collections.abc import Iterable

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.errors import PublishError
from gigsignal.spark.sql_text import quoted
from gigsignal.spark.tables import Columns, Table


def extra_columns(table: Table, stored: DataFrame) -> list[str]:
    """The undeclared columns that gigsignal itself wrote, such as extra features. Their comment tells them apart."""
    comments = {field.name: field.metadata.get("comment") for field in stored.schema}
    return [name for name, comment in comments.items() if table.other_columns and comment == table.other_columns]


def added_columns(table: Table, stored: DataFrame) -> Columns:
    own = {*table.columns, *extra_columns(table, stored)}
    fields = [field for field in stored.schema if field.name not in own]
    return {field.name: (field.dataType.simpleString(), field.metadata.get("comment", "")) for field in fields}


def without_added_columns(table: Table, stored: DataFrame) -> DataFrame:
    return stored.drop(*added_columns(table, stored))


def with_added_values(table: Table, rows: DataFrame, stored: DataFrame, added: Columns) -> DataFrame:
    """Gives each new row the added values of the stored row that has its key."""
    check_names_are_free(table, added)
    key = [name for name in table.among(table.key) if name in stored.columns]
    if not key:
        raise PublishError(
            f"{table.name} has the added columns {', '.join(added)}, but no key by which their values could stay with "
            "their rows. Move them to a table of your own."
        )
    # Structs are equal even where both hold a null.
    identity, values = F.struct(*key).alias("_key"), [F.col(quoted(name)) for name in added]
    has_value = F.greatest(F.lit(False), *[value.isNotNull() for value in values])
    filled = stored.where(has_value).select(identity, *values).dropDuplicates(["_key"])
    return rows.select("*", identity).join(filled, "_key", "left").drop("_key")


def check_names_are_free(table: Table, added: Iterable[str]) -> None:
    own = {name.lower() for name in table.columns}
    if taken := [name for name in added if name.lower() in own]:
        raise PublishError(
            f"{table.name} has the added column {taken[0]}, and gigsignal now writes a column of that name. "
            "Rename or drop the added one."
        )
