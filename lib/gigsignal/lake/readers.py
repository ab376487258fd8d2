"""Two ways to read a Delta table into Arrow: through Spark, and from a local folder without it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from itertools import compress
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


class Reader(ABC):
    place: Namespace

    @abstractmethod
    def exists(self, name: str) -> bool: ...

    @abstractmethod
    def rows(self, name: str, version: int | None, columns: Sequence[str] | None, among: Among) -> pa.Table: ...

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

    def rows(self, name: str, version: int | None, columns: Sequence[str] | None, among: Among) -> pa.Table:
        from gigsignal.spark.session import EXACT_VERSIONS, with_options

        with with_options(self._tables.spark, EXACT_VERSIONS):
            rows = self._tables.read(name, version)
            for column, values in among.items():
                rows = rows.where(rows[column].isin(list(values)))
            return rows.select(*columns or rows.columns).toArrow()

    def operations(self, name: str, since: int) -> dict[int, str]:
        return self._tables.operations(name, since)

    def distinct(self, name: str, version: int, column: str) -> set[str]:
        return {row[0] for row in self._tables.read(name, version).select(column).distinct().collect()}


class _FolderReader(Reader):
    def __init__(self, place: Namespace) -> None:
        self.place = place

    def exists(self, name: str) -> bool:
        return self.place.has_commit(name)

    def rows(self, name: str, version: int | None, columns: Sequence[str] | None, among: Among) -> pa.Table:
        files = self._open(name, version).to_pyarrow_dataset()
        wanted = {column: pa.array(values, pa.string()) for column, values in among.items()}
        for column in filter(wanted.__contains__, ("post_id", "contractor_id")):
            files = _row_groups_with(files, column, wanted[column], repeats=column == "post_id" and name != "pools")
        matches = [ds.field(column).isin(values) for column, values in wanted.items()]
        return files.to_table(columns and list(columns), reduce(and_, matches, ds.scalar(True)))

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


def _row_groups_with(files: ds.FileSystemDataset, column: str, ids: pa.Array, *, repeats: bool) -> ds.FileSystemDataset:
    """Keeps the row groups that hold one of these ids. Ids lie in hash order, so their column has to be read."""

    def holds_one(group: ds.ParquetFileFragment) -> bool:
        with group.open() as content:
            # Where ids repeat, it is quicker to read only their dictionary.
            file = pq.ParquetFile(content, metadata=group.metadata, read_dictionary=[column] if repeats else None)
            chunks = file.read_row_group(group.row_groups[0].id, [column], use_threads=False)[column].chunks
        # After delta-rs has optimized a table, its text is of a type that `is_in` does not take.
        values = [(chunk.dictionary if repeats else chunk).cast(pa.string()) for chunk in chunks]
        return any(pc.is_in(chunk, ids).true_count for chunk in values)

    groups = [group for file in files.get_fragments() for group in file.split_by_row_group()]
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        found = list(compress(groups, threads.map(holds_one, groups)))
    return ds.FileSystemDataset(found, files.schema, files.format, files.filesystem)
