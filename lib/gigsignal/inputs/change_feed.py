"""Which posts' bids have changed, from the change feed of a Delta input."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gigsignal.errors import InputError
from gigsignal.inputs.parse import parse
from gigsignal.inputs.plan import Plan
from gigsignal.inputs.read import read_input
from gigsignal.settings.input_tables import ColumnKind
from gigsignal.spark import storage
from gigsignal.spark.tables import Namespace
from gigsignal.spark.work import Store

_VARIES_BY_NIGHT = re.compile(r"(?i)current_|curdate|localtimestamp|\b(now|rand|randn|random|uuid|unix_timestamp)\s*\(")
"""SQL that can give another value for an unchanged row."""


class FeedPosition(NamedTuple):
    table_id: str
    version: int
    reading: str
    """A hash of everything besides the rows that decides what they mean."""


def feed_position(spark: SparkSession, plan: Plan) -> tuple[str, int] | None:
    """The id and latest version of a Delta table that has a change feed. None for any other source."""
    if (
        not (identifier := _identifier(plan))
        or plan.has_subquery
        or _VARIES_BY_NIGHT.search(" ".join(plan.expressions))
    ):
        return None
    with suppress(PySparkException):  # Views and other formats have no detail.
        detail = spark.sql(f"DESCRIBE DETAIL {identifier}").collect()[0]
        if detail.properties.get("delta.enableChangeDataFeed", "").lower() == "true":
            return detail.id, spark.sql(f"DESCRIBE HISTORY {identifier} LIMIT 1").collect()[0].version
    return None


def posts_in_feed(
    spark: SparkSession, plan: Plan, earlier: FeedPosition | None, now: FeedPosition | None, store: Store
) -> DataFrame | None:
    """The `post_id` of every row that changed between the two. None if the feed cannot tell."""
    if not (earlier and now) or earlier._replace(version=now.version) != now or earlier.version > now.version:
        return None
    if earlier.version == now.version:
        return spark.range(0).select(F.lit("").alias("post_id"))
    versions = {"startingVersion": earlier.version + 1, "endingVersion": now.version}
    # The feed may have been off for a while, or vacuumed away.
    with suppress(PySparkException, Py4JJavaError, InputError):
        feed = spark.read.options(readChangeFeed=True, **versions).table(str(_identifier(plan)))
        rows = read_input(spark, replace(plan, given=feed)).frame
        post_id = parse(F.col("post_id"), rows.schema["post_id"].dataType, ColumnKind.ID, None)
        return store(rows.select(post_id.alias("post_id")).distinct(), "posts_in_feed")
    return None


def _identifier(plan: Plan) -> str | None:
    if plan.files and plan.files.format == "delta":
        folder, _, name = storage.absolute(plan.files.location).rpartition("/")
        return Namespace(folder).identifier(name)
    return plan.source.table if plan.given is None else None
