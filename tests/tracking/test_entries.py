"""What may go into MLflow. None of this needs MLflow to be installed."""

import re
import sys

import pandas as pd
import pytest

import gigsignal
from gigsignal import load_settings
from gigsignal.errors import SettingsError
from gigsignal.tracking import entries
from gigsignal.tracking.redaction import without_credentials


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("s3a://key:se/cr@et@bucket/in", "s3a://bucket/in"),
        ("https://token@127.0.0.1/in?sig=secret&v=1 failed", "https://127.0.0.1/in failed"),
        ("postgresql://me:1234@127.0.0.1:5432/runs", "postgresql://127.0.0.1:5432/runs"),
        ("abfss://container@account/in?sig=secret", "abfss://container@account/in"),
        ("hdfs://node:8020/user/me@firm/in", "hdfs://node:8020/user/me@firm/in"),
        ("/Users/me@firm/why?", "/Users/me@firm/why?"),
    ],
)
def test_a_uri_loses_its_credentials_and_nothing_else(given, kept):
    assert without_credentials(given) == kept


def test_odd_names_and_long_values_are_made_to_fit(published):
    names = ["level=c++", "level=c##", "x" * 300, "x" * 301, "..", "a/b", "plain", "infinite", "missing"]
    values = [1.0] * 7 + [float("inf"), None]
    figures = pd.DataFrame({"model": "drift", "category": None, "split": "all", "metric": names, "value": values})
    found = [name for name in entries.metrics(published.run, figures) if name.startswith("drift")]
    assert len(found) == 7
    assert "drift/all/plain" in found
    assert all(re.fullmatch(r"drift/all/\w[\w-]*", name) and len(name) <= 250 for name in found)
    assert len(entries.parameters({"long": "é" * 400})["long"].encode()) <= 500


@pytest.mark.parametrize(
    ("mlflow", "message"),
    [
        ({"register_as": "scorer"}, "register_as needs mlflow.experiment"),
        ({"experiment": "runs", "register_as": "a/b"}, "cannot hold a slash"),
    ],
)
def test_settings_that_cannot_work_are_refused(mlflow, message):
    with pytest.raises(SettingsError, match=message):
        load_settings(mlflow=mlflow)


def test_without_the_package_a_run_stops_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mlflow", None)
    with pytest.raises(SettingsError, match=r"gigsignal\[mlflow\]"):
        gigsignal.run(load_settings(input=tmp_path, output=tmp_path / "out", mlflow={"experiment": "runs"}))
    assert not list(tmp_path.iterdir())
