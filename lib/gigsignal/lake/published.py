"""Small reads of the published run, into pandas. A folder is read without Spark, so that answers come at once."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from itertools import compress
from operator import and_
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from gigsignal.errors import GigsignalError
from gigsignal.lake.location import OutputLocation
from gigsignal.lake.runs import RunRecord, published_run, read_runs
from gigsignal.settings.root import Settings
from gigsignal.spark import storage

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


class Published:
    """Every table at the version that `runs` records, so that no answer mixes two runs. A schema needs `spark`."""

    def __init__(self, place: OutputLocation, spark: "SparkSession | None" = None) -> None:
        self.place = place
        self._spark = spark if place.schema or storage.is_uri(str(place.folder)) else None
        run = published_run(read_runs(self._read("runs", None, None, {}).to_pylist())) if self._has_runs() else None
        if run is None:
            raise GigsignalError(f"Nothing is published in {place}. Start with `gigsignal run`.")
        self.run: RunRecord = run

    def table(self, name: str, columns: Sequence[str] | None = None, **among: Sequence[str]) -> pd.DataFrame:
        """The rows whose named columns each hold one of the given values: `table("pools", post_id=["7"])`."""
        return self._read(name, self.run.table_versions[name], columns, among).to_pandas()

    def parameters(self, model_id: str) -> dict[str, Any]:
        return json.loads(self.table("models", ["parameters"], model_id=[model_id]).parameters.iloc[0])

    def _has_runs(self) -> bool:
        if self._spark is None:
            return self.place.has_commit("runs")
        from gigsignal.spark.delta import DeltaTables

        return DeltaTables(self._spark, self.place).exists("runs")

    def _read(
        self, name: str, version: int | None, columns: Sequence[str] | None, among: dict[str, Sequence[str]]
    ) -> pa.Table:
        if self._spark is not None:
            from gigsignal.spark.delta import DeltaTables

            rows = DeltaTables(self._spark, self.place).read(name, version)
            for column, values in among.items():
                rows = rows.where(rows[column].isin(list(values)))
            return rows.select(*columns or rows.columns).toArrow()
        from deltalake import DeltaTable

        table = DeltaTable(storage.python_url(f"{self.place.folder}/{name}"), version=version)
        files = table.to_pyarrow_dataset()
        wanted = {column: pa.array(values, pa.string()) for column, values in among.items()}
        for column in filter(wanted.__contains__, ("post_id", "contractor_id")):
            files = _row_groups_with(files, column, wanted[column], repeats=column == "post_id" and name != "pools")
        matches = [ds.field(column).isin(values) for column, values in wanted.items()]
        return files.to_table(columns and list(columns), reduce(and_, matches, ds.scalar(True)))


def _row_groups_with(files: ds.FileSystemDataset, column: str, ids: pa.Array, *, repeats: bool) -> ds.FileSystemDataset:
    """Keeps the row groups that hold one of these ids. Ids lie in hash order, so their column has to be read."""

    def holds_one(group: ds.ParquetFileFragment) -> bool:
        with group.open() as content:
            # Where ids repeat, it is quicker to read only their dictionary.
            file = pq.ParquetFile(content, metadata=group.metadata, read_dictionary=[column] if repeats else None)
            chunks = file.read_row_group(group.row_groups[0].id, [column], use_threads=False)[column].chunks
        return any(pc.is_in(chunk.dictionary if repeats else chunk, ids).true_count for chunk in chunks)

    groups = [group for file in files.get_fragments() for group in file.split_by_row_group()]
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        found = list(compress(groups, threads.map(holds_one, groups)))
    return ds.FileSystemDataset(found, files.schema, files.format, files.filesystem)


def open_published(settings: Settings, spark: "SparkSession | None" = None) -> Published:
    """The published run of `settings.output` or, with a SparkSession, of `settings.output_schema`."""
    if settings.output_schema and spark is None:
        raise GigsignalError("Reading a schema's tables takes a SparkSession.")
    return Published(OutputLocation.of(settings), spark)
