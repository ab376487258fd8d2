"""Gathers both models' results into the output tables, audits them and publishes them."""

from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from gigsignal.config import Settings
from gigsignal.inputs.market import Market
from gigsignal.lake.audit import audit
from gigsignal.lake.delta import small_frame
from gigsignal.lake.lake import Lake
from gigsignal.lake.runs import RunRecord
from gigsignal.lake.tables import RESULTS
from gigsignal.stages.results import Results

_PACKAGES = ("gigsignal", "delta-spark", "petastorm", "torch", "gensim", "numba", "numpy", "pandas", "pyarrow", "scipy")


def publish_results(
    lake: Lake, market: Market, results: Mapping[str, Results], settings: Settings, about: dict[str, Any]
) -> RunRecord:
    """`about` holds the fields of the run's record that only the run knows. A table without results is left empty."""
    spark = lake.delta.spark
    tables = {"pools": market.pools, "rejects": market.rejects}
    for result in results.values():
        tables |= result.frames
    for name in RESULTS.keys() - tables.keys():
        rows = [row for result in results.values() for row in result.rows.get(name, [])]
        tables[name] = small_frame(spark, RESULTS[name], rows)
    model_ids = {kind: result.rows["models"][0]["model_id"] for kind, result in results.items()}
    record = RunRecord(
        **about | {"notes": [*about["notes"], *(note for result in results.values() for note in result.notes)]},
        hiring_model_id=model_ids.get("hiring"),
        reputation_model_id=model_ids.get("reputation"),
        audit=audit(tables, market.rows["bids"] if "hiring" in results else None, "reputation" in results),
        # Spark's own settings are left out, because they may hold credentials.
        settings=settings.model_dump(mode="json", exclude={"spark"}),
        versions=_versions() | {"spark": spark.version},
        row_counts=market.funnel.without_examples(),
    )
    return lake.publish(record, tables, settings.hiring.extra_features)


def _versions() -> dict[str, str]:
    found = {}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):  # Databricks builds some in
            found[package] = version(package)
    return found
