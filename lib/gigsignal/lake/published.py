"""Small reads of the published run, into pandas. A folder is read without Spark, so that answers come at once."""

import json
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import and_
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from gigsignal import storage
from gigsignal.config import Settings
from gigsignal.errors import GigsignalError
from gigsignal.lake.place import Place
from gigsignal.lake.runs import RunRecord, published_run, read_runs

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


class Published:
    """Every table at the version that `runs` records, so that no answer mixes two runs. A schema needs `spark`."""

    def __init__(self, place: Place, spark: "SparkSession | None" = None) -> None:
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
            return storage.exists(f"{self.place.folder}/runs/_delta_log")
        from gigsignal.lake.delta import Delta

        return Delta(self._spark, self.place).exists("runs")

    def _read(
        self, name: str, version: int | None, columns: Sequence[str] | None, among: dict[str, Sequence[str]]
    ) -> pa.Table:
        if self._spark is not None:
            from gigsignal.lake.delta import Delta

            rows = Delta(self._spark, self.place).read(name, version)
            for column, values in among.items():
                rows = rows.where(rows[column].isin(list(values)))
            return rows.select(*columns or rows.columns).toArrow()
        from deltalake import DeltaTable

        table = DeltaTable(storage.python_url(f"{self.place.folder}/{name}"), version=version)
        files = table.to_pyarrow_dataset()
        wanted = {column: pa.array(values, pa.string()) for column, values in among.items()}
        for column in wanted.keys() & {"post_id", "contractor_id"}:
            parts = [part for file in files.get_fragments() for part in _row_groups_with(file, column, wanted[column])]
            files = ds.FileSystemDataset(parts, files.schema, files.format, files.filesystem)
        matches = [ds.field(column).isin(values) for column, values in wanted.items()]
        return files.to_table(columns and list(columns), reduce(and_, matches, ds.scalar(True)))


def _row_groups_with(file: ds.ParquetFileFragment, column: str, ids: pa.Array) -> Iterator[ds.ParquetFileFragment]:
    """Rows lie in hash order, so statistics rule nothing out. Reading one column first spares decoding the others."""
    with file.open() as content:
        keys = pq.ParquetFile(content, read_dictionary=[column])
        for group in range(keys.num_row_groups):
            chunks = keys.read_row_group(group, [column], use_threads=False)[column].chunks
            if any(pc.is_in(chunk.dictionary, ids).true_count for chunk in chunks):
                yield file.subset(row_group_ids=[group])


def open_published(settings: Settings, spark: "SparkSession | None" = None) -> Published:
    """The published run of `settings.output` or, with a SparkSession, of `settings.output_schema`."""
    if settings.output_schema and spark is None:
        raise GigsignalError("Reading a schema's tables takes a SparkSession.")
    return Published(Place.of(settings), spark)
