"""The commands that change a published output without a run."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

from gigsignal.errors import GigsignalError, SettingsError
from gigsignal.inputs.people import EMPLOYER_TAG
from gigsignal.lake.forget import PERSONAL
from gigsignal.lake.lake import Lake
from gigsignal.lake.location import OutputLocation
from gigsignal.lake.published import Published
from gigsignal.lake.rollback import roll_back
from gigsignal.lake.runs import RunRecord
from gigsignal.lake.session import output_session
from gigsignal.pipeline import console
from gigsignal.pipeline.erasure import erase_people
from gigsignal.report.files import check_pages_are_ours, write_report
from gigsignal.settings.root import Settings
from gigsignal.spark.errors import explained
from gigsignal.tracking.hooks import check_tracking, track


def rollback(settings: Settings, spark: SparkSession | None = None, *, to: str | None = None) -> RunRecord:
    """Restores a run's tables, and its models for later scoring. By default, the run before the published one."""
    check_tracking(settings.mlflow)
    with _open_lake(settings, spark) as lake:
        restored = roll_back(lake, to)
        write_report(published := Published(lake.place, lake.delta.spark))
        console.say(f"Run {restored.run_id} is the published one again in {lake.place}.")
        console.say(*track(settings.mlflow, published))
    return restored


def forget(
    settings: Settings,
    spark: SparkSession | None = None,
    *,
    contractor: str | Iterable[str] = (),
    employer: str | Iterable[str] = (),
) -> dict[str, int]:
    """Removes people from the output and from later runs. Returns how many published rows left each table."""
    contractors, employers = _ids(contractor), _ids(employer)
    if not (contractors or employers) or not all(map(str.strip, contractors | employers)):
        raise SettingsError("Give --contractor ID or --employer ID. An id cannot be empty.")
    with _open_lake(settings, spark) as lake:
        published_with = lake.require_current().settings["inputs"].get("shared_ids")
        shared_ids = published_with if settings.inputs.shared_ids is None else settings.inputs.shared_ids
        if shared_ids:
            contractors = employers = contractors | employers
        try:
            with explained("Spark failed"):
                erasure = erase_people(lake, contractors | {EMPLOYER_TAG + name for name in employers})
                write_report(Published(lake.place, lake.delta.spark))  # Its examples may have come from their rows.
        except (GigsignalError, OSError) as error:
            raise GigsignalError(f"The erasure is not complete. Mend this, and run `forget` again: {error}") from error
    console.say(*erasure.lines())
    if shared_ids is None and contractors - employers:
        console.say("An employer with the same id is not forgotten. If that is the same person, add --employer.")
    return dict.fromkeys(PERSONAL, 0) | erasure.removed


def _ids(given: str | Iterable[str]) -> set[str]:
    return set(map(str, given if isinstance(given, Iterable) and not isinstance(given, str) else [given]))


@contextmanager
def _open_lake(settings: Settings, spark: SparkSession | None) -> Iterator[Lake]:
    check_pages_are_ours(OutputLocation.of(settings))
    with output_session(settings, spark) as session:
        yield Lake.of(settings, session)
