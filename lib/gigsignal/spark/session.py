"""The SparkSession: the caller's where there is one, and otherwise one that gigsignal starts and stops."""

import atexit
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from gigsignal.errors import GigsignalError
from gigsignal.spark import tuning

EXACT_VERSIONS = {
    # From 4.1, Delta refuses a version for its age alone, even while all of its files are there.
    "spark.databricks.delta.vacuum.enforceTimeTravelWithinDeletedFileRetentionDuration": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
}
"""With these, an earlier version of a table is read if it is whole, and only then."""
# Results depend on these. They are set on every session, and put back afterwards on one that is not ours.
_REQUIRED = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.caseSensitive": "false",
    "spark.sql.legacy.parquet.nanosAsLong": "true",  # pandas writes nanoseconds, which Spark otherwise refuses
    **EXACT_VERSIONS,
}
DELTA_OPTIONS = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    # Otherwise, from Spark 4.1, Delta's parser leaves a query's parameter markers unbound.
    "spark.sql.legacy.parameterSubstitution.constantsOnly": "true",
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
            with suppress(PySparkException):  # serverless compute lets only a few be read or set
                earlier = spark.conf.get(key, None)
                spark.conf.set(key, value)
                restore.callback(partial(spark.conf.set, value=earlier) if earlier else spark.conf.unset, key)
        yield


def read_option(spark: SparkSession, key: str) -> str | None:
    """None for a setting that is unset, or that serverless compute does not let a job read."""
    try:
        return spark.conf.get(key, None)
    except PySparkException:
        return None


def file_by_file(spark: SparkSession) -> AbstractContextManager[None]:
    """Makes each file a task, so that output keeps its layout by time, and sends large rows to Python one by one."""
    options = {"spark.sql.files.openCostInBytes": str(2**27), "spark.sql.execution.arrow.maxBytesPerBatch": str(2**21)}
    return with_options(spark, options)


def _start(options: dict[str, str], input_bytes: int | None, delta: bool, cleanup: ExitStack) -> SparkSession:
    if "DATABRICKS_RUNTIME_VERSION" in os.environ:
        return SparkSession.builder.getOrCreate()
    builder = SparkSession.Builder().appName("gigsignal")
    # Spark logs a failed query as JSON, stack trace and all, before it raises.
    for logger in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
        logging.getLogger(logger).disabled = True
    if "SPARK_REMOTE" in os.environ or "spark.remote" in options:
        spark = builder.config(map=dict(options)).getOrCreate()
    elif "PYSPARK_GATEWAY_PORT" in os.environ:  # under spark-submit, which has started the JVM
        spark = _join_submitted(builder, options)
    else:
        spark = _launch(builder, tuning.ANY_CLUSTER | tuning.one_machine(options, input_bytes) | options, delta)
    cleanup.callback(spark.stop)
    return spark


def _join_submitted(builder: SparkSession.Builder, options: dict[str, str]) -> SparkSession:
    """What was given to spark-submit stands. It is too late to add JARs, so their absence can only be reported."""
    from pyspark import SparkConf, SparkContext

    # Setting any property connects Python to the JVM, and only then does SparkConf show what was submitted.
    SparkContext.setSystemProperty("gigsignal.submitted", "true")
    submitted: dict[str, Any] = dict(SparkConf().getAll())
    try:
        spark = builder.config(map=DELTA_OPTIONS | tuning.ANY_CLUSTER | submitted | options).getOrCreate()
        spark.catalog.currentCatalog()
    except (PySparkException, Py4JJavaError) as error:
        if DELTA_OPTIONS["spark.sql.catalog.spark_catalog"] not in str(error):
            raise
        raise GigsignalError(
            "Spark has no Delta Lake. Give spark-submit the build for your Spark version, "
            "such as --packages io.delta:delta-spark_4.3_2.13:4.5.0"
        ) from error
    return spark


def _launch(builder: SparkSession.Builder, options: dict[str, str], delta: bool) -> SparkSession:
    """Starts the JVM. Its chatter goes to a file, which is shown only if it fails to start."""
    from delta import configure_spark_with_delta_pip

    if not shutil.which("java") and not os.environ.get("JAVA_HOME"):
        raise GigsignalError("Spark needs Java 17 or later, and there is no java on the PATH and no JAVA_HOME.")
    builder = builder.config(map={**(DELTA_OPTIONS if delta else {}), **options})
    if delta:
        packages = options.get("spark.jars.packages", "").split(",")
        builder = configure_spark_with_delta_pip(builder, list(filter(None, packages)))
        # Spark downloads Delta's JARs into the home folder, which many containers lack.
        if "spark.jars.ivy" not in options and not os.access(os.path.expanduser("~"), os.W_OK):  # noqa: PTH111
            builder = builder.config("spark.jars.ivy", _folder_until_exit())
    with tempfile.TemporaryFile("w+") as chatter:
        try:
            with _redirected(chatter.fileno()):
                return builder.getOrCreate()
        except Exception as error:
            chatter.seek(0)
            last_lines = [line for line in chatter.read().splitlines() if line.strip() and "\tat " not in line][-8:]
            raise GigsignalError(
                "Spark did not start. It needs Java 17 or later (17 or 21 for Spark 4.0) and, the first time, Maven "
                "Central for Delta's JARs.\n" + "\n".join(last_lines or [str(error).splitlines()[0]])
            ) from error


def _folder_until_exit() -> str:
    """The JVM outlives a session, and a later session in this process needs the same JARs."""
    folder = tempfile.mkdtemp(prefix="gigsignal-jars-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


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
