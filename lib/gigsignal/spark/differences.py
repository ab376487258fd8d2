"""Finds the rows in which two snapshots of a table differ, by their hashes."""

from collections.abc import Iterable, Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

_SPARE_BITS = 24


def row_digest(columns: Iterable[str]) -> Column:
    """A hash of these columns that is short enough to be summed over millions of rows."""
    names = list(columns)
    # Spark's hash skips nulls, so (5, null) and (null, 5) would pass for equal.
    return F.shiftright(F.xxhash64(*names, *(F.col(name).isNull() for name in names)), _SPARE_BITS)


def differing(earlier: DataFrame, later: DataFrame, shown: Sequence[Column | str]) -> DataFrame:
    """The `shown` columns of the rows that are in only one of the two. Both have the same columns."""
    digest = row_digest(later.columns)
    signed = earlier.select(*shown, (-digest).alias("_sum")).union(later.select(*shown, digest.alias("_sum")))
    return signed.groupBy(*signed.columns[:-1]).agg(F.sum("_sum").alias("_sum")).where("_sum != 0").drop("_sum")
