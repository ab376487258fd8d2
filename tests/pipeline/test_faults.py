import re
import shutil
import sys
import time

import pytest
from deltalake import DeltaTable

from outputs import assert_same_results, assert_whole, opened
from standalone import finish, kill, running, wait_for


@pytest.mark.slow
def test_a_driver_killed_in_any_stage_leaves_the_output_whole_and_its_work_reusable(
    simulated, published, output, tmp_path
):
    shutil.rmtree(output / "_work")
    command, log = (
        [sys.executable, "-m", "gigsignal", "run", "--input", simulated, "--output", output],
        tmp_path / "log",
    )
    # The other kinds' stages run beside the hiring model's, so they are killed with each of them.
    stages = ["clean", "features", "train", "score_bids"]
    for stage in [*stages, "publish"]:
        with running(command, log) as process:
            wait_for(f"[{stage}] started", log, process)
            time.sleep(0.5)
            while stage == "publish" and DeltaTable(output / "bid_scores").version() == 0:
                time.sleep(0.1)
            kill(process)
        # The first attempt is killed while it cleans, so the second has to clean again.
        assert ("[clean] reused" in log.read_text()) == (stage not in stages[:2])
        assert_whole(output, published)
    with running(command, log) as process:
        assert re.findall(r"\[(\w+)\] started", finish(process, log)) == ["publish", "report"]
    assert_same_results(opened(output), published, rtol=1e-3, atol=1e-3)


@pytest.mark.slow
def test_two_runs_at_once_both_finish_their_work_and_one_publishes(simulated, published, output, tmp_path):
    command = [sys.executable, "-m", "gigsignal", "score", "--output", output, "--input"]
    logs = [tmp_path / "first.log", tmp_path / "second.log"]
    first, second = (shutil.copytree(simulated, log.with_suffix("")) for log in logs)
    with running([*command, first], logs[0]) as one, running([*command, second], logs[1]) as other:
        assert sorted([one.wait(600), other.wait(600)]) == [0, 1]
    said = "".join(log.read_text() for log in logs)
    assert (said.count("[publish] started"), said.count("Error: Another run")) == (2, 1), said
    assert_same_results(opened(output), published, rtol=1e-6)
