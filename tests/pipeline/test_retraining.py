"""One retraining, shared by these tests. It runs as the Databricks bundle's tasks, on hires that were drawn by lot."""

import shutil
import sys
import threading
from contextlib import redirect_stderr
from importlib.metadata import entry_points
from io import StringIO
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml

import gigsignal
from gigsignal.lake.tables import RESULTS
from gigsignal.spark.delta import DeltaTables
from outputs import assert_whole, opened, read_market, write_market
from standalone import ROOT


@pytest.fixture(scope="module")
def retrained(spark, simulated, published, tmp_path_factory):
    folder, market = tmp_path_factory.mktemp("retrained"), read_market(simulated)
    lots = pd.Series(np.random.default_rng(0).random(len(market["bids"])))
    market["bids"]["hired"] = lots == lots.groupby(market["bids"].post_id).transform("max")
    output, config = shutil.copytree(published.place.folder, folder / "output"), folder / "settings.yaml"
    config.write_text("reputation: {competencies: 2, families: [gaussian]}")
    values = {"--input": write_market(folder / "input", **market), "--config": config, "--schema": ""}
    values["--set"] = f"output={output}"
    states, one_at_a_time, write = [], threading.Lock(), DeltaTables.write

    def write_then_copy(*arguments, **options):
        with one_at_a_time:
            commit = write(*arguments, **options)
            states.append(shutil.copytree(output, folder / str(len(states)), ignore=shutil.ignore_patterns("_work")))
        return commit

    bundle = yaml.safe_load((ROOT / "conf/databricks.yml").read_text())
    with pytest.MonkeyPatch.context() as patch, redirect_stderr(StringIO()) as said:
        for task in bundle["resources"]["jobs"]["training"]["tasks"]:
            call = task["python_wheel_task"]
            names = [parameter.partition("=")[0] for parameter in call["parameters"]]
            patch.setattr(sys, "argv", ["task", *(f"{name}={values[name]}" for name in names)])
            if call["entry_point"] == "publish":
                patch.setattr(DeltaTables, "write", write_then_copy)
            assert entry_points(group=call["package_name"])[call["entry_point"]].load()() is None
    settings = gigsignal.load_settings(config, input=values["--input"], output=output)
    return SimpleNamespace(settings=settings, run=opened(output).run, states=states, said=said.getvalue())


def test_each_task_does_its_own_stage_once_and_leaves_the_session_running(spark, retrained):
    assert [retrained.said.count(f"[{name}] started") for name in ("clean", "train", "fit", "publish")] == [1] * 4
    assert spark.range(3).count() == 3


def test_hires_drawn_by_lot_beat_no_chance_and_replace_no_better_model(spark, published, retrained):
    with gigsignal.open_run(retrained.settings, spark) as run:
        model, test = run.train().choice, list(run.features().source("test")(0))
    for family in ("dcm", "clm"):
        gains = np.concatenate([np.log(model.probabilities(p)[family][p.winner_rows] * p.sizes) for p in test])
        assert gains.mean() < 2 * gains.std() / np.sqrt(len(gains))
    assert retrained.run.hiring_model_id == published.run.hiring_model_id
    assert any("retrained hiring model was not published" in note for note in retrained.run.notes)


def test_between_any_two_commits_every_table_is_whole_and_no_join_mixes_models(published, retrained):
    assert retrained.run.reputation_model_id != published.run.reputation_model_id
    assert len(retrained.states) == len(RESULTS) + 2
    for state in retrained.states[:-1]:
        assert_whole(state, published)
