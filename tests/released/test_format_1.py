"""An output that the first release wrote must answer, score a later snapshot, forget, and be rolled back to.

Commit a300d8e wrote it from the 300 earliest posts of the simulated market, and gave the answers in format-1.json.
"""

import json
import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable

import gigsignal
from gigsignal import load_settings
from gigsignal.cli import main
from gigsignal.errors import GigsignalError, PublishError
from gigsignal.lake.tables import RESULTS
from gigsignal.spark.tables import FORMAT
from outputs import assert_same_results, keyed, latest_rows, opened, read_market, traces, write_market
from serving.agreement import assert_scores_as_published

ANSWERS = json.loads(Path(__file__).with_name("format-1.json").read_text())
PERSON = "0-forget-me"


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    for path in folder.rglob("*"):  # Delta dates a version by its file, and reads no earlier one after a week.
        os.utime(path)
    return opened(folder / "output")


@pytest.fixture(scope="module")
def snapshot(simulated, tmp_path_factory):
    """The whole market, and posts with an unseen skill, category, country and bidders. `PERSON` has a refused bid."""
    market = read_market(simulated)
    copied = market["posts"].post_id[:300]
    new = {name: market[name][market[name].post_id.isin(copied)] for name in ("posts", "bids", "contracts")}
    new = {name: table.assign(post_id=-table.post_id) for name, table in new.items()}
    new["posts"] = new["posts"].assign(
        skills=new["posts"].skills + "|Prompting", category="Unseen", employer_country="XX"
    )
    for name in ("bids", "contracts"):
        new[name]["contractor_id"] *= -1
    new["bids"]["price"] *= 1e6
    market |= {name: pd.concat([market[name], new[name]], ignore_index=True) for name in new}
    busiest = str(market["contracts"].contractor_id.mode()[0])
    for name in ("bids", "contracts", "contractors"):
        market[name]["contractor_id"] = market[name].contractor_id.astype(str).replace(busiest, PERSON)
    market["bids"].loc[market["bids"].contractor_id.eq(PERSON).idxmax(), "price"] = -1
    folder = tmp_path_factory.mktemp("snapshot")
    market["bids"].to_csv(folder / "bids.csv", index=False)
    write_market(folder, **{name: table for name, table in market.items() if name != "bids"})
    return folder, market["bids"]


@pytest.fixture(scope="module")
def tonight(spark, released, snapshot, tmp_path_factory):
    output = shutil.copytree(released.place.folder, tmp_path_factory.mktemp("tonight") / "output")
    spark.sql(f"ALTER TABLE delta.`{output}/bid_scores` SET TBLPROPERTIES ('team' = 'search')")
    gigsignal.score(load_settings(input=snapshot[0], output=output), spark)
    return opened(output)


@pytest.fixture
def output(tonight, tmp_path):
    return shutil.copytree(tonight.place.folder, tmp_path / "output")


def test_it_gives_the_answers_that_it_gave(spark, released, capsys):
    assert gigsignal.explain_post(released, ANSWERS["post_id"]).render() == ANSWERS["explain_post"]
    assert gigsignal.explain_contractor(released, ANSWERS["contractor_id"]).render() == ANSWERS["explain_contractor"]
    main(["sql", "--json", "--output", released.place.folder, "SELECT * FROM expertise(array('php')) LIMIT 5"])
    rows = map(json.loads, capsys.readouterr().out.splitlines())
    assert {row["contractor_id"]: row["expected_rating"] for row in rows} == pytest.approx(ANSWERS["best_in_php"])
    best = gigsignal.expertise(released, ["php"]).head(5).set_index("contractor_id")
    assert best.expected_rating.to_dict() == pytest.approx(ANSWERS["best_in_php"])

    main(["sql", "--json", "--output", released.place.folder, f"SELECT * FROM shortlist('{ANSWERS['post_id']}')"])
    rows = pd.DataFrame(map(json.loads, capsys.readouterr().out.splitlines())).set_index("contractor_id")
    bids = gigsignal.explain_post(released, ANSWERS["post_id"]).bids.set_index("contractor_id")
    assert rows.expected_rating.to_dict() == pytest.approx(bids.expected_rating.to_dict())
    assert rows[["skill_contracts", "cautious_rating"]].isna().all(axis=None)


