"""The separate jobs, a second model and a rollback, in a catalog's schema and with mapped columns of one's own."""

import sys

import numpy as np
import pytest

import gigsignal
from outputs import read_market
from upkeep import SMALL_MODELS


@pytest.mark.slow
def test_the_alias_follows_the_published_model(spark, simulated, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    monkeypatch.delenv("MLFLOW_REGISTRY_URI", raising=False)
    import mlflow.pyfunc

    market = read_market(simulated)
    posts, bids = market["posts"], market["bids"]
    frames = {
        "posts": posts.assign(urgency=posts.post_id % 3),
        "bids": bids.assign(price=bids.price * 100, channel=np.where(bids.contractor_id % 2, "app", "web")),
    }
    spark.sql(f"CREATE SCHEMA tracked LOCATION '{tmp_path}/tables'")
    given = {
        "output_schema": "tracked",
        "work_dir": tmp_path,
        "inputs": {"bids": {"columns": {"price": "price / 100"}, "where": "contractor_id > 0"}},
        "hiring": {"extra_features": ["posts.urgency"], "categorical_features": ["channel"]},
        "mlflow": {"experiment": "runs", "register_as": "scorer"},
    }
    settings, retraining = (gigsignal.load_settings(overrides=SMALL_MODELS, seed=seed, **given) for seed in (0, 1))

    def load(version):
        return mlflow.pyfunc.load_model(f"models:/scorer{version}")

    gigsignal.run_stage("publish", settings, spark, **frames)
    client = mlflow.MlflowClient()
    experiment = [client.get_experiment_by_name("runs").experiment_id]
    (run,) = client.search_runs(experiment)
    assert "report.html" not in [file.path for file in client.list_artifacts(run.info.run_id)]
    gigsignal.run_stage("report", settings, spark)
    assert "report.html" in [file.path for file in client.list_artifacts(run.info.run_id)]
    first = load("@published")
    assert {"posts_urgency", "channel", "price"} <= set(first.input_example)
    expected = first.predict(first.input_example.assign(price=[50.0, 90.0]))
    assert expected.probability.sum() == pytest.approx(1)

    record = gigsignal.run(retraining, spark, **frames)
    assert "version 2 of scorer" in capsys.readouterr().out
    assert load("@published").get_raw_model().model_id == record.hiring_model_id
    with pytest.raises(gigsignal.GigsignalError, match="is not the hiring model that"):
        load("/1")

    gigsignal.rollback(settings, spark)
    assert load("@published").predict(first.input_example.assign(price=[50.0, 90.0])).equals(expected)
    assert len(client.search_model_versions("name = 'scorer'")) == len(client.search_runs(experiment)) == 2
