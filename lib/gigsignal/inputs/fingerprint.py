"""Tells whether an input has changed since a stage last read it."""

from contextlib import suppress
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from gigsignal.inputs.plan import Plan
from gigsignal.inputs.read import read_input
from gigsignal.spark.errors import reading


def fingerprint(spark: SparkSession, plan: Plan) -> Any:
    """Files go by their sizes and times, and a Delta table by its version. Anything else has to be read."""
    if plan.files and plan.reads_only_files:
        return plan.files.listing
    if plan.source.table and plan.given is None and not plan.has_subquery:
        with suppress(PySparkException):  # Views and other formats have no history.
            latest = spark.sql(f"DESCRIBE HISTORY {plan.source.table} LIMIT 1").collect()[0]
            return latest.version, latest.timestamp.timestamp()
    frame = read_input(spark, plan).frame
    with reading(plan.origin):
        content = F.xxhash64(F.to_json(F.struct("*"), {"timestampFormat": "yyyy-MM-dd HH:mm:ss.SSSSSS"}))
        return frame.dtypes, tuple(frame.agg(F.count("*"), F.sum(content.cast("decimal(38)"))).collect()[0])
