"""The SparkSession: the caller's where there is one, and otherwise one that gigsignal starts and stops."""

import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from gigsignal.errors import GigsignalError

_SMALL_INPUT_BYTES = 10 * 2**20
CLASS_ARCHIVE = Path(sys.prefix, "gigsignal-classes.jsa")
"""Spark's classes, ready loaded, which `scripts/setup` leaves here. Java ignores it once Java or Spark has changed."""

# What results, or the speed of Arrow, depend on. Set on every session, and put back on one that is not ours.
_REQUIRED = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.caseSensitive": "false",
    "spark.sql.legacy.parquet.nanosAsLong": "true",  # pandas writes nanoseconds, which Spark otherwise refuses
    # A batch is bounded by its rows alone, or Spark measures it again after every row.
    "spark.sql.execution.arrow.maxBytesPerBatch": str(2**31 - 1),
    "spark.sql.execution.arrow.maxRecordsPerBatch": "20000",
    # A task that is run again cuts the same rows into other pieces, which is not a different result.
    "spark.sql.shuffle.orderIndependentChecksum.enabled": "false",
    "spark.sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch": "false",
}
DELTA_OPTIONS = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    # Otherwise, from Spark 4.1, Delta's parser leaves a query's parameter markers unbound.
    "spark.sql.legacy.parameterSubstitution.constantsOnly": "true",
}
_TUNING = {
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.codegen.cache.maxEntries": "2000",  # Delta compiles the same large classes for every table
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    "spark.sql.icu.caseMappings.enabled": "false",  # ICU's tables take seconds to build at the first lower()
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.buffer.size": str(2**20),
    "spark.shuffle.file.buffer": "256k",
}


@contextmanager
def spark_session(
    options: Mapping[str, str] | None = None,
    input_bytes: int | None = None,
    spark: SparkSession | None = None,
    *,
    catalog: bool = False,
    delta: bool = True,
) -> Iterator[SparkSession]:
    """A session in UTC. The other arguments matter only when a new one has to be started.

    With `catalog`, it uses a Hive metastore (by default one in the working directory), so that tables outlive it.
    Without `delta`, it starts seconds sooner.
    """
    with ExitStack() as cleanup:
        spark = spark or SparkSession.getActiveSession()
        if spark is None:
            metastore = {"spark.sql.catalogImplementation": "hive"} if catalog else {}
            spark = _start(metastore | dict(options or {}), input_bytes, delta, cleanup)
        with with_options(spark, _REQUIRED):
            yield spark


@contextmanager
def with_options(spark: SparkSession, options: Mapping[str, str]) -> Iterator[None]:
    with ExitStack() as restore:
        for key, value in options.items():
            with suppress(PySparkException):  # serverless compute lets only a few be set
                earlier = spark.conf.get(key, None)
                spark.conf.set(key, value)
                restore.callback(partial(spark.conf.set, value=earlier) if earlier else spark.conf.unset, key)
        yield


def _start(options: dict[str, str], input_bytes: int | None, delta: bool, cleanup: ExitStack) -> SparkSession:
    builder = SparkSession.Builder().appName("gigsignal")
    if "DATABRICKS_RUNTIME_VERSION" in os.environ:
        return builder.getOrCreate()
    # Spark logs a failed query as JSON, stack trace and all, before it raises.
    for logger in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
        logging.getLogger(logger).disabled = True
    if "SPARK_REMOTE" in os.environ or "spark.remote" in options:
        spark = builder.config(map=dict(options)).getOrCreate()
    elif "PYSPARK_GATEWAY_PORT" in os.environ:  # under spark-submit, which has started the JVM
        spark = _join_submitted(builder, options)
    else:
        spark = _launch(builder, _TUNING | _local_options(options, input_bytes) | options, delta)
    cleanup.callback(spark.stop)
    return spark


