"""What the report and the closing summary say of a kind of model. Each kind has a module here, under its own name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module

from gigsignal.lake.published import Published
from gigsignal.report.measured import Measured
from gigsignal.report.page import Verdict
from gigsignal.report.section import Section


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


def model_report(kind: str) -> ModelReport:
    return import_module(f"gigsignal.report.{kind}").REPORT


def family_of(published: Published, model_id: str) -> str:
    return published.table("models", ["family"], model_id=[model_id]).family.iloc[0]
