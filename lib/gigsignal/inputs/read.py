"""Opens each input table and gives its columns our names. Values are left as they were written."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pandas as pd
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from gigsignal.errors import InputError
from gigsignal.inputs.csv_file import BROKEN, plain_name
from gigsignal.inputs.given import as_arrow, with_named_columns
from gigsignal.inputs.plan import Plan
from gigsignal.inputs.read_csv import read_csv
from gigsignal.inputs.read_json import read_json
from gigsignal.inputs.subqueries import check_unambiguous
from gigsignal.spark import storage
from gigsignal.spark.errors import reading
from gigsignal.spark.sql_text import quoted

WANTED = "_wanted"
"""Whether a row meets its table's `where`. One that does not is emptied, and stays only to be counted."""


@dataclass(frozen=True)
class RawTable:
    plan: Plan
    frame: DataFrame
    """The columns found, under our names, and `BROKEN`. With a `where`, also `WANTED`."""
    ignored: list[str]
    """The source's columns that nothing uses."""


def read_input(spark: SparkSession, plan: Plan) -> RawTable:
    table, source, inner = plan.table.name, plan.source, list[str]()
    with reading(plan.origin):
        for view, other in plan.views.items():
            rows, names = _open(spark, other)
            rows.createOrReplaceTempView(view)
            inner += names
        frame, found = _open(spark, plan)
    for sql in plan.expressions:
        check_unambiguous(sql, table, found, inner)
    with _mapping(plan, found):
        # Only where it is asked for, because an alias hides the name of a catalog's table.
        if plan.has_subquery and any(re.search(rf"(?i)\b{table}`?\.", sql) for sql in plan.expressions):
            frame = frame.alias(table)
        columns = {name: _column(spelled) for name, spelled in plan.match(found).items()}
        columns |= {name: _expression(text, found) for name, text in source.columns.items() if text is not None}
        broken = F.col(BROKEN) if BROKEN in frame.columns else F.lit(None).cast("string")
        if source.where:
            # A broken line's cells cannot be trusted, so it goes to the rejects whatever they say.
            wanted = F.when(broken.isNotNull(), True).when(F.expr(source.where), True).otherwise(False)
            columns = {name: F.when(wanted, column) for name, column in columns.items()} | {WANTED: wanted}
        frame = frame.select(*[column.alias(name) for name, column in columns.items()], broken.alias(BROKEN))
        _ = frame.schema  # Spark Connect finds a wrong expression only when asked
    return RawTable(plan, frame, [name for name in found if name and name not in plan.used(found)])


@contextmanager
def _mapping(plan: Plan, found: list[str]) -> Iterator[None]:
    """Lists the source's columns where Spark would suggest some, because Spark has not been given them all."""
    try:
        with reading(f"{plan.origin} (see inputs.{plan.table.name})"):
            yield
    except InputError as error:
        cause, suggests, _ = str(error).partition("Did you mean")
        if not suggests:
            raise
        raise InputError(f"{cause}Its columns are: {', '.join(found)}.") from error


def _open(spark: SparkSession, plan: Plan) -> tuple[DataFrame, list[str]]:
    """The source as a frame, and the names of all its columns. The frame has at least those that are read."""
    files, source = plan.files, plan.source

    def needed(found: list[str]) -> list[str]:
        used, asked = plan.used(found), {name.lower() for name in plan.also_read}
        return [name for name in found if name in used or name.lower() in asked]

    if plan.csv_files:
        header = list(plan.csv_files[0].header)
        in_all = set.intersection(*({plain_name(name) for name in file.header} for file in plan.csv_files))
        return read_csv(spark, plan, [name for name in needed(header) if plain_name(name) in in_all]), header
    if isinstance(plan.given, pd.DataFrame):
        given = with_named_columns(plan.given)
        return spark.createDataFrame(as_arrow(given, needed(list(given)), plan.origin)), list(given)
    if isinstance(plan.given, DataFrame):
        frame = plan.given
    elif plan.given is not None:
        raise InputError(f"{plan.table.name} must be a Spark or pandas DataFrame, not {type(plan.given).__name__}.")
    elif files is None:
        frame = spark.table(source.table) if source.table else spark.sql(str(source.query))
    elif files.format == "delta":
        frame = spark.read.format("delta").load(storage.spark_url(files.location))
    elif files.format == "json":
        frame = read_json(spark, plan)
    else:
        frame = spark.read.option("mergeSchema", True).parquet(storage.spark_glob(files.location))
    if frame.columns == [BROKEN]:
        raise InputError(f"{plan.origin} is not JSON Lines in UTF-8: no line of it is a whole JSON object.")
    return frame, [name for name in frame.columns if name != BROKEN]


def _column(name: str) -> Column:
    return F.col(quoted(name))


def _expression(text: str | float, found: list[str]) -> Column:
    """SQL, unless it is simply a column's name, which may then hold spaces without backticks."""
    spelled = [name for name in found if name.strip().lower() == str(text).strip().lower()]
    return _column(spelled[0]) if spelled else F.expr(str(text))
