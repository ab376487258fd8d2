"""Spark settings that only make gigsignal faster. They apply to the sessions that it starts, never to a caller's.

`scripts/benchmarks/scale.py tuning` measures what each group saves.
"""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

import psutil

CLASS_ARCHIVE = Path(sys.prefix, "gigsignal-classes.jsa")
"""Spark's classes, ready loaded, which `scripts/setup` leaves here. Java ignores it once Java or Spark has changed."""

_SMALL_INPUT_BYTES = 10 * 2**20
_JARS_THAT_SPARK_HAS = (
    "org.apache.hadoop:hadoop-client-api",
    "org.apache.hadoop:hadoop-client-runtime",
    "org.apache.parquet:parquet-hadoop",
    "com.fasterxml.jackson.core:jackson-databind",
)
"""Delta would bring copies. Every JAR that it brings goes on Python's path, and each import then searches it."""

ANY_CLUSTER = {
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.codegen.cache.maxEntries": "2000",  # Delta compiles the same large classes for every table.
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    # With any lower limit, Spark measures the batch again after every row.
    "spark.sql.execution.arrow.maxBytesPerBatch": str(2**31 - 1),
    "spark.sql.icu.caseMappings.enabled": "false",  # ICU's tables take seconds to build at the first lower().
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.buffer.size": str(2**20),
    "spark.shuffle.file.buffer": "256k",
}


def one_machine(options: Mapping[str, str], input_bytes: int | None) -> dict[str, str]:
    """Settings for a JVM that gigsignal launches itself. Also sets the environment that the JVM inherits."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    memory_mb = min(psutil.virtual_memory().total // 2**20 // 3, 1152 * max(cores, 2))
    java = [
        "-XX:+UseParallelGC",
        "-XX:+IgnoreUnrecognizedVMOptions",
        "-XX:+UseTransparentHugePages",
        "-XX:MetaspaceSize=512m",
        "-Xms512m",
        # The optimising compiler should work on the loops over rows. By default it spends a core on Spark's planner.
        "-XX:Tier4InvocationThreshold=100000",
        "-XX:Tier4MinInvocationThreshold=20000",
        "-XX:Tier4CompileThreshold=200000",
        "-XX:Tier4BackEdgeThreshold=200000",
        "-Darrow.enable_unsafe_memory_access=true",  # Arrow would check the bounds of every value that goes to Python.
        "-Darrow.enable_null_check_for_get=false",  # Spark has already checked.
        f"-Dlog4j2.configurationFile={Path(__file__).with_name('log4j2.properties').as_uri()}",
    ]
    if CLASS_ARCHIVE.exists():
        java.append(f'"-XX:SharedArchiveFile={CLASS_ARCHIVE}"')
    chosen = {
        "spark.master": f"local[{cores}]",
        "spark.driver.memory": f"{memory_mb}m",
        "spark.jars.excludes": ",".join(_JARS_THAT_SPARK_HAS),
        "spark.sql.shuffle.partitions": str(16 * max(cores, 2)),
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": str(cores),
        "spark.sql.artifact.isolation.enabled": "false",  # Each session would compile its own copy of every class.
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    if input_bytes is not None and input_bytes < _SMALL_INPUT_BYTES:
        # A short job is over before the optimising compilers, the JVM's and Spark's, have paid for themselves.
        java += ["-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m"]
        chosen |= {
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.shuffle.partitions": str(cores),
            "spark.sql.adaptive.enabled": "false",
        }
    if options.get("spark.master", "local").startswith("local"):
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        # Java and the Python workers keep the memory that they free, because fresh pages are slow to get.
        os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**25))
        os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**28))
    return chosen | {"spark.driver.defaultJavaOptions": " ".join(java)}
