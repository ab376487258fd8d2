"""Between the kinds of model and the lake: the published models on the way in, and every table on the way out."""

from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from gigsignal.inputs.market import Market
from gigsignal.kinds import KINDS
from gigsignal.lake.lake import Lake
from gigsignal.lake.published import Published
from gigsignal.lake.tables import RESULTS
from gigsignal.models.results import Results, Rows, as_rows
from gigsignal.models.stage import PublishedModel
from gigsignal.spark.delta import small_frame


def published_models(lake: Lake) -> dict[str, PublishedModel]:
    """By kind. Each reads a table's version only once, however often it is asked for."""
    if not (run := lake.current):
        return {}
    stored, read = Published(lake.place, lake.delta.spark).table("models", model_id=run.model_ids), cache(lake.read)
    # Stages keep this row as JSON, so the time is text. Format 1 did not record it.
    rows = [
        row | {"trained_as_of": row.get("trained_as_of") and row["trained_as_of"].isoformat()}
        for row in as_rows(stored)
    ]
    return {str(row["kind"]): PublishedModel(row, read, run.run_id, run.as_of) for row in rows}


def gather_rows(results: Mapping[str, Results], as_of: datetime | None) -> dict[str, Rows]:
    """Every kind's rows of each small table."""
    rows = {name: [row for result in results.values() for row in result.rows.get(name, [])] for name in RESULTS}
    return rows | {"models": [_dated(row, as_of) for row in rows["models"]]}


def gather_tables(
    spark: SparkSession, market: Market, results: Mapping[str, Results], rows: Mapping[str, Rows]
) -> dict[str, DataFrame]:
    """Every table that a run publishes. One that no model fills is empty."""
    tables = {"pools": market.pools, "rejects": market.rejects}
    for result in results.values():
        tables |= result.frames
    tables |= {name: small_frame(spark, RESULTS[name], rows[name]) for name in RESULTS.keys() - tables.keys()}
    for kind in KINDS:
        tables |= kind.complete(tables, results) if kind.name in results else {}
    return tables


def _dated(model: dict[str, Any], as_of: datetime | None) -> dict[str, Any]:
    """Only a model that was trained in this run does not have the column yet."""
    if "trained_as_of" not in model:
        return model | {"trained_as_of": as_of}
    return model | {"trained_as_of": model["trained_as_of"] and datetime.fromisoformat(model["trained_as_of"])}
