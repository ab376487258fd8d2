from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gigsignal
from gigsignal.reputation.trial import after_trial, forward_trial


def tried(contracts, model, local):
    contracts, calendar = local.with_context(contracts, model.norms)
    return forward_trial(contracts.assign(group=pd.factorize(contracts.contractor_id)[0] % 200), calendar, model)


def test_the_trial_takes_no_rating_from_the_model(rated, trained, local):
    norms = replace(trained.norms, mean=0.3, spread=0.01, skill_ease=trained.norms.skill_ease + 1)
    metrics = tried(rated, trained, local)
    pd.testing.assert_frame_equal(tried(rated, replace(trained, norms=norms, aggregation=None), local), metrics)
    assert after_trial(trained, metrics).family == "hmm_w2v"


def test_a_short_history_has_no_trial(rated, trained, local):
    assert after_trial(trained, tried(rated.head(300), trained, local)).trial == []


@pytest.fixture(scope="module")
def reversing(rated):
    """People's strong trades count for much until the last quarter of the ratings, and then for the opposite."""
    rng, late = np.random.default_rng(0), rated.rated >= rated.rated.quantile(0.75)
    level = rated.contractor_id.map(dict(zip(rated.contractor_id.unique(), rng.normal(0, 0.08, 200), strict=True)))
    in_trade = rated.truth - rated.groupby("contractor_id").truth.transform("mean")
    ratings = 0.6 + level + np.where(late, -0.7, 1.5) * in_trade + rng.normal(0, 0.03, len(rated))
    return rated.assign(rating=ratings.clip(0, 1))


def test_a_model_that_loses_forward_gives_way_to_the_bayesian_average(reversing, local):
    contracts = reversing
    model = local.train(contracts)
    model = after_trial(model, tried(contracts, model, local))
    assert model.family == "bayesian_average"
    assert "the published reputations are the Bayesian average" in model.warnings[0]

    predictions, today, in_skills = local.score(contracts, model)
    given, usual = contracts.groupby("contractor_id").rating, model.blend.usual
    average = 5 * (given.sum() + usual.contracts * usual.rating) / (given.size() + usual.contracts)
    assert today.level_0.to_dict() == pytest.approx(average.to_dict())
    np.testing.assert_allclose(in_skills.expected_rating, average[in_skills.index.get_level_values(0)])
    assert (in_skills.cautious_rating < in_skills.expected_rating).all()
    assert not np.allclose(predictions.expected_rating, predictions.hmm_w2v)


@pytest.mark.slow
def test_a_loser_leaves_a_better_published_model_in_place_or_else_publishes_the_average(
    spark, rated, reversing, tmp_path
):
    def run(contracts, *overrides):
        posts = contracts.drop_duplicates("post_id")
        ended_at = pd.to_datetime(contracts.rated + 1, unit="us")
        settings = gigsignal.load_settings(
            overrides=["reputation={competencies: 3, states: [3]}", *overrides], output=tmp_path
        )
        gigsignal.run(
            settings,
            spark,
            posts=posts[["post_id"]].assign(skills=posts.skills.str.join("|")),
            contracts=contracts[["post_id", "contractor_id"]].assign(rating=5 * contracts.rating, ended_at=ended_at),
        )
        return gigsignal.open_published(settings)

    sound = run(rated).run.reputation_model_id
    assert run(reversing).run.reputation_model_id == sound
    published = run(reversing, "keep_better_model=false")
    assert published.table("models", model_id=[published.run.reputation_model_id]).family.item() == "bayesian_average"
    assert "the published reputations are the Bayesian average" in (tmp_path / "report.html").read_text()
    predictions = published.table("task_predictions")
    assert (predictions.expected_rating - predictions.bayesian_average).abs().median() < 1e-9
    ranking = gigsignal.expertise(published, ["java"])
    assert (ranking.skill_contracts > 0).is_monotonic_decreasing
    assert 0 < (ranking.skill_contracts > 0).mean() < 1
