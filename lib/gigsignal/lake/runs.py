"""The record of a run: one row of `runs`."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Literal

from pydantic import BaseModel

from gigsignal.errors import GigsignalError
from gigsignal.inputs.funnel import Funnel
from gigsignal.kinds import KINDS
from gigsignal.spark.tables import FORMAT

_PACKAGES = ("gigsignal", "delta-spark", "petastorm", "torch", "gensim", "numba", "numpy", "pandas", "pyarrow", "scipy")
_JSON_COLUMNS = ("settings", "versions", "row_counts", "stage_seconds", "table_versions", "cleaned")


class RunRecord(BaseModel, extra="allow"):
    """Besides these fields it has one for each kind of model, such as `hiring_model_id`."""

    run_id: str
    command: Literal["run", "score"]
    status: Literal["publishing", "published", "superseded", "rolled_back", "abandoned"] = "publishing"
    started_at: datetime
    published_at: datetime | None = None
    notes: list[str]
    audit: list[str]
    settings: dict[str, Any]
    versions: dict[str, str]
    row_counts: Funnel
    stage_seconds: dict[str, float]
    table_versions: dict[str, int] = {}
    format_version: int = FORMAT
    revision: int = 0
    as_of: datetime | None = None
    previous_run_id: str | None = None
    alerts: list[str] = []
    changes: list[str] = []
    cleaned: dict[str, Any] = {}

    @property
    def model_ids(self) -> list[str]:
        return [model_id for kind in KINDS if (model_id := self.model_id(kind.name))]

    @property
    def skill_aliases(self) -> dict[str, str]:
        return self.settings["inputs"].get("skill_aliases", {})

    def model_id(self, kind: str) -> str | None:
        return getattr(self, f"{kind}_model_id", None)

    def with_models(self, model_ids: Mapping[str, str]) -> "RunRecord":
        return self.model_copy(update={f"{kind.name}_model_id": model_ids.get(kind.name) for kind in KINDS})

    def to_row(self) -> dict[str, Any]:
        row = self.model_dump()
        return row | {name: json.dumps(row[name]) for name in _JSON_COLUMNS}


def read_runs(rows: Iterable[Mapping[str, Any]]) -> list[RunRecord]:
    """Oldest first."""
    runs = []
    for row in rows:
        if row["format_version"] > FORMAT:
            raise GigsignalError(
                f"The output has format {row['format_version']}, and this gigsignal reads up to {FORMAT}. Upgrade it."
            )
        given = {
            name: json.loads(value) if name in _JSON_COLUMNS else value
            for name, value in row.items()
            if value is not None
        }
        runs.append(RunRecord.model_validate(dict.fromkeys(f"{kind.name}_model_id" for kind in KINDS) | given))
    return sorted(runs, key=lambda run: (run.published_at or run.started_at, run.run_id))


def published_run(runs: Iterable[RunRecord]) -> RunRecord | None:
    return next((run for run in runs if run.status == "published"), None)


def package_versions() -> dict[str, str]:
    found = {}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):  # Databricks builds some in
            found[package] = version(package)
    return found
