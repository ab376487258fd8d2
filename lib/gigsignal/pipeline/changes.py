"""Sentences on how a run differs from the one before it."""

from collections.abc import Iterator, Mapping

from gigsignal.inputs.funnel import Funnel
from gigsignal.lake.runs import RunRecord
from gigsignal.models.results import Results


def describe_changes(now: Funnel, results: Mapping[str, Results], before: RunRecord | None) -> Iterator[str]:
    if not before:
        return
    then = before.row_counts.tables
    grown = {name: count.used - (then[name].used if name in then else 0) for name, count in now.tables.items()}
    listed = ", ".join(
        f"{abs(rows):,} {'more' if rows > 0 else 'fewer'} {name}" for name, rows in grown.items() if rows
    )
    yield f"The input has {listed}." if listed else "The input has as many rows as before."
    for kind, result in results.items():
        if result.model["model_id"] != before.model_id(kind):
            yield f"The {kind} model is new."
        yield from result.changes
    if now.compared_by == "change feed":
        yield "The changed bids were found through Delta's change feed."
