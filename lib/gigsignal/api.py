"""What the commands do, for a notebook or a program. Pass your own SparkSession, and DataFrames by table name."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import pandas as pd
from pyspark.sql import DataFrame, SparkSession

from gigsignal import storage
from gigsignal.config import Settings
from gigsignal.console import Console
from gigsignal.errors import SettingsError
from gigsignal.inputs.clean import clean_market
from gigsignal.inputs.funnel import Funnel
from gigsignal.inputs.plan import input_bytes, plan_inputs
from gigsignal.lake.forget import forget_contractor
from gigsignal.lake.functions import define_in_session
from gigsignal.lake.lake import Lake
from gigsignal.lake.place import Place
from gigsignal.lake.published import Published
from gigsignal.lake.rollback import roll_back
from gigsignal.lake.runs import RunRecord
from gigsignal.lake.session import spark_session
from gigsignal.pipeline import Run, feasibility, open_run
from gigsignal.report.files import check_pages_are_ours, write_report
from gigsignal.report.summary import summary_lines
from gigsignal.workspace import Workspace


def run(settings: Settings, spark: SparkSession | None = None, **frames: DataFrame) -> RunRecord:
    """Every stage: trains both models, scores everything and publishes."""
    with open_run(settings, spark, frames) as opened:
        return _finish(opened)


def score(settings: Settings, spark: SparkSession | None = None, **frames: DataFrame) -> RunRecord:
    """Puts the input through the published models, and publishes the result."""
    with open_run(settings, spark, frames, nightly=True) as opened:
        return _finish(opened)


def run_stage(name: str, settings: Settings, spark: SparkSession | None = None, **frames: DataFrame) -> None:
    """One stage of `run`, with any before it that have not finished. A model that the input rules out is skipped."""
    with open_run(settings, spark, frames, continuing=name != "clean") as opened:
        kind = {"features": "hiring", "train": "hiring", "fit": "reputation"}.get(name)
        if kind and kind not in feasibility(opened.clean(), settings)[0]:
            opened.console.say(f"This input allows no {kind} model, so there is nothing to do.")
        elif name == "report":
            opened.console.say(*summary_lines(opened.report()))
        else:
            getattr(opened, name)()


def check(settings: Settings, spark: SparkSession | None = None, **frames: DataFrame) -> Funnel:
    """Reads and checks the input, prints what it understood, and writes nothing."""
    size = input_bytes(plan_inputs(settings, frames))
    with spark_session(settings.spark_options(), size, spark, catalog=settings.uses_catalog) as session:
        market = clean_market(session, settings, lambda frame, _: frame.localCheckpoint(), frames)
        Console().say(*market.funnel.lines())
        possible, notes = feasibility(market, settings)
        Console().say(*notes, f"This input can train: {' and '.join(possible)}.")
        return market.funnel


def study(
    settings: Settings, spark: SparkSession | None = None, *, only: str | None = None, **frames: DataFrame
) -> dict[str, pd.DataFrame]:
    """Both studies, or `only` "hiring" or "reputation". Writes a page and CSV files, and returns the tables."""
    from gigsignal.studies import run_studies

    if only not in (None, "hiring", "reputation"):
        raise SettingsError(f"--only takes hiring or reputation, not {only}.")
    with open_run(settings, spark, frames) as opened:
        return run_studies(opened, only)


def register(settings: Settings, spark: SparkSession, names: Collection[str] | None = None) -> None:
    """Defines temporary views of the published tables, and the SQL functions, in this session: all, or those named."""
    place = Place.of(settings)
    define_in_session(spark, place, Published(place, spark).run, names)


def rollback(settings: Settings, spark: SparkSession | None = None, *, to: str | None = None) -> RunRecord:
    """Restores a run's tables, and its models for later scoring. By default, the run before the published one."""
    with _open_lake(settings, spark) as lake:
        restored = roll_back(lake, to)
        write_report(Published(lake.place, lake.delta.spark))
    Console().say(f"Run {restored.run_id} is the published one again in {lake.place}.")
    return restored


def forget(settings: Settings, spark: SparkSession | None = None, *, contractor: str) -> dict[str, int]:
    """Removes a contractor from the output and from later runs. Returns how many rows left each table."""
    with _open_lake(settings, spark) as lake:
        removed = forget_contractor(lake, contractor)
        storage.remove(f"{lake.place.files}/study/checkpoints")
        Workspace(lake.delta.spark, lake.place.work, Console()).prune()
    rows = ", ".join(f"{count:,} from {name}" for name, count in removed.items() if count)
    Console().say(
        f"Removed rows: {rows}." if rows else "No published row has that id. Check it: ids are exact text.",
        "Old versions and work files are erased, their pools are renormalised, and later runs will leave them out.",
        "What remains: their rows in your input, and their part in totals and in the models' parameters until the "
        "next `gigsignal run`. Earlier runs can no longer be restored.",
    )
    return removed


@contextmanager
def _open_lake(settings: Settings, spark: SparkSession | None) -> Iterator[Lake]:
    place = Place.of(settings)
    check_pages_are_ours(place)
    with spark_session(settings.spark_options(), None, spark, catalog=settings.uses_catalog) as session:
        yield Lake(session, place)


def _finish(opened: Run) -> RunRecord:
    record = opened.publish()
    opened.console.say(*summary_lines(opened.report()))
    return record
