"""Reuse and removal of work folders, which needs no Spark."""

from datetime import timedelta
from pathlib import Path

import pytest

from gigsignal.pipeline import workspace
from gigsignal.pipeline.workspace import Workspace


@pytest.fixture
def new_run(tmp_path):
    return lambda: Workspace(None, str(tmp_path))


def fill(work, _):
    Path(work.location, "table").touch()


def test_work_is_reused_only_with_the_same_key_and_code_and_while_it_is_usable(new_run, monkeypatch):
    first = new_run().stage("fit", 1, fill).name
    assert new_run().stage("fit", 1, fill).name == first
    assert new_run().stage("fit", 2, fill).name != first
    assert new_run().stage("fit", 1, fill, usable=lambda _: False).name != first
    assert new_run().reuse("fit-", lambda _: True, "continuing")
    monkeypatch.setattr(workspace, "code_version", lambda: "newer")
    assert not new_run().reuse("fit-", lambda _: True, "continuing")


def test_a_run_removes_only_work_that_no_other_has_begun_or_is_using(new_run, tmp_path):
    yesterday, staged, tonight = new_run(), new_run(), new_run()
    left, taken_up = yesterday.stage("features", 1, fill), yesterday.stage("fit", 1, fill)
    staged.stage("fit", 1, fill)
    yesterday.release()
    waiting = staged.stage("features", 2, fill)
    (tmp_path / "notes").mkdir()

    def publish_meanwhile(work, progress):
        fill(work, progress)
        tonight.stage("features", 3, fill)
        tonight.remove_unclaimed()
        tonight.release()
        new_run().remove_unclaimed()
        assert Path(work.location).exists()

    staged.stage("train", 2, publish_meanwhile)
    assert [Path(work.location).exists() for work in (left, taken_up, waiting)] == [False, True, True]
    assert (tmp_path / "notes").exists()


def test_work_that_nobody_has_used_for_days_is_removed(new_run, tmp_path, monkeypatch):
    new_run().stage("fit", 1, fill)
    monkeypatch.setattr(workspace, "LONGEST_RUN", timedelta(seconds=-5))
    new_run().remove_unclaimed()
    assert not any(tmp_path.iterdir())


def test_work_that_is_unfinished_or_by_other_code_counts_as_unusable(new_run, tmp_path, monkeypatch):
    new_run().stage("fit", 1, fill)
    monkeypatch.setattr(workspace, "code_version", lambda: "newer")
    kept, unfinished = (Path(new_run().stage("fit", key, fill).location) for key in (1, 2))
    (unfinished / "done.json").unlink()
    assert new_run().remove_unusable() == 2
    assert list(tmp_path.iterdir()) == [kept]


def test_a_stage_that_fails_leaves_nothing(new_run, tmp_path):
    def fail(work, progress):
        fill(work, progress)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        new_run().stage("fit", 1, fail)
    assert not any(tmp_path.iterdir())
