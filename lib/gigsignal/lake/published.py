"""Reads of the published run, into pandas or Arrow. A folder is read without Spark, so that answers come at once."""

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa

from gigsignal.errors import GigsignalError
from gigsignal.lake.location import OutputLocation
from gigsignal.lake.readers import Period, open_reader
from gigsignal.lake.runs import RunRecord, published_run, read_runs
from gigsignal.lake.tables import FORGOTTEN
from gigsignal.lake.versions import readable_version
from gigsignal.settings.root import Settings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


class Published:
    """Every table as `runs` records it, so that no answer mixes two runs. A schema needs `spark`."""

    def __init__(self, place: OutputLocation, spark: "SparkSession | None" = None) -> None:
        self.place, self._reader = place, open_reader(place, spark)
        self.runs = read_runs(self._latest_rows("runs"))
        run = published_run(self.runs)
        if run is None:
            raise GigsignalError(f"Nothing is published in {place}. Start with `gigsignal run`.")
        self.run: RunRecord = run

    def table(self, name: str, columns: Sequence[str] | None = None, **among: Sequence[str]) -> pd.DataFrame:
        """The rows whose named columns each hold one of the given values: `table("pools", post_id=["7"])`."""
        return self.arrow(name, columns, (), **among).to_pandas()

    def arrow(
        self, name: str, columns: Sequence[str] | None = None, encoded: Sequence[str] = (), /, **among: Sequence[str]
    ) -> pa.Table:
        """The same in Arrow. Each chunk of an `encoded` column has a dictionary, which saves memory on repeated ids."""
        return self._as_recorded(name, lambda version: self._reader.rows(name, version, columns, among, encoded))

    def batch(self, name: str, columns: Sequence[str], most: int, posted: Period | None = None) -> pd.DataFrame:
        """Up to `most` rows, without reading the whole table. `posted` keeps them to the posts of a period."""
        return self._as_recorded(name, lambda at: self._reader.batch(name, at, columns, most, posted)).to_pandas()

    def forgotten(self) -> dict[str, set[str]]:
        """The hashes of the people who have been forgotten, by their salt."""
        hashes: dict[str, set[str]] = {}
        for row in self._latest_rows(FORGOTTEN.name):
            hashes.setdefault(row["salt"], set()).add(row["hash"])
        return hashes

    def is_current(self) -> bool:
        """Whether no run, `rollback` or `forget` has begun to change the output since this was opened."""
        return all(row["revision"] == self.run.revision for row in self._latest_rows("runs", ["revision"]))

    def metrics_by_run(self, runs: int) -> dict[str, pd.DataFrame]:
        """The overall metrics of the published run and of those that led up to it, the latest first."""
        previous, ids = {run.run_id: run.previous_run_id for run in self.runs}, [self.run.run_id]
        while len(ids) < runs and (earlier := previous.get(ids[-1])):
            ids.append(earlier)
        rows = self.table("metrics", run_id=ids)
        return {run_id: rows[(rows.run_id == run_id) & rows.category.isna()] for run_id in ids}

    def parameters(self, model_id: str) -> dict[str, Any]:
        return json.loads(self.table("models", ["parameters"], model_id=[model_id]).parameters.iloc[0])

    def _as_recorded(self, name: str, read: Callable[[int], pa.Table]) -> pa.Table:
        recorded = self.run.table_versions[name]
        try:
            return read(recorded)
        except Exception:  # Delta has let that version go. After OPTIMIZE, a later one holds the same rows.
            return read(readable_version(self._reader, self.run, name))

    def _latest_rows(self, name: str, columns: Sequence[str] | None = None) -> list[dict[str, Any]]:
        return self._reader.rows(name, None, columns, {}).to_pylist() if self._reader.exists(name) else []


def open_published(settings: Settings, spark: "SparkSession | None" = None) -> Published:
    """The published run of `settings.output` or, with a SparkSession, of `settings.output_schema`."""
    if settings.output_schema and spark is None:
        raise GigsignalError("Reading a schema's tables takes a SparkSession.")
    return Published(OutputLocation.of(settings), spark)
