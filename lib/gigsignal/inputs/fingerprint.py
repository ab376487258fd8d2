"""Tells whether an input has changed since a stage last read it."""

from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gigsignal.inputs.plan import Plan
from gigsignal.inputs.read import read_input
from gigsignal.spark.errors import reading


def fingerprint(spark: SparkSession, plan: Plan, given: DataFrame | None) -> Any:
    """Files go by their sizes and times. A table, a query or a DataFrame has to be read."""
    if plan.files and plan.reads_only_files:
        return plan.files.listing
    frame = read_input(spark, plan, given).frame
    with reading(plan.origin):
        content = F.xxhash64(F.to_json(F.struct("*"), {"timestampFormat": "yyyy-MM-dd HH:mm:ss.SSSSSS"}))
        return frame.dtypes, tuple(frame.agg(F.count("*"), F.sum(content.cast("decimal(38)"))).collect()[0])
