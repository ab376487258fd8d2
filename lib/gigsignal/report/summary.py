"""The few lines that close a run."""

from collections.abc import Iterator

from gigsignal.kinds import KINDS
from gigsignal.lake.published import Published
from gigsignal.models.track import LIVE
from gigsignal.report.measured import Measured
from gigsignal.report.model_report import ModelReport, family_of, model_report
from gigsignal.report.verdicts import NAMES


def summary_lines(published: Published) -> Iterator[str]:
    run, place = published.run, published.place
    metrics = published.table("metrics", run_id=[run.run_id])
    yield from ("", *(f"ALERT: {alert}" for alert in run.alerts)) if run.alerts else ()
    reports = {model_id: model_report(kind.name) for kind in KINDS if (model_id := run.model_id(kind.name))}
    for measure in (Measured.recent, Measured.of):
        for model_id, report in reports.items():
            if measured := measure(metrics, report.unit):
                yield from _comparison(measured, report, family_of(published, model_id))
    yield from ("", *run.changes, *(f"Note: {note}" for note in run.notes))
    query = list(reports.values())[-1].example_query(published)
    yield f"Published run {run.run_id} to {place}. The report is {place.files}/report.html"
    yield f'Try: gigsignal sql {place.option} "{query}"'


def _comparison(measured: Measured, report: ModelReport, family: str) -> Iterator[str]:
    figures = [measured.by_model(metric).value for metric in report.summary_metrics]
    title = f"{report.summary_title}, on {measured.described(report.unit.replace('tasks', 'contracts'))}"
    title = f"Live: {title[0].lower()}{title[1:]}" if measured.split == LIVE else title
    width = max(44, len(title))
    yield from ("", f"{title:<{width}}" + "".join(f"{name:>11}" for name in report.summary_metrics.values()))
    for model in report.summary_models:
        name = NAMES.get(model, model) + " (published)" * (model == family)
        cells = [f"{values[model]:.3f}" if model in values else "" for values in figures]
        if any(cells):
            yield f"  {name:<{width - 2}}" + "".join(f"{cell:>11}" for cell in cells)
