from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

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


def test_a_model_that_loses_forward_gives_way_to_the_bayesian_average(rated, local):
    """Skills count for much until the last quarter of the ratings, and then for the opposite, post by post."""
    rng, late = np.random.default_rng(0), rated.rated >= rated.rated.quantile(0.75)
    level = rated.contractor_id.map(dict(zip(rated.contractor_id.unique(), rng.normal(0, 0.08, 200), strict=True)))
    in_trade = rated.truth - rated.groupby("contractor_id").truth.transform("mean")
    ratings = 0.6 + level + np.where(late, -0.7, 1.5) * in_trade + rng.normal(0, 0.03, len(rated))
    contracts = rated.assign(rating=ratings.clip(0, 1))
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
