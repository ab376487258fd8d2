"""Puts an earlier run's tables, and so its models, back in force."""

from functools import partial

from pyspark.sql import functions as F

from gigsignal.errors import GigsignalError, PublishError
from gigsignal.lake.lake import Lake
from gigsignal.lake.runs import RunRecord
from gigsignal.lake.tables import RESULTS
from gigsignal.spark.parallel import side_by_side


def roll_back(lake: Lake, run_id: str | None) -> RunRecord:
    """Restores this run, or the one published before the current one. The current one too, after a killed run."""
    target = _target(lake, run_id)
    try:
        versions = side_by_side({name: partial(lake.version, name, target) for name in target.table_versions})
    except GigsignalError as error:
        raise PublishError(f"Run {target.run_id} cannot be restored, so nothing was changed. {error}") from error

    def restore(name: str) -> int:
        table = RESULTS[name]
        if name not in versions:  # The run is older than the table.
            return lake.delta.write(table, lake.empty(name), [] if table.kept_by else None).version
        if table.kept_by == "model_id":  # Scoring can add to a model's rows, as it does with new skills.
            rows = lake.delta.read(name, versions[name]).where(F.col("model_id").isin(target.model_ids))
            return lake.delta.write(table, rows, target.model_ids).version
        return lake.delta.version(name) if table.kept_by else lake.delta.restore(table, versions[name])

    lake.claim()
    return lake.conclude(target, lake.write_each(restore), displaced="rolled_back")


def _target(lake: Lake, run_id: str | None) -> RunRecord:
    current = lake.require_current()
    restorable = {run.run_id: run for run in lake.runs if run.table_versions}
    earlier = [run.run_id for run in lake.runs[: lake.runs.index(current)] if run.status == "superseded"]
    if run_id is None and not earlier:
        raise PublishError(f"No run was published in {lake.place} before {current.run_id}.")
    run_id = run_id or earlier[-1]
    if run_id not in restorable:
        known = next((run for run in lake.runs if run.run_id == run_id), None)
        why = "there is no such run"
        if known:
            why = "someone has been forgotten since" if known.published_at else "it was never published"
        latest = ", ".join(list(restorable)[-10:])
        raise PublishError(f"Run {run_id} cannot be restored: {why}. The latest runs to choose from are {latest}.")
    return restorable[run_id]
