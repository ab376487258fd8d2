"""A stage's work folder: the Parquet tables that it wrote, and the small facts that describe them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from gigsignal.spark import storage
from gigsignal.spark.sql_text import ddl

PLAIN_PARQUET = {
    "parquet.enable.dictionary": "false",
    "parquet.column.statistics.enabled": "false",
    "parquet.size.statistics.enabled": "false",
}
"""Parquet's options for files that are larger, and quicker to write."""

Store = Callable[[DataFrame, str], DataFrame]
"""Writes a frame as a named table and reads it back. Unlike `cache`, that works on every kind of cluster."""


@dataclass
class WorkFolder:
    spark: SparkSession
    location: str
    facts: dict[str, Any] = field(default_factory=dict)
    """Whatever else later stages need, as JSON."""
    schemas: dict[str, str] = field(default_factory=dict)
    """The columns of each table, as DDL."""

    @property
    def name(self) -> str:
        return self.location.rpartition("/")[2]

    @property
    def scratch(self) -> "WorkFolder":
        """A folder for tables that are removed when the stage ends."""
        return WorkFolder(self.spark, f"{self.location}/scratch")

    def store(self, frame: DataFrame, name: str, **options: str) -> DataFrame:
        # These tables are read whole, and few times, so dictionaries and statistics cost more than they save.
        # Petastorm reads LZ4 three times as fast as Snappy.
        writer = frame.write.options(compression="lz4_raw", **PLAIN_PARQUET, **options).mode("overwrite")
        writer.parquet(storage.spark_url(f"{self.location}/{name}"))
        self.schemas[name] = ddl(dict(frame.dtypes))
        return self.frame(name)

    def frame(self, name: str) -> DataFrame:
        return self.spark.read.schema(self.schemas[name]).parquet(storage.spark_glob(f"{self.location}/{name}"))
