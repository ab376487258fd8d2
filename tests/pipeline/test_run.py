import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable

import gigsignal
from gigsignal import load_settings
from gigsignal.errors import InputError
from gigsignal.inputs import periods
from gigsignal.lake.tables import RESULTS
from outputs import BID, assert_same_results, figure, keyed, opened, read_market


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


def test_the_notes_and_the_report_say_how_much_accuracy_rests_on_undated_profiles(published):
    family = published.table("models", kind=["hiring"]).family.item()
    without, lead = (figure(published, "without_profiles", metric).value for metric in ("top_1", "top_1_lead"))
    assert without + lead == pytest.approx(figure(published, family, "top_1").value)
    assert lead != 0
    (note,) = [note for note in published.run.notes if "no valid_from" in note]
    assert f"{without:.1%} of test pools" in note
    assert note in Path(published.place.files, "report.html").read_text()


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


@pytest.fixture(scope="module")
def rescored(spark, simulated, published, tmp_path_factory):
    """The same input, scored again as if it were large enough to be cut into three periods."""
    folder = tmp_path_factory.mktemp("rescored")
    output = shutil.copytree(published.place.folder, folder / "output")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(periods, "bucket_count", lambda _: 6)
        gigsignal.score(
            load_settings(input=shutil.copytree(simulated, folder / "input"), output=output), spark, full=True
        )
    return opened(output)


def test_scoring_unchanged_input_reproduces_the_training_run(published, rescored):
    assert rescored.run.run_id != published.run.run_id
    assert_same_results(rescored, published, rtol=1e-5)
    assert len(rescored.table("models")) == 3
    assert any("none to speak of" in note for note in rescored.run.notes)
    assert len(list(Path(rescored.place.work).glob("*/done.json"))) == 5


@pytest.mark.parametrize("name", ["bid_scores", "bid_features", "_work/clean_bids"])
def test_each_file_of_bids_holds_one_period_and_the_log_says_which(rescored, name):
    files = pa.table(DeltaTable(f"{rescored.place.folder}/{name}").get_add_actions(flatten=True)).to_pandas()
    first, last = (files.filter(regex=f"^{end}.*posted_at").squeeze(axis=1) for end in ("min", "max"))
    recent = last > rescored.table("pools").posted_at.quantile(0.7)
    assert 0.25 < files.num_records[recent].sum() / files.num_records.sum() < 0.42
    assert first[recent].min().date() >= last[~recent].max().date()


def test_a_snapshot_that_lost_a_column_stops_scoring(spark, simulated, published, output):
    settings = load_settings(input=simulated, output=output, overrides=["inputs.bids.columns.price=null"])
    with pytest.raises(InputError, match=r"uses bids\.price"):
        gigsignal.score(settings, spark)
    assert opened(output).run == published.run


@pytest.mark.deployment
def test_bids_alone_from_a_notebook_give_a_hiring_model_in_a_schema(spark, simulated, tmp_path):
    bids = read_market(simulated)["bids"]
    noise = np.arange(len(bids)) % 7
    frame = spark.createDataFrame(
        bids.assign(noise=noise, channel=np.where(noise < 3, "App", "web"), outcome=bids.hired)
    )
    spark.sql(f"CREATE SCHEMA marketplace LOCATION '{tmp_path}/tables'")
    hiring = {"extra_features": ["noise"], "categorical_features": ["channel"]}
    settings = load_settings(output_schema="marketplace", work_dir=tmp_path, hiring=hiring)
    record = gigsignal.run(settings, spark, bids=frame)
    assert record.reputation_model_id is None
    assert any("No reputation model" in note for note in record.notes)
    assert spark.table("marketplace.reputations").isEmpty()
    assert spark.table("marketplace.clean_bids").where("noise = 0").count() == len(bids[::7])
    columns = spark.table("marketplace.bid_features").columns
    assert "noise" in columns
    assert "outcome" not in columns
    post_id = bids.post_id.mode()[0]
    shortlist = spark.sql(f"SELECT * FROM marketplace.shortlist('{post_id}')").toPandas()
    assert len(shortlist) == (bids.post_id == post_id).sum()
    assert shortlist.probability.sum() == pytest.approx(1)
    explained = gigsignal.explain_post(gigsignal.open_published(settings, spark), post_id).contributions
    assert set(explained[explained.attribute == "channel=app"].value) == {0, 1}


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
    assert published.table("rejects").reason.tolist() == ["ended_at is before its post's posted_at"] * 12
    test = scores[(scores.split == "test") & (scores.groupby("post_id").hired.transform("sum") == 1)]
    assert top_1(test, test.probability) > figure(published, "best_rated", "top_1").value
    for baseline in ("running_mean", "bayesian_average"):
        assert figure(published, "hmm_w2v", "r2").value > figure(published, baseline, "r2").value
