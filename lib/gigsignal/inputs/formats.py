"""Works out the decimal mark and the order of day and month from the values, or stops if they are ambiguous."""

from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.errors import InputError
from gigsignal.inputs.plan import Plan
from gigsignal.inputs.spellings import number_pattern
from gigsignal.settings.input_tables import ColumnKind

_PAST_TWELVE = r"(1[3-9]|2\d|3[01])"
_TO_TWELVE = r"(0?[1-9]|1[0-2])"


@dataclass(frozen=True)
class _Question:
    """Two ways to read a column. A value that fits only one is evidence for it. One that fits both is ambiguous."""

    setting: str
    readings: dict[str, str]
    differs: str
    """A pattern for the values whose meaning depends on the reading."""


_DECIMAL = _Question("decimal", {mark: number_pattern(mark) for mark in ".,"}, "[.,]")
_DATE_ORDER = _Question(
    "date_order",
    {
        "day_first": rf"^({_TO_TWELVE}|{_PAST_TWELVE})[/.-]{_TO_TWELVE}[/.-]\d{{4}}",
        "month_first": rf"^{_TO_TWELVE}[/.-]({_TO_TWELVE}|{_PAST_TWELVE})[/.-]\d{{4}}",
    },
    r"^(?!0?(\d+)[/.-]0?\1[/.-])\d{1,2}[/.-]",
)


def detect_formats(frame: DataFrame, plan: Plan) -> dict[str, str]:
    """For each number or time that is written as text, the reading to use."""
    questions = {
        name: _DECIMAL if kind.is_numeric else _DATE_ORDER
        for name, kind in plan.table.columns.items()
        if (name, "string") in frame.dtypes and (kind.is_numeric or kind is ColumnKind.TIME)
    }
    chosen = {name: answer for name, asked in questions.items() if (answer := getattr(plan.source, asked.setting))}
    undecided = {name: asked for name, asked in questions.items() if name not in chosen}
    evidence = _gather(frame, undecided) if undecided else {}
    for name, asked in undecided.items():
        neighbours = [evidence[other] for other in undecided if undecided[other] is asked]
        reading = _majority([evidence[name]], asked) or _majority(neighbours, asked) or _convention(plan, asked)
        if not reading and (example := evidence[name]["ambiguous"]):
            choices = " or ".join(f"'{choice}'" for choice in asked.readings)
            raise InputError(
                f"{plan.origin}, column {name}: '{example}' is ambiguous, and no other value settles it. "
                f"Set inputs.{plan.table.name}.{asked.setting} to {choices}."
            )
        chosen[name] = reading or next(iter(asked.readings))
    return chosen


def _gather(frame: DataFrame, questions: dict[str, _Question]) -> dict[str, dict[str, Any]]:
    summaries = []
    for name, asked in questions.items():
        text = F.trim(F.col(name))
        matters = text.rlike(asked.differs)
        (first, first_fits), (second, second_fits) = ((key, text.rlike(fit)) for key, fit in asked.readings.items())
        summary = F.struct(
            F.count_if(matters & first_fits & ~second_fits).alias(first),
            F.count_if(matters & second_fits & ~first_fits).alias(second),
            F.min(F.when(matters & first_fits & second_fits, text)).alias("ambiguous"),
        )
        summaries.append(summary.alias(name))
    return frame.agg(*summaries).collect()[0].asDict(recursive=True)


def _majority(evidence: list[dict[str, Any]], asked: _Question) -> str | None:
    """The reading that nearly all the evidence supports. A stray value that does not fit it becomes a reject."""
    votes = {reading: sum(column[reading] for column in evidence) for reading in asked.readings}
    best = max(votes, key=votes.__getitem__)
    return best if votes[best] > 0.8 * sum(votes.values()) else None


def _convention(plan: Plan, asked: _Question) -> str | None:
    """A decimal point, unless a CSV file has the separators that spreadsheets use with a decimal comma."""
    return "." if asked is _DECIMAL and all(file.separator == "," for file in plan.csv_files) else None
