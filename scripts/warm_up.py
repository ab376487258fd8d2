"""Starts Spark once, which fetches Delta's JARs, and has Java archive the classes that a small job loads."""

import sys
import tempfile

from pyspark import SparkContext

from gigsignal.errors import GigsignalError
from gigsignal.spark.session import spark_session
from gigsignal.spark.tuning import CLASS_ARCHIVE

QUERY = """
    SELECT id % 2 AS half, count(*) AS rows, max(previous) AS latest, mode(text) AS commonest
    FROM (SELECT *, lag(id) OVER (PARTITION BY text ORDER BY id) AS previous FROM numbers)
    JOIN numbers USING (id, text) GROUP BY half"""

CLASS_ARCHIVE.unlink(missing_ok=True)
unfinished = CLASS_ARCHIVE.with_suffix(".partial")
options = {"spark.driver.extraJavaOptions": f'"-XX:ArchiveClassesAtExit={unfinished}"'}
try:
    with tempfile.TemporaryDirectory() as folder, spark_session(options, input_bytes=0) as spark:
        spark.range(9).selectExpr("id", "string(id) AS text").write.format("delta").save(f"{folder}/numbers")
        spark.read.format("delta").load(f"{folder}/numbers").createTempView("numbers")
        spark.sql(QUERY).write.parquet(f"{folder}/halves")
        spark.read.parquet(f"{folder}/halves").toArrow()
except GigsignalError as error:
    sys.exit(f"Error: {error}")

# Java writes the archive as it exits, which it does when its input closes.
java = SparkContext._gateway.proc
java.stdin.close()
if java.wait() == 0 and unfinished.exists():
    unfinished.replace(CLASS_ARCHIVE)
