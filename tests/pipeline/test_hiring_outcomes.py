"""Whether posts hire, and the forward trial, on whole runs."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import gigsignal
from gigsignal import load_settings
from gigsignal.pipeline.run import open_run
from outputs import figure, opened, read_market, write_market


def test_a_coin_gives_a_flat_chance_of_hiring_which_a_closed_pools_bids_share(published):
    pools = published.table("pools").set_index("post_id")
    closed = pools[~pools.is_open]
    assert closed.fill_probability.nunique() == 1
    assert closed.fill_probability.iloc[0] == pytest.approx(0.605, abs=0.04)
    assert (pools[pools.is_open].hires == 0).all()
    assert pools[pools.is_open].fill_split.isna().all()
    shares = published.table("bid_scores").groupby("post_id").hire_probability.sum()
    np.testing.assert_allclose(shares[closed.index], closed.fill_probability)
    assert (shares[pools.index[pools.is_open]] <= pools.fill_probability[pools.is_open] + 1e-9).all()
    assert 0 < pools.is_open.sum() < 0.1 * len(pools)

    test = pools[pools.fill_split == "test"]
    assert figure(published, "fill_probability", "fills").value == (test.hires > 0).sum()
    assert figure(published, "hire_probability", "expected_hires").value == pytest.approx(shares[test.index].sum())


def test_the_verdict_and_the_merit_come_from_the_forward_trial(published):
    model, pools = published.table("models", kind=["hiring"]).iloc[0], published.table("pools")
    assert figure(published, "chance", "pools", "forward").value == pytest.approx(pools.split.count() / 5, abs=2)
    assert model.merit == figure(published, model.family, "log_likelihood_gain", "forward").value
    assert "Will the post hire at all?" in Path(published.place.files, "report.html").read_text()


@pytest.mark.slow
def test_the_forward_trials_models_know_no_outcome_of_the_posts_that_judge_them(spark, simulated, tmp_path):
    def trained(name, **tables):
        with open_run(
            load_settings(input=write_market(tmp_path / name, **tables), output=tmp_path / f"{name}-out"), spark
        ) as run:
            return run.train()

    market = read_market(simulated)
    posts, bids = market["posts"], market["bids"]
    later = bids[bids.post_id.isin(posts.post_id[posts.posted_at > posts.posted_at.quantile(0.85)])]
    redrawn = later.groupby("post_id").hired.transform(lambda hired: np.roll(hired, 1))
    before = trained("before", **market)
    after = trained("after", **market | {"bids": bids.assign(hired=redrawn.combine_first(bids.hired).astype(bool))})
    assert before.trial.to_dict()["model"]["network"] == after.trial.to_dict()["model"]["network"]
    assert before.trial.to_dict()["fill"] == after.trial.to_dict()["fill"]
    assert before.to_dict()["model"]["network"] != after.to_dict()["model"]["network"]


def test_on_physics_bids_alone_say_who_is_hired_and_whether_anybody_is(spark, real_data, tmp_path):
    gigsignal.run(load_settings(input=real_data / "physics", output=tmp_path, hiring={"split_by": "time"}), spark)
    published = opened(tmp_path)
    assert published.run.row_counts.shared_ids
    assert set(published.run.row_counts.tables["bids"].fates) <= {"used", "duplicate", "repeat", "own_post"}
    assert figure(published, "dcm", "log_likelihood_gain").value > 0.065
    test = published.table("pools", fill_split=["test"]).query("size > 0")
    auc = roc_auc_score(test.hires > 0, test.fill_probability)
    assert figure(published, "fill_probability", "auc").value == pytest.approx(auc, abs=0.001)
    assert auc > 0.67
    assert test.fill_probability.sum() == pytest.approx(test.hires.sum(), rel=0.05)
