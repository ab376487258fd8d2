"""What the commands do, for a notebook or a program. Pass your own SparkSession, and DataFrames by table name."""

from pyspark.sql import DataFrame, SparkSession

from gigsignal.config import Settings
from gigsignal.console import Console
from gigsignal.inputs.clean import clean_market
from gigsignal.inputs.funnel import Funnel
from gigsignal.inputs.plan import input_bytes, plan_inputs
from gigsignal.lake.runs import RunRecord
from gigsignal.lake.session import spark_session
from gigsignal.pipeline import Run, feasibility, open_run
from gigsignal.report.summary import summary_lines


def run(settings: Settings, spark: SparkSession | None = None, **frames: DataFrame) -> RunRecord:
    """Every stage: trains both models, scores everything and publishes."""
    with open_run(settings, spark, **frames) as opened:
        return _finish(opened)


def score(settings: Settings, spark: SparkSession | None = None, **frames: DataFrame) -> RunRecord:
    """Puts the input through the published models, and publishes the result."""
    with open_run(settings, spark, nightly=True, **frames) as opened:
        return _finish(opened)


def check(settings: Settings, spark: SparkSession | None = None, **frames: DataFrame) -> Funnel:
    """Reads and checks the input, prints what it understood, and writes nothing."""
    size = input_bytes(plan_inputs(settings, frames))
    with spark_session(settings.spark_options(), size, spark, catalog=settings.uses_catalog) as session:
        market = clean_market(session, settings, lambda frame, _: frame.localCheckpoint(), frames)
        Console().say(*market.funnel.lines())
        possible, notes = feasibility(market, settings)
        Console().say(*notes, f"This input can train: {' and '.join(possible)}.")
        return market.funnel


def _finish(opened: Run) -> RunRecord:
    record = opened.publish()
    opened.console.say(*summary_lines(opened.report()))
    return record
