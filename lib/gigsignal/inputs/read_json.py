"""Reads JSON Lines, or the list of rows inside each JSON document."""

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gigsignal.errors import InputError
from gigsignal.inputs.csv_file import BROKEN
from gigsignal.inputs.plan import Plan
from gigsignal.spark import storage
from gigsignal.spark.sql_text import quoted

_NEXT_DOCUMENT = r"[}\]][ \t\r]*\n\s*[{\[]"
"""JSON has no line break inside a string, so this occurs only between two documents."""


def read_json(spark: SparkSession, plan: Plan) -> DataFrame:
    files, records, schema = storage.spark_glob(plan.origin), plan.source.records, plan.source.json_schema
    # Numbers stay text, so that a 19-digit id is not rounded.
    reader = spark.read.options(primitivesAsString=True, multiLine=plan.json_spans_lines)
    # Spark would read a file's first document, and pass over the others.
    if plan.json_spans_lines and spark.read.text(files, wholetext=True).where(
        F.col("value").rlike(_NEXT_DOCUMENT)
    ).take(1):
        raise InputError(f"{plan.origin} has several JSON documents in a file. Give each one line, or its own file.")
    if not records and not plan.json_spans_lines:
        return reader.json(files, schema and f"{schema}, {BROKEN} STRING", columnNameOfCorruptRecord=BROKEN)
    # A broken document stands for any number of rows, so it cannot be counted as one reject.
    reader = reader.option("mode", "FAILFAST")
    if not records:
        return reader.json(files, schema)
    path = [quoted(name) for name in records.split(".")]
    if schema:
        structs = "".join(f"STRUCT<{name}: " for name in path[1:])
        schema = f"{path[0]} {structs}ARRAY<STRUCT<{schema}>>{'>' * len(path[1:])}"
    rows = reader.json(files, schema).select(F.col(".".join(path)).alias("rows"))
    if not rows.dtypes[0][1].startswith("array<struct<"):
        raise InputError(f"{plan.origin}: {records} is not a list of objects. See inputs.{plan.table.name}.records.")
    return rows.select(F.inline(F.coalesce("rows", F.raise_error(f"a document has no {records}"))))
