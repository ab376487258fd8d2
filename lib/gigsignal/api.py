"""The commands that run stages, as functions. Pass your own SparkSession, and Spark or pandas frames by table name."""

import pandas as pd
from pyspark.sql import SparkSession

from gigsignal.errors import AlertError, SettingsError
from gigsignal.inputs.given import Frame
from gigsignal.lake.runs import RunRecord
from gigsignal.pipeline import console
from gigsignal.pipeline.feasibility import feasibility
from gigsignal.pipeline.run import MODEL_STAGES, Run, open_run
from gigsignal.report.summary import summary_lines
from gigsignal.settings.root import Settings
from gigsignal.tracking.hooks import track, track_before_report


def run(settings: Settings, spark: SparkSession | None = None, **frames: Frame) -> RunRecord:
    """Every stage: trains the models, scores everything and publishes."""
    with open_run(settings, spark, frames) as opened:
        return _finish(opened)


def score(settings: Settings, spark: SparkSession | None = None, *, full: bool = False, **frames: Frame) -> RunRecord:
    """Puts what has changed, or with `full` the whole input, through the published models, and publishes the result."""
    with open_run(settings, spark, frames, nightly=True, full=full) as opened:
        return _finish(opened)


def run_stage(name: str, settings: Settings, spark: SparkSession | None = None, **frames: Frame) -> None:
    """One stage of `run`, with any before it that have not finished. A model that the input rules out is skipped."""
    if name not in (stages := ["clean", *MODEL_STAGES, "score", "publish", "report"]):
        raise SettingsError(f"There is no stage {name}. The stages are {', '.join(stages)}.")
    with open_run(settings, spark, frames, continuing=name != "clean") as opened:
        kind = MODEL_STAGES[name][0] if name in MODEL_STAGES else None
        if kind and kind not in feasibility(opened.clean(), settings)[0]:
            console.say(f"This input allows no {kind.name} model, so there is nothing to do.")
        elif kind:
            opened.model_stage(name)
        elif name == "report":
            _report(opened)
        elif name == "publish":
            opened.publish()
            console.say(*track_before_report(settings.mlflow, opened.lake.place, opened.spark))
        else:
            getattr(opened, name)()


def study(
    settings: Settings, spark: SparkSession | None = None, *, only: str | None = None, **frames: Frame
) -> dict[str, pd.DataFrame]:
    """Both studies, or `only` "hiring" or "reputation". Writes a page and CSV files, and returns the tables."""
    from gigsignal.studies.run import run_studies

    if only not in (None, "hiring", "reputation"):
        raise SettingsError(f"--only takes hiring or reputation, not {only}.")
    hiring = settings.hiring.model_copy(update={"country_match": "paper"})
    with open_run(settings.model_copy(update={"hiring": hiring}), spark, frames) as opened:
        return run_studies(opened, only)


def _finish(opened: Run) -> RunRecord:
    record = opened.publish()
    _report(opened)
    return record


def _report(opened: Run) -> None:
    published = opened.report()
    console.say(*summary_lines(published))
    console.say(*track(opened.settings.mlflow, published))
    if published.run.alerts and opened.settings.fail_on_alert:
        lead = f"Run {published.run.run_id} is published, but it has alerts, and fail_on_alert is set."
        raise AlertError(" ".join([lead, *published.run.alerts]))
