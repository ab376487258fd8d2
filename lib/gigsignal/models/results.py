"""What a kind of model hands over for publishing."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from pyspark.sql import Column, DataFrame

from gigsignal.numerics.digest import digest
from gigsignal.spark.tables import FORMAT

Rows = list[dict[str, Any]]
Amendment = Callable[[DataFrame, DataFrame, str], tuple[DataFrame, Column]]
"""Given a published table, a run's rows for it and that run's id: the rows to write, and which rows they replace."""


@dataclass(frozen=True)
class Results:
    frames: dict[str, DataFrame] = field(default_factory=dict)
    """Tables that grow with the data."""
    rows: dict[str, Rows] = field(default_factory=dict)
    """Small tables, or this model's share of them."""
    notes: list[str] = field(default_factory=list)
    flaw: str | None = None
    """How the model fell short of its baselines on validation, if it did."""
    amendments: dict[str, Amendment] = field(default_factory=dict)
    """For each of `frames` that does not replace the whole table."""
    changes: list[str] = field(default_factory=list)
    """Sentences on how much was redone."""

    @property
    def model(self) -> dict[str, Any]:
        """Its row of `models`."""
        return self.rows["models"][0]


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
