"""A run's report. It reads no large table whole, and names nobody."""

import json
from datetime import date

import pandas as pd

from gigsignal.inputs.funnel import TRAINS, Funnel
from gigsignal.kinds import KINDS
from gigsignal.lake.published import Published
from gigsignal.lake.runs import RunRecord
from gigsignal.report import live
from gigsignal.report.examples import lettered
from gigsignal.report.measured import Measured
from gigsignal.report.model_report import family_of, model_report
from gigsignal.report.next_steps import Standing, next_steps
from gigsignal.report.page import Page, Verdict, bars
from gigsignal.report.section import Section
from gigsignal.settings.attributes import DROPPED

_MOST_REASONS = 12
_OVER_TIME, _COMPARED = "From run to run", "Each model against its baselines"


def run_page(published: Published) -> Page:
    run, funnel = published.run, published.run.row_counts
    metrics = published.table("metrics", run_id=[run.run_id])
    # This is a long list, which would push the rest of the page out of sight if it stood among the notes.
    dropped = [note for note in run.notes if note.startswith(DROPPED)]
    data = [_dates(published), _rows(funnel), _refusals(funnel), _pools(funnel)]
    parts = {_OVER_TIME: live.changes(published), _COMPARED: []}
    parts["The data"] = [*data, *(Section("Attributes", note) for note in dropped)]
    standings, examples, by_run = [], [], published.metrics_by_run(live.RUNS_SHOWN)
    for kind in KINDS:
        report = model_report(kind.name)
        if model_id := run.model_id(kind.name):
            measured, family = Measured.of(metrics, report.unit), family_of(published, model_id)
            recent = Measured.recent(metrics, report.unit)
            lately = report.verdict(recent, family) if recent else None
            standing = Standing(report, report.verdict(measured, family), lately)
            if report.example and (example := report.example(published)):
                examples.append(example)
            parts[_COMPARED] += _comparisons(standing)
            parts[_OVER_TIME] += live.trend(published, by_run, report)
            parts[report.title] = report.sections(published, model_id, measured)
        else:
            standing = Standing(report, _absent(report.question, kind.name, run), has_model=False)
        standings.append(standing)
    parts["The run"] = [_stages(run)]
    used = ", ".join(f"{count.used:,} {name}" for name, count in funnel.tables.items() if count.used)
    answers = [standing.trained for standing in standings]
    notes = [note for note in run.notes if note not in [*dropped, *(answer.text for answer in answers)]]
    parts = {title: sections for title, sections in parts.items() if sections}
    return Page(
        "gigsignal report",
        f"{used}, up to {run.as_of:%d %B %Y}." if run.as_of else f"{used}.",
        parts,
        answers,
        notes,
        alerts=run.alerts,
        live_verdicts=[standing.live for standing in standings if standing.live],
        steps=next_steps(standings, run.alerts),
        examples=lettered(examples),
        footer=f"Run {run.run_id}, published {run.published_at:%d %B %Y at %H:%M} UTC.",
    )


def _comparisons(standing: Standing) -> list[Section]:
    verdicts = {"Live": standing.live, "When it was trained": standing.trained}
    return [
        Section(verdict.question, f"{when}: {verdict.headline.lower()}.", table=verdict.table)
        for when, verdict in verdicts.items()
        if verdict and verdict.table is not None
    ]


def _dates(published: Published) -> Section:
    run, first = published.run, published.run.row_counts.first_day
    text = "The input has no dates."
    if run.as_of:
        start = f" from {date.fromisoformat(first):%d %B %Y}" if first else ""
        text = f"The data runs{start} to {run.as_of:%d %B %Y at %H:%M} UTC, which is this run's today."
    models = published.table("models", model_id=run.model_ids)
    for kind in KINDS:
        for model in models[models.kind == kind.name].to_dict("records"):
            if pd.notna(trained := model.get("trained_as_of")):
                text += f" The {kind.name} model was trained on the data to {trained:%d %B %Y}."
            if splitting := model_report(kind.name).splitting:
                text += f" {splitting(json.loads(model['parameters']))}"
    return Section("Dates and splits", text)


def _absent(question: str, kind: str, run: RunRecord) -> Verdict:
    reasons = (note for note in run.notes if note.startswith(f"No {kind} model"))
    reason = next(reasons, "The training run had no data for one. `gigsignal check` says what is missing.")
    return Verdict(question, "untested", "No model", reason)


def _rows(funnel: Funnel) -> Section:
    counts = [{"table": name, "read": count.read, "used": 0, **count.fates} for name, count in funnel.tables.items()]
    ignored = [f"{name}.{column}" for name, count in funnel.tables.items() for column in count.ignored]
    text = "Every row that was read is used, or counted under the reason why not."
    if ignored:
        text += f" Columns that nothing uses: {', '.join(ignored[:8])}{' and more' * (len(ignored) > 8)}."
    return Section("Rows", text, table=pd.DataFrame(counts).fillna(0))


def _refusals(funnel: Funnel) -> Section:
    rows = [(name, each.reason, each.rows) for name, count in funnel.tables.items() for each in count.refusals]
    if not rows:
        return Section("Refused rows", "None.")
    table = pd.DataFrame(rows, columns=["table", "reason", "rows"])
    text = f"{table.rows.sum():,} in all, the commonest reasons first. The table rejects has the rows themselves."
    return Section("Refused rows", text, table=table.nlargest(_MOST_REASONS, "rows"))


def _pools(funnel: Funnel) -> Section:
    posts = pd.Series(funnel.pools, dtype=int).sort_values(ascending=False)
    names = ["can train" if status == TRAINS else status for status in posts.index]
    table = pd.DataFrame({"pool": names, "posts": posts.to_numpy()})
    shares = posts / posts.sum()
    table["share"] = bars(shares, shares.map("{:.0%}".format), muted=posts.index != TRAINS)
    text = "A post's bids can train the hiring model if there are two or more, with one hire. The rest are only scored."
    return Section("Pools", text, table=table)


def _stages(run: RunRecord) -> Section:
    seconds = run.stage_seconds
    table = pd.DataFrame(
        {
            "stage": [stage.replace("_", " ") for stage in seconds],
            "seconds": bars(seconds.values(), [f"{value:,.1f}" for value in seconds.values()]),
        }
    )
    checks = "".join(f" {check}." for check in run.audit)
    return Section("Stage times and checks", f"The results were audited before publishing.{checks}", table=table)