def test_its_models_score_new_posts_people_and_skills(released, tonight, snapshot):
    assert tonight.run.model_ids == released.run.model_ids
    added = tonight.table("bid_scores").query("post_id.str.startswith('-')")
    assert len(added) == (snapshot[1].post_id < 0).sum()
    assert added.split.isna().all()
    assert tonight.table("skills", skill=["prompting"]).weight.sum() == pytest.approx(1)
    assert tonight.table("reputations").contractor_id.str.startswith("-").any()
    assert any("(new)" in note and "price by +" in note for note in tonight.run.notes)


def test_one_night_lets_it_score_and_advise_on_a_bid_not_yet_made(released, tonight, snapshot):
    post_id = ANSWERS["post_id"]
    rivals, bidders = (released.table("bid_scores", **among).contractor_id for among in ({"post_id": [post_id]}, {}))
    other = bidders[~bidders.isin(rivals)].value_counts().index[20]
    assert gigsignal.advise(released, post_id, rivals[0]).prices.is_current.any()
    with pytest.raises(GigsignalError, match="One `gigsignal score` adds it"):
        gigsignal.advise(released, post_id, other)

    assert gigsignal.advise(tonight, post_id, other).prices.probability.between(0, 1).all()
    scorer = gigsignal.load_scorer(load_settings(output=tonight.place.folder))
    posts = pd.read_parquet(snapshot[0] / "posts.parquet").set_index("post_id", drop=False)
    refused = snapshot[1].post_id[snapshot[1].price < 0]
    assert_scores_as_published(scorer, tonight, posts.drop(refused)[::30], snapshot[1])


def test_its_reputation_model_is_upgraded_and_still_tells_people_apart(tonight):
    assert any("trained by gigsignal 0.1.0" in note for note in tonight.run.notes)
    explained = tonight.table("metrics", run_id=[tonight.run.run_id]).query("metric == 'r2' and split == 'test'")
    explained = explained.set_index("model").value
    assert explained.hmm_w2v > explained.bayesian_average - 0.01
    assert gigsignal.expertise(tonight, ["php"]).skill_contracts[:10].all()


def test_its_tables_take_todays_format_and_keep_their_ids_and_their_owners_properties(released, tonight):
    for name in released.run.table_versions:
        before, after = (DeltaTable(f"{one.place.folder}/{name}") for one in (released, tonight))
        assert after.metadata().id == before.metadata().id
        assert after.metadata().configuration["gigsignal.format"] == str(FORMAT)
        assert [field.name for field in after.schema().fields] == list(RESULTS[name].columns)
    assert DeltaTable(f"{tonight.place.folder}/bid_scores").metadata().configuration["team"] == "search"
    assert tonight.table("bid_features").posted_at.notna().all()


def test_it_can_be_rolled_back_to(spark, released, output):
    assert gigsignal.rollback(load_settings(output=output), spark).run_id == released.run.run_id
    assert_same_results(opened(output), released, check_exact=True)
    assert set(latest_rows(output / "bid_scores").run_id) == {released.run.run_id}
    assert opened(output).table("skills", skill=["prompting"]).empty
    with pytest.raises(GigsignalError, match="One `gigsignal score` adds it"):
        gigsignal.load_scorer(load_settings(output=output))


def test_a_forgotten_person_leaves_every_file_and_stays_out(spark, released, snapshot, output):
    settings = load_settings(input=snapshot[0], output=output)
    before = keyed(opened(output), "bid_scores").drop(index=PERSON, level="contractor_id").probability
    assert any("clean_bids" in path.parts for path in traces(output, PERSON))

    removed = gigsignal.forget(settings, spark, contractor=PERSON)
    assert {name for name, rows in removed.items() if not rows} <= {"predictions", "invitations", "serving_employers"}
    assert not list(traces(output, PERSON))
    after = keyed(opened(output), "bid_scores")
    np.testing.assert_allclose(after.probability, before / before.groupby("post_id").transform("sum"))
    assert (after["rank"].groupby("post_id").transform("max") == after.pool_size).all()
    assert opened(output).table("pools")["size"].sum() == len(after)
    with pytest.raises(PublishError, match="forgotten since"):
        gigsignal.rollback(settings, spark, to=released.run.run_id)

    with gigsignal.open_run(settings, spark, nightly=True) as run:
        assert run.clean().funnel.tables["bids"].fates["forgotten"] == snapshot[1].contractor_id.eq(PERSON).sum()
    assert not list(traces(output, PERSON))
