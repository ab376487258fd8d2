"""What the report and the closing summary say of a kind of model. Each kind has a module here, under its own name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import import_module
from typing import Any, NamedTuple

from gigsignal.lake.published import Published
from gigsignal.report.measured import Measured
from gigsignal.report.page import Verdict
from gigsignal.report.section import Section


class Trend(NamedTuple):
    """The live figure to follow from run to run."""

    metric: str
    label: str
    models: tuple[str, ...]
    """The published one is the first of these that has the figure."""
    baselines: tuple[str, ...]
    is_share: bool = True


class Advice(NamedTuple):
    """The words from which the report says what to do next about a kind of model."""

    answers: str
    """What it gives, as a plural: "the invitations"."""
    action: str
    """What to do if it beats its baselines."""
    how: str
    alerts: tuple[str, ...] = ()
    """The opening words of the alerts that are about it."""
    depends_on: str = "the input"
    """What to look at in the export when it has gone wrong."""


@dataclass(frozen=True)
class ModelReport:
    title: str
    question: str
    unit: str
    """The metric that counts what was measured."""
    verdict: Callable[[Measured | None, str], Verdict]
    """It is given the metrics, and the published model's family."""
    sections: Callable[[Published, str, Measured | None], list[Section]]
    """It is given the output, the model's id and the metrics."""
    summary_title: str
    summary_models: tuple[str, ...]
    summary_metrics: Mapping[str, str]
    """Each metric's heading."""
    example_query: Callable[[Published], str]
    trend: Trend | None = None
    splitting: Callable[[Mapping[str, Any]], str] | None = None
    """Says how the data was split, given the model's parameters."""
    example: Callable[[Published], Section | None] | None = None
    """A few of its answers. Each row of the table is a contractor, whom the page gives a letter for a name."""
    advice: Advice | None = None


def model_report(kind: str) -> ModelReport:
    return import_module(f"gigsignal.report.{kind}").REPORT


def describe_split(split: Mapping[str, Any], things: str, drawn: str) -> str:
    """A stored `Split`, in words. With a hash, whole units of the kind `drawn` go together."""
    train, validation = split["train_end"], split["validation_end"]
    if split["by"] == "hash":
        return (
            f"By a draw of {drawn}, {train:.0%} of the {things} trained it, {validation - train:.0%} validated it "
            f"and {1 - validation:.0%} tested it."
        )
    first, second = (f"{datetime.fromtimestamp(hours * 3600, UTC):%d %B %Y}" for hours in (train, validation))
    return f"The {things} up to {first} trained it, those up to {second} validated it, and later ones tested it."


def family_of(published: Published, model_id: str) -> str:
    return published.table("models", ["family"], model_id=[model_id]).family.iloc[0]
