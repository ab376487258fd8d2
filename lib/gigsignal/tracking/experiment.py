"""One MLflow run for each published run, however many jobs and attempts it takes to fill it."""

import json

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunInfo

from gigsignal.lake.published import Published
from gigsignal.spark import storage
from gigsignal.spreadsheet import as_csv
from gigsignal.tracking import entries
from gigsignal.tracking.redaction import shareable_settings, without_credentials


def log_run(client: MlflowClient, experiment: str, published: Published, *, with_report: bool) -> RunInfo:
    logged = _find_or_create(client, experiment, published)
    run_id = logged.info.run_id
    if logged.info.status != "FINISHED":
        _log_figures(client, run_id, published)
        client.set_terminated(run_id)
    if with_report:
        page = storage.read_bytes(f"{published.place.files}/report.html").decode()
        client.log_text(run_id, without_credentials(page), "report.html")
    return logged.info


def _find_or_create(client: MlflowClient, name: str, published: Published) -> Run:
    run, experiment = published.run, client.get_experiment_by_name(name)
    experiment_id = experiment.experiment_id if experiment else client.create_experiment(name)
    if found := client.search_runs([experiment_id], f"tags.{entries.RUN_TAG} = '{run.run_id}'", max_results=1):
        return found[0]
    return client.create_run(experiment_id, _millis(published), entries.tags(published), run.run_id)


def _log_figures(client: MlflowClient, run_id: str, published: Published) -> None:
    run = published.run
    settings, figures = shareable_settings(run), published.table("metrics", run_id=[run.run_id])
    client.log_batch(
        run_id,
        # With the run's own time, a second attempt repeats the same points and adds none.
        [Metric(name, value, _millis(published), 0) for name, value in entries.metrics(run, figures).items()],
        [Param(name, text) for name, text in entries.parameters(settings).items()],
        synchronous=True,
    )
    client.log_text(run_id, json.dumps(settings, indent=2), "settings.json")
    client.log_text(run_id, as_csv(figures), "metrics.csv")


def _millis(published: Published) -> int:
    return int(published.run.started_at.timestamp() * 1000)
