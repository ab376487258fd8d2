"""One output through six weeks of nightly scoring and weekly training, with mishaps on days that a seed picks."""

import random
import sys
import time

import duckdb
import pytest
from deltalake import DeltaTable

import gigsignal
from gigsignal.lake.tables import RESULTS
from gigsignal.simulate.market import simulate
from outputs import opened, read_market, traces, write_market
from standalone import ROOT, kill, running
from upkeep import SMALL_MODELS, age, answers, optimize, resume_stream, vacuum

PERSON = "forget-me"
OUTAGE = 12
"""The nights without a run that follow the kill, which are more than Delta's default retention."""
MAINTAINED = ["bid_scores", "reputations", "pools", "skills", "runs"]


def kill_while_publishing(settings, output, log):
    table = DeltaTable(output / "bid_scores")
    command = [sys.executable, "-m", "gigsignal", "score", "--input", settings.input, "--output", output]
    with running(command, log, PYTHONPATH=ROOT / "lib") as process:
        while DeltaTable(output / "bid_scores").version() == table.version():
            assert process.poll() is None, log.read_text()
            time.sleep(0.05)
        kill(process)


@pytest.mark.slow
def test_every_reader_gives_the_published_runs_answers_for_six_weeks(spark, tmp_path):
    chance, output = random.Random(0), tmp_path / "output"
    killed_on, rolled_back_on, forgotten_on = (
        chance.randrange(8, 13),
        chance.randrange(29, 35),
        chance.randrange(36, 40),
    )
    maintained_on = {*chance.sample(range(1, 42), 3), killed_on + OUTAGE, rolled_back_on}
    simulate(tmp_path / "simulated", 300)
    market = read_market(tmp_path / "simulated")
    busiest = str(market["contracts"].contractor_id.mode()[0])
    for name in ("bids", "contracts", "contractors"):
        market[name]["contractor_id"] = market[name].contractor_id.astype(str).replace(busiest, PERSON)
    settings = gigsignal.load_settings(overrides=SMALL_MODELS, input=tmp_path / "input", output=output)
    expected = {}

    def check(run_id, *, is_settled=True):
        found = answers(settings, spark)
        assert found == expected.setdefault(run_id, found)
        # A night leaves the rows that it does not change under the id of the run that wrote them.
        assert max(found["runs"]) == run_id and found["runs"] <= expected.keys()
        latest = DeltaTable(output / "bid_scores").to_pyarrow_dataset()
        in_duckdb = {writer for (writer,) in duckdb.from_arrow(latest).select("run_id").distinct().fetchall()}
        assert (in_duckdb == set(opened(output).table("bid_scores").run_id)) == is_settled
        resume_stream(spark, output / "bid_scores", tmp_path / "stream")

    for day in range(42):
        age(spark, output, 1)
        is_down = killed_on <= day <= killed_on + OUTAGE
        posts = market["posts"].nsmallest(250 + day, "posted_at")
        rows = {name: market[name][market[name].post_id.isin(posts.post_id)] for name in ("bids", "contracts")}
        write_market(tmp_path / "input", **market | rows | {"posts": posts})
        if day == killed_on:
            kill_while_publishing(settings, output, tmp_path / "log")
        elif not is_down:
            run_id = (gigsignal.score if day % 7 else gigsignal.run)(settings, spark).run_id
        check(run_id, is_settled=not is_down)
        if day in maintained_on:
            optimize(output, [name for name in MAINTAINED if name != "runs"])
            spark.sql(f"OPTIMIZE delta.`{output}/metrics`")
            vacuum(spark, output, MAINTAINED)
            check(run_id, is_settled=not is_down)
        if day == rolled_back_on:
            run_id = gigsignal.rollback(settings, spark, to=next(iter(expected))).run_id
            check(run_id)
        if day == forgotten_on:
            assert gigsignal.forget(settings, spark, contractor=PERSON)["bid_scores"]
            assert expected.pop(run_id)["expertise"].keys() - answers(settings)["expertise"].keys() == {PERSON}
            check(run_id)
    assert not list(traces(output, PERSON))
    assert opened(output).run.table_versions.keys() == RESULTS.keys()
