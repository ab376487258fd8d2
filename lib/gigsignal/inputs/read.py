"""Opens each input table and gives its columns our names. Values are left as they were written."""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from gigsignal.errors import InputError
from gigsignal.inputs.csv_file import BROKEN
from gigsignal.inputs.plan import Plan
from gigsignal.inputs.read_csv import read_csv
from gigsignal.spark import storage
from gigsignal.spark.errors import reading
from gigsignal.spark.sql_text import quoted


@dataclass(frozen=True)
class RawTable:
    plan: Plan
    frame: DataFrame
    """The columns found, under our names, and `BROKEN`."""
    ignored: list[str]
    """The source's columns that nothing uses."""


def read_input(spark: SparkSession, plan: Plan, given: DataFrame | None) -> RawTable:
    hint = f" (see inputs.{plan.table.name}.columns)" if plan.source.columns else ""
    with reading(plan.origin + hint):
        for view, other in plan.views.items():
            _open(spark, other, None)[0].createOrReplaceTempView(view)
        frame, found = _open(spark, plan, given)
        mapped = {name: _expression(text, found) for name, text in plan.source.columns.items() if text is not None}
        named = {name: _column(spelled) for name, spelled in plan.match(found).items()}
        broken = F.col(BROKEN) if BROKEN in frame.columns else F.lit(None).cast("string")
        selected = [column.alias(name) for name, column in (named | mapped).items()]
        frame = frame.select(*selected, broken.alias(BROKEN))
        _ = frame.schema  # Spark Connect finds a wrong expression only when asked
    return RawTable(plan, frame, [name for name in found if name and name not in plan.used(found)])


def _open(spark: SparkSession, plan: Plan, given: DataFrame | None) -> tuple[DataFrame, list[str]]:
    """The source as a frame, and the names of all its columns."""
    files, source = plan.files, plan.source
    if plan.csv_files:
        header = list(plan.csv_files[0].header)
        return read_csv(spark, plan, plan.used(header)), header
    if given is not None:
        frame = given
    elif files is None:
        frame = spark.table(source.table) if source.table else spark.sql(str(source.query))
    elif files.format == "delta":
        frame = spark.read.format("delta").load(storage.spark_url(files.location))
    elif files.format == "json":
        # Numbers stay text, so that a 19-digit id is not rounded.
        options = {"primitivesAsString": "true", "columnNameOfCorruptRecord": BROKEN}
        schema = source.json_schema and f"{source.json_schema}, {BROKEN} STRING"
        frame = spark.read.options(**options).json(storage.spark_glob(files.location), schema)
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
