"""The SparkSession of a command that works on the output and reads no input."""

from contextlib import AbstractContextManager

from pyspark.sql import SparkSession

from gigsignal.lake.location import OutputLocation
from gigsignal.settings.root import Settings
from gigsignal.spark.session import spark_session


def output_session(settings: Settings, spark: SparkSession | None = None) -> AbstractContextManager[SparkSession]:
    """A new session is tuned to the output's size."""
    input_bytes = OutputLocation.of(settings).input_bytes()
    return spark_session(settings.spark_options(), input_bytes, spark, catalog=settings.uses_catalog)
