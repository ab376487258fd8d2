"""Runs and scorers in a real MLflow store, which is a SQLite file."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import gigsignal
from gigsignal import GigsignalError, load_settings
from gigsignal.errors import InputError, SettingsError, TrackingError
from gigsignal.tracking.hooks import check_tracking, track
from outputs import examples, figure, opened, read_market, traces

SCORES = ["probability", "rank", "clm_probability", "hire_probability"]


@pytest.fixture(scope="module")
def mlflow(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mlflow")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
        patch.delenv("MLFLOW_REGISTRY_URI", raising=False)
        import mlflow.pyfunc

        # The store keeps its artifacts under the folder in which it is first opened.
        with pytest.MonkeyPatch.context() as briefly:
            briefly.chdir(folder)
            mlflow.MlflowClient()
        yield mlflow


@pytest.fixture(autouse=True)
def _own_import_path(monkeypatch):
    """Loading a model puts its copy of the code on the path, where the later tests must not find it."""
    monkeypatch.setattr(sys, "path", list(sys.path))


def tracked(output, name, **others):
    return load_settings(output=output, mlflow={"experiment": name, "register_as": name}, **others)


def runs_of(mlflow, name):
    client = mlflow.MlflowClient()
    found = client.search_runs([client.get_experiment_by_name(name).experiment_id])
    return sorted(found, key=lambda run: run.info.start_time)


def versions_of(mlflow, name):
    return sorted(int(found.version) for found in mlflow.MlflowClient().search_model_versions(f"name = '{name}'"))


@pytest.fixture(scope="module")
def logged(mlflow, published):
    track(tracked(published.place.folder, "shared").mlflow, published)
    (run,) = runs_of(mlflow, "shared")
    return SimpleNamespace(run=run, files=Path(mlflow.artifacts.download_artifacts(run.info.artifact_uri)))


@pytest.fixture(scope="module")
def rows(simulated):
    """The bids on the latest posts, in no order, typed as the signature asks."""
    market = read_market(simulated)
    posts = market["posts"][-30:].rename(columns={name: f"posts_{name}" for name in ("currency", "exchange_rate")})
    rows = market["bids"].drop(columns="hired").merge(posts, on="post_id").sample(frac=1, random_state=0)
    texts = rows.filter(regex="_id$|_at$").astype("string").astype(object)
    rows = rows.assign(**texts.where(texts.notna(), None), invited=rows.invited.astype(bool))
    return rows.astype(dict.fromkeys(rows.select_dtypes("number"), float))


def scorers_own(output, rows, **options):
    scorer = gigsignal.load_scorer(load_settings(output=output))
    return pd.concat([scorer.score(pool.iloc[0], pool, **options) for _, pool in rows.groupby("post_id")])


@pytest.mark.deployment
def test_a_run_has_its_settings_metrics_and_report(logged, published):
    data = logged.run.data
    assert logged.run.info.status == "FINISHED"
    assert data.tags["gigsignal_hiring_model_id"] == published.run.hiring_model_id
    assert (data.params["hiring.split_by"], data.params["ratings.scale"]) == ("hash", "[0.0, 5.0]")
    assert data.metrics["clm/test/log_likelihood"] == figure(published, "clm", "log_likelihood").value
    assert data.metrics["rows/posts"] == 1500
    assert len(pd.read_csv(logged.files / "metrics.csv")) == len(published.table("metrics"))
    assert (logged.files / "report.html").read_bytes() == Path(published.place.folder, "report.html").read_bytes()


@pytest.mark.deployment
def test_nobody_is_named_in_the_store(logged, simulated):
    market = read_market(simulated)
    people = {*market["contractors"].contractor_id.astype(str), *market["posts"].employer_id.astype(str)}
    texts = [path.read_text() for path in logged.files.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    words = pd.Series([*texts, str(logged.run.to_dictionary())]).str.findall(r"[\w.]+").explode()
    assert len(texts) > 10
    assert not people & set(words)


@pytest.mark.deployment
def test_no_credential_or_sql_is_logged_and_the_callers_run_stays_active(mlflow, published):
    secretive = opened(published.place.folder)
    given = {
        "input": "s3a://key:hunter2@bucket/in",
        "inputs": {"bids": {"where": "name != 'hunter2'"}, "posts": {"path": "abfss://in@account/p?sig=hunter2"}},
        "spark": {"password": "hunter2"},
    }
    secretive.run = secretive.run.model_copy(update={"settings": load_settings(**given).model_dump(mode="json")})
    with mlflow.start_run() as own:
        track(load_settings(mlflow={"experiment": "secretive"}).mlflow, secretive)
        assert mlflow.active_run().info.run_id == own.info.run_id
    with mlflow.start_run() as later:
        assert later.info.experiment_id == own.info.experiment_id
    assert not mlflow.get_run(own.info.run_id).data.params
    (run,) = runs_of(mlflow, "secretive")
    assert (run.data.params["input"], run.data.params["inputs.bids.where"]) == ("s3a://bucket/in", "(withheld)")
    assert not list(traces(Path(mlflow.get_tracking_uri().removeprefix("sqlite:///")).parent, "hunter2"))


@pytest.mark.deployment
def test_a_fresh_process_without_spark_gives_the_scorers_probabilities(logged, published, rows):
    command = [sys.executable, Path(__file__).with_name("fresh_process.py"), "models:/shared@published"]
    environment = os.environ | {"PATH": "", "JAVA_HOME": ""}
    done = subprocess.run(
        command, input=json.dumps(rows.to_dict("list")), capture_output=True, text=True, env=environment
    )
    assert done.returncode == 0, done.stderr
    said, expected = json.loads(done.stdout), scorers_own(published.place.folder, rows).loc[rows.index]
    np.testing.assert_allclose(pd.DataFrame(said["scores"])[SCORES], expected[SCORES], rtol=1e-6)
    assert said["scores"]["contractor_id"] == rows.contractor_id.tolist()
    assert said["contacts"] == []
    assert Path(said["code"]).parents[1].name == "code"


@pytest.mark.deployment
def test_what_a_request_may_hold(mlflow, logged, published, rows):
    model = mlflow.pyfunc.load_model("models:/shared/1")
    assert model.predict(model.input_example).probability.sum() == pytest.approx(1)
    assert model.get_raw_model().is_current()
    later = model.predict(rows, params={"as_of": "2020-01-01"})
    expected = scorers_own(published.place.folder, rows, as_of="2020-01-01").loc[rows.index]
    np.testing.assert_allclose(later[SCORES], expected[SCORES])
    pool = rows[rows.post_id == rows.post_id.mode()[0]]
    withdrawn = np.arange(len(pool)) == 1
    assert model.predict(pool.assign(withdrawn=withdrawn)).probability.isna().tolist() == withdrawn.tolist()
    assert model.predict(pool[:0]).empty
    with pytest.raises(InputError, match="differ in the post's budget_min"):
        model.predict(pool.assign(budget_min=np.arange(len(pool), dtype=float)))


@pytest.mark.deployment
def test_the_manuals_example_scores(mlflow, logged):
    names = {}
    exec(examples("docs/mlflow.md", "python")[0].replace("main.gigsignal.scorer", "shared"), names)
    assert names["scores"].probability.sum() == pytest.approx(1)


@pytest.mark.deployment
def test_another_output_cannot_take_the_models_name(mlflow, logged, output):
    with pytest.raises(TrackingError, match="Give each output its own"):
        track(tracked(output, "shared").mlflow, opened(output))
    assert versions_of(mlflow, "shared") == [1]


@pytest.mark.parametrize(
    ("registry", "experiment", "name", "message"),
    [
        ("databricks-uc", "runs", "a.b.c", "a path such as"),
        ("databricks-uc", "/runs", "scorer", "catalog.schema.name"),
        ("databricks", "/runs", "scorer", "needs aliases"),
    ],
)
@pytest.mark.deployment
def test_names_that_databricks_would_refuse_fail_early(mlflow, monkeypatch, registry, experiment, name, message):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "databricks")
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", registry)
    with pytest.raises(SettingsError, match=message):
        check_tracking(load_settings(mlflow={"experiment": experiment, "register_as": name}).mlflow)


@pytest.mark.slow
def test_a_night_outlives_an_outage_and_forget_reaches_the_model(
    mlflow, spark, simulated, published, output, rows, monkeypatch
):
    settings = tracked(output, "nights", input=simulated)
    gigsignal.run_stage("report", settings, spark)
    with socket.socket() as deaf, monkeypatch.context() as patch:
        deaf.bind(("127.0.0.1", 0))
        patch.setenv("MLFLOW_TRACKING_URI", f"http://me:hunter2@127.0.0.1:{deaf.getsockname()[1]}")
        patch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
        with pytest.raises(TrackingError, match="is published, but MLflow") as failure:
            gigsignal.score(settings, spark)
    night = opened(output).run
    assert night.command == "score"
    assert night.run_id in str(failure.value)
    assert "hunter2" not in str(failure.value)

    gigsignal.run_stage("report", settings, spark)
    track(settings.mlflow, opened(output))
    assert [run.info.run_name for run in runs_of(mlflow, "nights")] == [published.run.run_id, night.run_id]
    assert versions_of(mlflow, "nights") == [1]
    before = mlflow.pyfunc.load_model("models:/nights/1").predict(rows)
    assert set(before.run_id) == {night.run_id}
    assert before.probability.notna().all()

    person = rows.contractor_id.mode()[0]
    gigsignal.forget(settings, spark, contractor=person)
    after = mlflow.pyfunc.load_model("models:/nights/1").predict(rows)
    assert after.probability.isna().equals(rows.contractor_id == person)


@pytest.mark.deployment
def test_a_version_refuses_the_state_of_another_model(mlflow, logged, tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "released/format-1.tar.xz", tmp_path, filter="data")
    for path in tmp_path.rglob("*"):  # Delta dates a version by its file.
        os.utime(path)
    with pytest.raises(GigsignalError, match="is not the hiring model that"):
        mlflow.pyfunc.load_model("models:/shared/1", model_config={"output": str(tmp_path / "output")})
