"""A published run as MLflow's tags, parameters and metrics, within MLflow's limits."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from gigsignal.kinds import KINDS
from gigsignal.lake.published import Published
from gigsignal.lake.runs import RunRecord
from gigsignal.numerics.digest import digest
from gigsignal.tracking.redaction import without_credentials

# Unity Catalog allows no dot in a tag's name.
RUN_TAG = "gigsignal_run_id"
OUTPUT_TAG = "gigsignal_output"
HIRING_MODEL_TAG = "gigsignal_hiring_model_id"
_LONGEST_NAME = 250
_LONGEST_VALUE = 500
"""In bytes. Newer servers take more, but no server takes less."""


def tags(published: Published) -> dict[str, str]:
    run = published.run
    found = {
        RUN_TAG: run.run_id,
        OUTPUT_TAG: without_credentials(str(published.place)),
        "gigsignal_command": run.command,
        "gigsignal_as_of": run.as_of and run.as_of.isoformat(),
        "gigsignal_version": run.versions.get("gigsignal"),
        **{f"gigsignal_{kind.name}_model_id": run.model_id(kind.name) for kind in KINDS},
    }
    return {name: str(value) for name, value in found.items() if value}


def parameters(settings: Mapping[str, Any]) -> dict[str, str]:
    texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in settings.items()}
    return {name: _shortened(text) for name, text in texts.items()}


def metrics(run: RunRecord, figures: pd.DataFrame) -> dict[str, float]:
    """`figures` are the run's rows of `metrics`. Those of single categories would be thousands, so they stay out."""
    overall = figures[figures.category.isna()].dropna(subset="value")
    found = {(row.model, row.split, row.metric): row.value for row in overall.itertuples()}
    named: dict[tuple[str, ...], float] = {
        **found,
        **{("rows", table): count.used for table, count in run.row_counts.tables.items()},
        **{("seconds", stage): seconds for stage, seconds in run.stage_seconds.items()},
        ("alerts",): len(run.alerts),
    }
    return {_name(parts): float(value) for parts, value in named.items() if math.isfinite(value)}


def _name(parts: tuple[str, ...]) -> str:
    """A name that had to change ends in a hash, so that two labels such as `c++` and `c##` stay apart."""
    allowed = "/".join(re.sub(r"[^\w. -]|^\.+$|^$", "_", part, flags=re.ASCII) for part in parts)
    if allowed == "/".join(parts) and len(allowed) <= _LONGEST_NAME:
        return allowed
    return f"{allowed[: _LONGEST_NAME - 7]}-{digest(parts)[:6]}"


def _shortened(text: str) -> str:
    encoded = text.encode()
    return text if len(encoded) <= _LONGEST_VALUE else encoded[: _LONGEST_VALUE - 3].decode(errors="ignore") + "..."
