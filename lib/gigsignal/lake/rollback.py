"""Puts an earlier run's tables, and so its models, back in force."""

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import functions as F

from gigsignal.errors import PublishError
from gigsignal.lake.lake import Lake
from gigsignal.lake.runs import RunRecord
from gigsignal.lake.tables import RESULTS


def roll_back(lake: Lake, run_id: str | None) -> RunRecord:
    """Restores this run, or the one published before the current one. The current one too, after a killed run."""
    target = _target(lake, run_id)

    def restore(name: str) -> int:
        if (version := target.table_versions.get(name)) is None:  # The run is older than the table.
            return lake.delta.write(RESULTS[name], lake.empty(name)).version
        if RESULTS[name].kept_by == "model_id":  # Scoring can add to a model's rows, as it does with new skills.
            rows = lake.delta.read(name, version).where(F.col("model_id").isin(target.model_ids))
            return lake.delta.write(RESULTS[name], rows, target.model_ids).version
        return lake.delta.version(name) if RESULTS[name].kept_by else lake.delta.restore(name, version)

    lake.claim()
    try:
        versions = lake.write_each(restore)
    except (PySparkException, Py4JJavaError) as error:
        current = lake.require_current()
        raise PublishError(
            f"Run {target.run_id} could not be restored, which usually means that VACUUM has removed its files. "
            f"Run {current.run_id} is still the published one: roll back to it, to put every table in step again."
        ) from error
    return lake.conclude(target, versions, displaced="rolled_back")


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
        raise PublishError(f"Run {run_id} cannot be restored: {why}. These can: {', '.join(list(restorable)[-10:])}.")
    return restorable[run_id]
