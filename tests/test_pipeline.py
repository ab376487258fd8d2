import shutil

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable

import gigsignal
from gigsignal import load_settings
from gigsignal.errors import InputError, PublishError
from gigsignal.lake.tables import RESULTS
from outputs import BID, assert_same_results, keyed, latest_rows, opened, read_market, write_market


def figure(published, model, metric, split="test"):
    rows = published.table("metrics", run_id=[published.run.run_id], model=[model], metric=[metric], split=[split])
    return rows[rows.category.isna()].iloc[0]


def top_1(bids, score):
    best = bids[score == score.groupby(bids.post_id).transform("max")]
    return best.groupby("post_id").hired.mean().mean()


def test_every_bid_is_scored_and_ranked_within_its_pool(published, simulated):
    scores = published.table("bid_scores").sort_values(["post_id", "rank"])
    bids = read_market(simulated)["bids"].astype(dict.fromkeys(BID, str))
    assert len(scores) == len(bids) == len(scores.merge(bids, on=[*BID, "hired"]))
    pools = scores.groupby("post_id")
    np.testing.assert_allclose(pools[["probability", "clm_probability"]].sum(), 1)
    assert (scores["rank"] == pools.cumcount() + 1).all()
    assert (pools.probability.diff().fillna(0) <= 0).all()
    assert (scores.split.notna() == ((scores.pool_size > 1) & (pools.hired.transform("sum") == 1))).all()


def test_metrics_equal_those_worked_out_from_the_published_scores(published):
    bids = published.table("bid_scores", split=["test"]).merge(published.table("bid_features"), on=BID)
    family = published.table("models", kind=["hiring"]).family.item()
    assert figure(published, family, "log_likelihood").value == pytest.approx(
        np.log(bids[bids.hired].probability).mean()
    )
    assert figure(published, "clm", "top_1").value == pytest.approx(top_1(bids, bids.clm_probability))
    assert figure(published, "cheapest_bid", "top_1").value == pytest.approx(top_1(bids, -bids.price))
    assert figure(published, "best_rated", "top_1").value == pytest.approx(
        top_1(bids, bids.overall_reputation.fillna(-1))
    )
    assert figure(published, "chance", "top_1").value == pytest.approx((1 / bids[bids.hired].pool_size).mean())
    assert figure(published, family, "log_likelihood_gain").low > 0


def test_the_country_audit_and_skill_market_count_what_the_input_holds(published, simulated):
    audit, scores = published.table("country_audit"), published.table("bid_scores").dropna(subset="split")
    assert (audit.bids.sum(), audit.hires.sum()) == (len(scores), scores.hired.sum())
    assert audit.expected_hires_without_match.sum() == pytest.approx(scores.hired.sum())
    assert audit[audit.bids < 100].impact_ratio.isna().all()
    market = read_market(simulated)
    asked = market["posts"].assign(skill=market["posts"].skills.str.lower().str.split("|")).explode("skill")
    practised = market["contracts"].dropna(subset="rating").merge(asked, on="post_id").groupby("skill")
    skills = published.table("skill_market").set_index("skill")
    assert skills.demand.to_dict() == asked.skill.value_counts().to_dict()
    assert skills.supply[skills.supply > 0].to_dict() == practised.contractor_id.nunique().to_dict()


def test_tables_have_their_declared_columns_and_comments_and_open_in_other_engines(published):
    for name, declared in RESULTS.items():
        table = DeltaTable(f"{published.place.folder}/{name}")
        comments = {field.name: field.metadata["comment"] for field in table.schema().fields}
        assert comments == {column: comment for column, (_, comment) in declared.columns.items()}
        assert table.protocol().min_reader_version == 1


@pytest.mark.parametrize("same_files", [False, True])
def test_scoring_unchanged_input_reproduces_the_training_run(
    spark, simulated, published, output, tmp_path, capsys, same_files
):
    snapshot = simulated if same_files else shutil.copytree(simulated, tmp_path / "snapshot")
    record = gigsignal.score(load_settings(input=snapshot, output=output), spark)
    assert ("[features] reused" in capsys.readouterr().err) == same_files
    assert record.run_id != published.run.run_id
    assert_same_results(opened(output), published, rtol=1e-9)
    assert len(opened(output).table("models")) == 2
    assert any("none to speak of" in note for note in record.notes)
    assert len(list((output / "_work").iterdir())) == 4


def test_new_data_goes_through_the_published_models_and_can_be_rolled_back(
    spark, simulated, published, output, tmp_path
):
    market = read_market(simulated)
    copied = market["posts"].post_id[:300]
    new = {name: market[name][market[name].post_id.isin(copied)] for name in ("posts", "bids", "contracts")}
    new = {name: table.assign(post_id=-table.post_id) for name, table in new.items()}
    new["posts"] = new["posts"].assign(
        skills=new["posts"].skills + "|Prompting", category="Unseen", employer_country="XX"
    )
    for name in ("bids", "contracts"):
        new[name]["contractor_id"] *= -1
    new["bids"]["price"] *= 50
    grown = write_market(tmp_path / "grown", **market | {name: pd.concat([market[name], new[name]]) for name in new})

    record = gigsignal.score(load_settings(input=grown, output=output), spark)
    tonight = opened(output)
    assert record.hiring_model_id == published.run.hiring_model_id
    added = tonight.table("bid_scores").query("post_id.str.startswith('-')")
    assert len(added) == len(new["bids"])
    assert added.split.isna().all()
    assert tonight.table("skills", skill=["prompting"]).weight.sum() == pytest.approx(1)
    assert tonight.table("reputations").contractor_id.str.startswith("-").any()
    assert any("(new)" in note and "price by +" in note for note in record.notes)

    assert gigsignal.rollback(load_settings(output=output), spark).run_id == published.run.run_id
    assert_same_results(opened(output), published, check_exact=True)
    assert set(latest_rows(output / "bid_scores").run_id) == {published.run.run_id}
    assert opened(output).table("skills", skill=["prompting"]).empty