def _join_submitted(builder: SparkSession.Builder, options: dict[str, str]) -> SparkSession:
    """What was given to spark-submit stands. It is too late to add JARs, so their absence can only be reported."""
    from pyspark import SparkConf, SparkContext

    SparkContext._ensure_initialized()
    jvm: Any = SparkContext._jvm
    if not jvm.org.apache.spark.util.Utils.classIsLoadable(DELTA_OPTIONS["spark.sql.extensions"]):
        raise GigsignalError(
            "Spark has no Delta Lake. Give spark-submit the build for your Spark version, "
            "such as --packages io.delta:delta-spark_4.2_2.13:4.4.1"
        )
    submitted: dict[str, Any] = dict(SparkConf().getAll())
    return builder.config(map=DELTA_OPTIONS | _TUNING | submitted | options).getOrCreate()


def _local_options(options: Mapping[str, str], input_bytes: int | None) -> dict[str, str]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    memory_mb = min(psutil.virtual_memory().total // 2**20 // 3, 1536 * max(cores, 2))
    java = [
        "-XX:+UseParallelGC",
        "-XX:+IgnoreUnrecognizedVMOptions",
        "-XX:+UseTransparentHugePages",
        "-XX:MetaspaceSize=512m",
        "-Xms512m",
        # The slow compiler is for the loops over rows. At its usual thresholds it spends a core on Spark's planner.
        "-XX:Tier4InvocationThreshold=100000",
        "-XX:Tier4MinInvocationThreshold=20000",
        "-XX:Tier4CompileThreshold=200000",
        "-XX:Tier4BackEdgeThreshold=200000",
        "-Darrow.enable_unsafe_memory_access=true",  # no check of bounds for every value that goes to Python
        f"-Dlog4j2.configurationFile={Path(__file__).with_name('log4j2.properties').as_uri()}",
    ]
    if CLASS_ARCHIVE.exists():
        java.append(f'"-XX:SharedArchiveFile={CLASS_ARCHIVE}"')
    chosen = {
        "spark.master": f"local[{cores}]",
        "spark.driver.memory": f"{memory_mb}m",
        "spark.sql.shuffle.partitions": str(16 * cores),
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": str(cores),
        "spark.sql.artifact.isolation.enabled": "false",  # or each session compiles its own copy of every class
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
        if os.environ.setdefault("PYSPARK_PYTHON", sys.executable) == sys.executable:
            chosen["spark.python.daemon.module"] = "gigsignal.spark.daemon"
        # Java and the Python workers keep the memory that they free: fresh pages cost more than the work on them.
        os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**25))
        os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**28))
    return chosen | {"spark.driver.defaultJavaOptions": " ".join(java)}


def _launch(builder: SparkSession.Builder, options: dict[str, str], delta: bool) -> SparkSession:
    """Starts the JVM. Its chatter goes to a file, which is shown only if it fails to start."""
    from delta import configure_spark_with_delta_pip

    if not shutil.which("java") and not os.environ.get("JAVA_HOME"):
        raise GigsignalError("Spark needs Java 17 or later, and there is no java on the PATH and no JAVA_HOME.")
    builder = builder.config(map={**(DELTA_OPTIONS if delta else {}), **options})
    if delta:
        packages = options.get("spark.jars.packages", "").split(",")
        builder = configure_spark_with_delta_pip(builder, list(filter(None, packages)))
    with tempfile.TemporaryFile("w+") as chatter:
        try:
            with _redirected(chatter.fileno()):
                return builder.getOrCreate()
        except Exception as error:
            chatter.seek(0)
            last_lines = [line for line in chatter.read().splitlines() if line.strip() and "\tat " not in line][-8:]
            raise GigsignalError(
                "Spark did not start. It needs Java 17 or later and, the first time, Maven Central for Delta's JARs.\n"
                + "\n".join(last_lines or [str(error).splitlines()[0]])
            ) from error


@contextmanager
def _redirected(descriptor: int) -> Iterator[None]:
    """Points standard output and error elsewhere, for the processes that start meanwhile to inherit."""
    sys.stdout.flush()
    originals = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        for stream in originals:
            os.dup2(descriptor, stream)
        yield
    finally:
        for stream, original in originals.items():
            os.dup2(original, stream)
            os.close(original)
