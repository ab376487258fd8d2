"""What either model hands over for publishing."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame, SparkSession

from gigsignal.inputs.market import Market
from gigsignal.lake.delta import small_frame
from gigsignal.lake.tables import FORMAT, RESULTS
from gigsignal.pipeline.workspace import digest

Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Results:
    frames: dict[str, DataFrame] = field(default_factory=dict)
    """Tables that grow with the data."""
    rows: dict[str, Rows] = field(default_factory=dict)
    """Small tables, or this model's share of them."""
    notes: list[str] = field(default_factory=list)
    flaw: str | None = None
    """How the model fell short of its baselines on validation, if it did."""

    @property
    def model(self) -> dict[str, Any]:
        """Its row of `models`."""
        return self.rows.get("models", [{}])[0]


def gather_tables(spark: SparkSession, market: Market, results: Mapping[str, Results]) -> dict[str, DataFrame]:
    """Every table that a run publishes. One that no model fills is empty."""
    tables = {"pools": market.pools, "rejects": market.rejects}
    for result in results.values():
        tables |= result.frames
    for name in RESULTS.keys() - tables.keys():
        rows = [row for result in results.values() for row in result.rows.get(name, [])]
        tables[name] = small_frame(spark, RESULTS[name], rows)
    return tables


def model_row(kind: str, family: str, merit: float | None, parameters: dict[str, Any]) -> dict[str, Any]:
    text = json.dumps(parameters, separators=(",", ":"))
    return {
        "model_id": f"{kind[0]}{digest(text)[:11]}",
        "kind": kind,
        "family": family,
        "merit": merit,
        "format_version": FORMAT,
        "parameters": text,
    }


def as_rows(table: pd.DataFrame | Rows) -> Rows:
    """Plain Python values, with None for NaN."""
    frame = pd.DataFrame(table)
    return frame.astype(object).where(frame.notna(), None).to_dict("records")