@pytest.mark.parametrize(
    ("damage", "error", "message"),
    [
        (lambda bids: bids[: len(bids) // 2], PublishError, "bids shrank"),
        (lambda bids: bids.drop(columns="price"), InputError, "uses bids.price"),
    ],
)
def test_a_damaged_snapshot_stops_scoring(spark, simulated, published, output, tmp_path, damage, error, message):
    market = read_market(simulated)
    damaged = write_market(tmp_path / "damaged", **market | {"bids": damage(market["bids"])})
    with pytest.raises(error, match=message):
        gigsignal.score(load_settings(input=damaged, output=output), spark)
    assert opened(output).run == published.run


def test_hires_drawn_by_lot_beat_no_chance_and_replace_no_better_model(spark, simulated, published, output, tmp_path):
    market = read_market(simulated)
    bids = market["bids"]
    lots = pd.Series(np.random.default_rng(0).random(len(bids)))
    winners = lots == lots.groupby(bids.post_id).transform("max")
    by_lot = write_market(tmp_path / "by_lot", **market | {"bids": bids.assign(hired=winners)})
    with gigsignal.open_run(load_settings(input=by_lot, output=output), spark) as run:
        model, test = run.train(), list(run.features().source("test")(0))
        record = run.publish()
    for family in ("dcm", "clm"):
        gains = np.concatenate([np.log(model.probabilities(p)[family][p.winner_rows] * p.sizes) for p in test])
        assert gains.mean() < 2 * gains.std() / np.sqrt(len(gains))
    assert record.hiring_model_id == published.run.hiring_model_id
    assert any("retrained hiring model was not published" in note for note in record.notes)


def test_bids_alone_from_a_notebook_give_a_hiring_model_in_a_schema(spark, simulated, tmp_path):
    bids = read_market(simulated)["bids"]
    frame = spark.createDataFrame(bids.assign(noise=np.arange(len(bids)) % 7, outcome=bids.hired))
    spark.sql(f"CREATE SCHEMA marketplace LOCATION '{tmp_path}/tables'")
    settings = load_settings(output_schema="marketplace", work_dir=tmp_path, hiring={"extra_features": ["noise"]})
    record = gigsignal.run(settings, spark, bids=frame)
    assert record.reputation_model_id is None
    assert any("No reputation model" in note for note in record.notes)
    assert spark.table("marketplace.reputations").isEmpty()
    columns = spark.table("marketplace.bid_features").columns
    assert "noise" in columns
    assert "outcome" not in columns
    post_id = bids.post_id.mode()[0]
    shortlist = spark.sql(f"SELECT * FROM marketplace.shortlist('{post_id}')").toPandas()
    assert len(shortlist) == (bids.post_id == post_id).sum()
    assert shortlist.probability.sum() == pytest.approx(1)


def test_check_reports_the_funnel_and_writes_nothing(spark, simulated, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("posts", "contracts"):
        shutil.copy(simulated / f"{name}.parquet", tmp_path)
    assert gigsignal.check(load_settings(input=tmp_path), spark).tables["posts"].used == 1500
    assert "This input can train: reputation." in capsys.readouterr().out
    assert len(list(tmp_path.iterdir())) == 2


def test_swissmetro_gives_biogemes_estimates(spark, real_data, tmp_path):
    hiring = {"scaling": "none", "split": [1, 0, 0], "extra_features": ["asc_train", "asc_car", "time", "cost"]}
    gigsignal.run(load_settings(input=real_data / "swissmetro", output=tmp_path, hiring=hiring), spark)
    fitted = keyed(opened(tmp_path), "coefficients", "attribute").loc[hiring["extra_features"]]
    assert fitted.estimate.round(5).tolist() == [-0.70119, -0.15463, -1.27786, -1.08379]
    assert [float(f"{error:.3g}") for error in fitted.robust_std_error] == [0.0826, 0.0582, 0.104, 0.0682]
    scores = opened(tmp_path).table("bid_scores")
    assert np.log(scores[scores.hired].clm_probability).sum().round(3) == -5331.252


def test_on_topcoder_both_models_beat_their_baselines(spark, real_data, tmp_path):
    gigsignal.run(load_settings(input=real_data / "topcoder", output=tmp_path, ratings={"scale": [0, 100]}), spark)
    published = opened(tmp_path)
    scores = published.table("bid_scores")
    assert len(scores) == 84_199
    test = scores[scores.split == "test"]
    assert top_1(test, test.probability) > figure(published, "best_rated", "top_1").value
    for baseline in ("running_mean", "bayesian_average"):
        assert figure(published, "hmm_w2v", "r2").value > figure(published, baseline, "r2").value
