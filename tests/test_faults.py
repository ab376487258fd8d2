import shutil
import sys
import threading
import time

import pytest
from deltalake import DeltaTable

import gigsignal
from gigsignal.lake.delta import Delta
from gigsignal.lake.tables import RESULTS
from outputs import assert_same_results, latest_rows, opened
from standalone import finish, kill, running, wait_for


def assert_whole(output, earlier):
    """What readers see after a run that did not finish."""
    assert opened(output).run.run_id == earlier.run.run_id
    assert_same_results(opened(output), earlier, check_exact=True)
    latest = {name: latest_rows(output / name) for name in RESULTS}
    for name, table in RESULTS.items():
        assert table.kept_by or latest[name].run_id.nunique() <= 1
    assert len(latest["bid_scores"]) == len(earlier.table("bid_scores"))
    joined = latest["reputations"].merge(latest["skills"], on="competency_id")
    assert joined.model_id.nunique() == 1
    assert set(joined.competency_id) == set(latest["reputations"].competency_id)


def test_between_any_two_commits_every_table_is_whole_and_no_join_mixes_models(
    spark, simulated, published, output, tmp_path, monkeypatch
):
    states, one_at_a_time, write = [], threading.Lock(), Delta.write

    def write_then_copy(*arguments, **options):
        with one_at_a_time:
            version = write(*arguments, **options)
            states.append(shutil.copytree(output, tmp_path / str(len(states)), ignore=shutil.ignore_patterns("_work")))
        return version

    monkeypatch.setattr(Delta, "write", write_then_copy)
    settings = gigsignal.load_settings(
        overrides=["reputation.competencies=2", "keep_better_model=false"], input=simulated, output=output
    )
    assert gigsignal.run(settings, spark).reputation_model_id != published.run.reputation_model_id
    assert len(states) == len(RESULTS) + 2
    for state in states[:-1]:
        assert_whole(state, published)


@pytest.mark.slow
def test_a_driver_killed_in_any_stage_leaves_the_output_whole_and_its_work_reusable(
    simulated, published, output, tmp_path
):
    shutil.rmtree(output / "_work")
    command, log = (
        [sys.executable, "-m", "gigsignal", "run", "--input", simulated, "--output", output],
        tmp_path / "log",
    )
    stages = ["clean", "features", "train", "score_bids", "fit", "score_contractors"]
    for done, stage in enumerate([*stages, "publish"]):
        with running(command, log) as process:
            wait_for(f"[{stage}] started", log, process)
            time.sleep(0.5)
            while stage == "publish" and DeltaTable(output / "bid_scores").version() == 0:
                time.sleep(0.1)
            kill(process)
        assert log.read_text().count("reused") >= done - 1
        assert_whole(output, published)
    with running(command, log) as process:
        assert finish(process, log).count("reused") == len(stages)
    assert_same_results(opened(output), published, rtol=1e-3, atol=1e-3)
    assert len(list((output / "_work").iterdir())) == len(stages)
