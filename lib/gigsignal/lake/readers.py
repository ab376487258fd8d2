"""Two ways to read a Delta table into Arrow: through Spark, and from a local folder without it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import reduce
from operator import and_
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from gigsignal.spark import storage
from gigsignal.spark.tables import Namespace

if TYPE_CHECKING:
    from deltalake import DeltaTable
    from pyspark.sql import SparkSession

Among = Mapping[str, Sequence[str]]
"""For each of some columns, the values that a wanted row may hold in it."""
Period = tuple[datetime, datetime]
"""The earliest and the latest `posted_at` that a wanted row may have."""
_IDS = ("post_id", "contractor_id")
_ROW_FOR_EACH_BID = ("bid_scores", "bid_features")
_ENCODED_TEXT = pa.dictionary(pa.int32(), pa.string())


class Reader(ABC):
    place: Namespace

    @abstractmethod
    def exists(self, name: str) -> bool: ...

    @abstractmethod
    def rows(
        self, name: str, version: int | None, columns: Sequence[str] | None, among: Among, encoded: Sequence[str] = ()
    ) -> pa.Table:
        """The `encoded` columns come with a dictionary in each chunk."""

    @abstractmethod
    def batch(self, name: str, version: int, columns: Sequence[str], most: int, posted: Period | None) -> pa.Table:
        """The first rows that it finds, up to `most`. Files that lie outside the period are not opened."""

    @abstractmethod
    def operations(self, name: str, since: int) -> dict[int, str]:
        """What made each version from this one on, as far back as the log still reaches."""

    @abstractmethod
    def distinct(self, name: str, version: int, column: str) -> set[str]:
        """The values of a column that has few. It opens every file, and so fails unless the version is whole."""


def open_reader(place: Namespace, spark: "SparkSession | None") -> Reader:
    if spark is not None and (place.schema or storage.is_uri(str(place.folder))):
        return _SparkReader(place, spark)
    return _FolderReader(place)


class _SparkReader(Reader):
    def __init__(self, place: Namespace, spark: "SparkSession") -> None:
        from gigsignal.spark.delta import DeltaTables

        self.place, self._tables = place, DeltaTables(spark, place)

    def exists(self, name: str) -> bool:
        return self._tables.exists(name)

    def rows(
        self, name: str, version: int | None, columns: Sequence[str] | None, among: Among, encoded: Sequence[str] = ()
    ) -> pa.Table:
        from gigsignal.spark.session import EXACT_VERSIONS, with_options

        with with_options(self._tables.spark, EXACT_VERSIONS):
            rows = self._tables.read(name, version)
            for column, values in among.items():
                rows = rows.where(rows[column].isin(list(values)))
            return _encode(rows.select(*columns or rows.columns).toArrow(), encoded)

    def batch(self, name: str, version: int, columns: Sequence[str], most: int, posted: Period | None) -> pa.Table:
        from gigsignal.spark.session import EXACT_VERSIONS, with_options

        with with_options(self._tables.spark, EXACT_VERSIONS):
            rows = self._tables.read(name, version)
            rows = rows.where(rows["posted_at"].between(*posted)) if posted else rows
            return rows.select(*columns).limit(most).toArrow()

    def operations(self, name: str, since: int) -> dict[int, str]:
        return self._tables.operations(name, since)

    def distinct(self, name: str, version: int, column: str) -> set[str]:
        return {row[0] for row in self._tables.read(name, version).select(column).distinct().collect()}


class _FolderReader(Reader):
    def __init__(self, place: Namespace) -> None:
        self.place = place

    def exists(self, name: str) -> bool:
        return self.place.has_commit(name)

    def rows(
        self, name: str, version: int | None, columns: Sequence[str] | None, among: Among, encoded: Sequence[str] = ()
    ) -> pa.Table:
        files = self._open(name, version).to_pyarrow_dataset()
        names = list(columns or files.schema.names)
        ids = {column: pa.array(values, pa.string()) for column, values in among.items() if column in _IDS}
        matches = [ds.field(column).isin(pa.array(among[column], pa.string())) for column in among.keys() - ids.keys()]
        condition = reduce(and_, matches, ds.scalar(True))
        if not ids and not encoded:
            return files.to_table(names, condition)

        def read(group: ds.ParquetFileFragment) -> pa.Table | None:
            """Ids lie in hash order, so their column has to be read. The others are read only if it holds one."""
            repeated = ["post_id"] * (name in _ROW_FOR_EACH_BID) if ids else encoded
            found = _text_columns(group, list(ids or encoded), repeated)
            masks = [_is_in(found[column], values) for column, values in ids.items()]
            if masks and not pc.any(wanted := reduce(pc.and_, masks)).as_py():
                return None
            others = [column for column in dict.fromkeys([*names, *among]) if column not in found]
            rest = group.to_table(files.schema, others, use_threads=False)
            rows = pa.table(found | dict(zip(others, rest.columns, strict=True)))
            if masks:
                rows = rows.filter(wanted).cast(pa.schema(map(files.schema.field, rows.column_names)))
            return _encode((rows.filter(condition) if matches else rows).select(names), encoded)

        groups = [group for file in files.get_fragments() for group in file.split_by_row_group()]
        with ThreadPoolExecutor(pa.cpu_count()) as threads:
            parts = [part for part in threads.map(read, groups) if part is not None]
        return pa.concat_tables(parts) if parts else _encode(files.schema.empty_table().select(names), encoded)

    def batch(self, name: str, version: int, columns: Sequence[str], most: int, posted: Period | None) -> pa.Table:
        files, time = self._open(name, version).to_pyarrow_dataset(), ds.field("posted_at")
        condition = (time >= posted[0]) & (time <= posted[1]) if posted else None
        parts = [files.schema.empty_table().select(columns)]
        for file in sorted(files.get_fragments(condition), key=lambda file: file.path):
            for group in file.split_by_row_group():
                parts.append(group.to_table(files.schema, list(columns), condition))
                if sum(map(len, parts)) >= most:
                    return pa.concat_tables(parts).slice(0, most)
        return pa.concat_tables(parts)

    def operations(self, name: str, since: int) -> dict[int, str]:
        table = self._open(name)
        history = table.history(table.version() - since + 1) if table.version() >= since else []
        return {commit["version"]: commit.get("operation", "") for commit in history}

    def distinct(self, name: str, version: int, column: str) -> set[str]:
        batches = self._open(name, version).to_pyarrow_dataset().to_batches([column])
        return {value for batch in batches for value in pc.unique(batch[column]).to_pylist()}

    def _open(self, name: str, version: int | None = None) -> "DeltaTable":
        from deltalake import DeltaTable

        return DeltaTable(storage.python_url(f"{self.place.folder}/{name}"), version=version)


def _text_columns(
    group: ds.ParquetFileFragment, names: list[str], repeated: Sequence[str]
) -> dict[str, pa.ChunkedArray]:
    """Where values repeat, it is quicker to read them as a dictionary."""
    with group.open() as content:
        file = pq.ParquetFile(content, metadata=group.metadata, read_dictionary=list(repeated))
        rows = file.read_row_group(group.row_groups[0].id, names, use_threads=False)
    # After delta-rs has optimized a table, its text is of a type that `is_in` does not take.
    return {name: rows[name].cast(_ENCODED_TEXT if name in repeated else pa.string()) for name in names}


def _is_in(texts: pa.ChunkedArray, values: pa.Array) -> pa.ChunkedArray:
    if texts.type == _ENCODED_TEXT:
        return pa.chunked_array(
            [pc.is_in(chunk.dictionary, values).take(chunk.indices) for chunk in texts.chunks], pa.bool_()
        )
    # Comparing takes a fraction of the time of hashing.
    return pc.equal(texts, values[0]) if len(values) == 1 else pc.is_in(texts, values)


def _encode(rows: pa.Table, names: Sequence[str]) -> pa.Table:
    for name in names:
        rows = rows.set_column(rows.column_names.index(name), name, rows[name].dictionary_encode())
    return rows
