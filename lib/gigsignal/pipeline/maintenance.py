"""The commands that change a published output without a run."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

from gigsignal.lake.forget import forget_contractor
from gigsignal.lake.lake import Lake
from gigsignal.lake.location import OutputLocation
from gigsignal.lake.published import Published
from gigsignal.lake.rollback import roll_back
from gigsignal.lake.runs import RunRecord
from gigsignal.pipeline import console
from gigsignal.pipeline.clean_stage import erase_clean_tables
from gigsignal.pipeline.workspace import Workspace
from gigsignal.report.files import check_pages_are_ours, write_report
from gigsignal.settings.root import Settings
from gigsignal.spark import storage
from gigsignal.spark.session import spark_session


def rollback(settings: Settings, spark: SparkSession | None = None, *, to: str | None = None) -> RunRecord:
    """Restores a run's tables, and its models for later scoring. By default, the run before the published one."""
    with _open_lake(settings, spark) as lake:
        restored = roll_back(lake, to)
        write_report(Published(lake.place, lake.delta.spark))
    console.say(f"Run {restored.run_id} is the published one again in {lake.place}.")
    return restored


def forget(settings: Settings, spark: SparkSession | None = None, *, contractor: str) -> dict[str, int]:
    """Removes a contractor from the output and from later runs. Returns how many rows left each table."""
    with _open_lake(settings, spark) as lake:
        removed = forget_contractor(lake, contractor)
        for place in {lake.place, *(lake.place.as_used_by(run.settings) for run in lake.runs)}:
            storage.remove(f"{place.files}/study/checkpoints")
            Workspace(lake.delta.spark, place.work).remove_all()
            erase_clean_tables(lake.delta.spark, place)
    rows = ", ".join(f"{count:,} from {name}" for name, count in removed.items() if count)
    console.say(
        f"Removed rows: {rows}." if rows else "No published row has that id. Check it: ids are exact text.",
        "Old versions, the clean tables and work files are erased.",
        "Their pools are renormalised, and later runs will leave them out.",
        "What remains: their rows in your input, and their part in totals and in the models' parameters until the "
        "next `gigsignal run`. Earlier runs can no longer be restored.",
    )
    return removed


@contextmanager
def _open_lake(settings: Settings, spark: SparkSession | None) -> Iterator[Lake]:
    place = OutputLocation.of(settings)
    check_pages_are_ours(place)
    with spark_session(settings.spark_options(), None, spark, catalog=settings.uses_catalog) as session:
        yield Lake(session, place)
