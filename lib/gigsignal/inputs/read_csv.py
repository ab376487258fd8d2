"""Spark fetches and decompresses CSV files, and one task parses each, because a quoted cell may span lines."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import IO
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from gigsignal.inputs.csv_file import BROKEN, CsvFile
from gigsignal.inputs.plan import Plan
from gigsignal.spark import storage
from gigsignal.spark.sql_text import ddl, quoted

# Hadoop looks for a checksum file beside each local file. That fails on a name with a colon, or a file edited since.
_NO_CHECKSUM_FILES = {"fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem", "fs.file.impl.disable.cache": "true"}


def read_csv(spark: SparkSession, plan: Plan, columns: list[str]) -> DataFrame:
    """These columns as text, with null for an empty cell, and `BROKEN`."""
    encoding, wanted, header = plan.source.encoding, plan.wanted, plan.source.header

    def parse(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for url, chunks in groupby(_chunks(batches), itemgetter(0)):
            with tempfile.TemporaryFile() as content:
                _copy((chunk for _, chunk in chunks), content)
                location = storage.absolute(unquote(url))
                yield from CsvFile.inspect(content, location, encoding, wanted, header).batches(content, columns)

    files = [storage.spark_glob(file.location) for file in plan.csv_files]
    lines = spark.read.options(**_NO_CHECKSUM_FILES).text(files, lineSep="\n")
    lines = lines.select(
        F.col("_metadata.file_path").alias("url"),
        F.col("_metadata.file_block_start").alias("offset"),
        F.monotonically_increasing_id().alias("number"),
        F.col("value").cast("binary").alias("line"),
    )
    in_order = lines.repartition(len(plan.csv_files), "url").sortWithinPartitions("url", "offset", "number")
    cells = in_order.select("url", "line").mapInArrow(parse, ddl(dict.fromkeys([*columns, BROKEN], "string")))
    return cells.select(*[F.nullif(F.col(quoted(name)), F.lit("")).alias(name) for name in [*columns, BROKEN]])


def _chunks(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[str, bytes]]:
    """Each run of lines from one file, joined together again."""
    for batch in batches:
        runs = pc.run_end_encode(batch["url"])
        lines = pa.ListArray.from_arrays([0, *runs.run_ends.to_pylist()], batch["line"])
        yield from zip(runs.values.to_pylist(), pc.binary_join(lines, b"\n").to_pylist(), strict=True)


def _copy(chunks: Iterable[bytes], content: IO[bytes]) -> None:
    for number, chunk in enumerate(chunks):
        content.write(b"\n" + chunk if number else chunk)
    # Spark drops a final newline byte. Only UTF-16 and UTF-32 miss it, and they never have an odd length.
    content.write(b"\n" * (content.tell() % 2))
