import json

import numpy as np
import pandas as pd
import pytest

from gigsignal.errors import GigsignalError
from gigsignal.numerics.time_units import DAY
from gigsignal.reputation.estimates import PER_CONTRACT, estimate
from gigsignal.reputation.fit_blend import ABLATIONS
from gigsignal.reputation.histories import Histories
from gigsignal.reputation.hmm.likelihood import track
from gigsignal.reputation.hmm.newton import fit
from gigsignal.reputation.metrics import measure
from gigsignal.reputation.model import ReputationModel

KEYS = ["post_id", "contractor_id"]
PREDICTED = [*PER_CONTRACT, *ABLATIONS, "hmm_alone"]


@pytest.fixture(scope="module")
def scored(rated, trained, local):
    return local.score(rated, trained)[0].join(rated.set_index(KEYS)[["truth", "category"]])


def competency_of(model, skill):
    return next(d for d, competency in enumerate(model.competencies) if skill in competency.top_skills)


def career(name, ratings, skill="java", last_day=18_700):
    days = (last_day - 10 * np.arange(len(ratings))[::-1]) * DAY
    columns = {"rating": ratings, "ended": days, "rated": days, "category": "code", "split": "test"}
    posts = [f"{name}-{skill}-{index}" for index in range(len(ratings))]
    raters = pd.util.hash_array(np.array(posts, dtype=object)).view(np.int64)
    return pd.DataFrame(
        {"post_id": posts, "contractor_id": name, "rater": raters, "skills": [[skill]] * len(posts), **columns}
    )


def test_held_out_contractors_are_known_better_than_by_either_average(scored):
    judged = scored[(scored.split != "train") & (scored.earlier_tasks > 0)]
    fits = judged[["score", "running_mean", "bayesian_average"]].corrwith(judged.truth) ** 2
    assert fits.score > 1.25 * fits.drop("score").max()
    assert 0.45 < judged.score.mean() < 0.55
    assert judged.score.std() > 0.15


def test_the_80_percent_interval_holds_the_true_expertise_with_few_contracts_and_with_many(scored, trained):
    judged = scored[scored.split != "train"]
    errors = 5 * (trained.deflation.scale * np.log(judged.score / (1 - judged.score)) - judged.truth)
    held = (errors - errors.mean()).abs() < 1.2816 * judged.uncertainty
    assert held.groupby(judged.earlier_tasks > 5).mean().between(0.72, 0.9).all()


def test_a_harder_trade_shows_in_the_offsets_and_not_in_its_people(rated, scored, trained, local):
    offsets = pd.Series(
        trained.offsets(local.with_context(rated, trained.norms)[1])[:-1], trained.norms.vocabulary.names
    )
    assert offsets[local.TRADES["prose"]].mean() - offsets[local.TRADES["code"]].mean() == pytest.approx(0.12, rel=0.5)
    assert np.ptp(scored[scored.split == "train"].groupby("category").score.mean()) < 0.06


def test_an_offset_follows_its_skills_level_in_the_market(local):
    contracts = local.made_up_contracts()
    swing = 0.12 * np.sign(np.sin((contracts.rated / DAY - 18_000) * 2 * np.pi / 360))
    contracts["rating"] = (contracts.rating + swing * contracts.skills.map(lambda skills: "sql" in skills)).clip(0, 1)
    model = local.train(contracts)
    sql = model.norms.vocabulary.names.get_loc("sql")
    high, low = (
        model.offsets(local.with_context(contracts, model.norms, day * DAY)[1])[sql] for day in (18_535, 18_715)
    )
    assert high > low + 0.08


def test_later_and_simultaneous_ratings_change_no_prediction(rated, trained, scored, local):
    moment = int(rated.ended.median()) // DAY * DAY
    changed, *_ = local.score(rated.assign(rating=rated.rating.where(rated.rated < moment, 0.1)), trained)
    dropped, *_ = local.score(rated[(rated.rated < moment) | (rated.ended == moment)], trained)
    for other in (changed, dropped):
        earlier = other[other.ended <= moment]
        assert (earlier.ended == moment).any()
        pd.testing.assert_frame_equal(earlier[PREDICTED], scored.loc[earlier.index, PREDICTED], atol=1e-9, rtol=0)
    assert not np.allclose(changed.expected_rating, scored.expected_rating)


def test_a_posts_own_ratings_never_reach_its_predictions(rated, trained, scored, local):
    posts = rated.groupby("post_id")
    for post in (posts.ended.max() - posts.rated.min()).nlargest(4).index:
        changed, *_ = local.score(rated.assign(rating=rated.rating.where(rated.post_id != post, 0)), trained)
        pd.testing.assert_frame_equal(changed.loc[post, PREDICTED], scored.loc[post, PREDICTED], atol=1e-9, rtol=0)


def test_the_baselines_match_a_plain_loop(rated, scored):
    training = rated[rated.split == "train"]
    prior = len(training) / training.contractor_id.nunique()
    for contract in rated.sample(100, random_state=0).itertuples():
        earlier = rated.rating[(rated.contractor_id == contract.contractor_id) & (rated.rated < contract.ended)]
        bayesian = (prior * training.rating.mean() + earlier.sum()) / (prior + len(earlier))
        row = scored.loc[
            (contract.post_id, contract.contractor_id), ["earlier_tasks", "running_mean", "bayesian_average"]
        ]
        np.testing.assert_allclose(row.astype(float), [len(earlier), 5 * earlier.mean(), 5 * bayesian])


def test_estimates_do_not_depend_on_who_shares_the_bucket(rated, trained, scored, local):
    contracts, calendar = local.with_context(rated, trained.norms)
    few = estimate(contracts[contracts.contractor_id.isin(["c7", "c8"])].iloc[::-1], calendar, trained).rows
    few = few.dropna(subset="post_id").set_index(KEYS)
    pd.testing.assert_frame_equal(few, scored.loc[few.index, few.columns], atol=1e-12, rtol=0)


def test_reputations_follow_skill_trend_evidence_and_idle_time(rated, trained, local):
    careers = [
        career("coder", [0.95] * 8),
        career("coder", [0.5] * 8, "logo"),
        career("rising", np.linspace(0.4, 1, 30)),
        career("falling", np.linspace(1, 0.4, 30)),
        career("new", [0.8]),
        career("busy", [0.8] * 20),
        career("idle", [0.8] * 20, last_day=17_700),
    ]
    _, now, in_skills = local.score(pd.concat([rated, *careers]), trained)
    java = in_skills.xs("java", level="skill")
    assert java.score["coder"] > 0.7 > 0.3 > in_skills.score["coder", "logo"]
    assert java.score["rising"] > java.score["falling"]
    assert java.uncertainty["busy"] < min(java.uncertainty["idle"], java.uncertainty["new"])
    code = competency_of(trained, "java")
    assert java.uncertainty["busy"] < now[f"uncertainty_{code}"]["busy"]
    assert now[f"level_{code}"]["coder"] > now[f"level_{competency_of(trained, 'logo')}"]["coder"]
    assert now[f"evidence_{code}"]["busy"] == pytest.approx(20)
    assert len(java.contract_numbers["coder"]) == 8


def test_a_generous_employers_rating_counts_for_less(rated, trained, local):
    def rated_beside(name, others_get):
        peers = [career(f"{name}{index}", [others_get], last_day=18_600) for index in range(10)]
        return pd.concat([career(name, [0.85]), *peers]).assign(rater=-int(100 * others_get))

    *_, in_skills = local.score(pd.concat([rated, rated_beside("flattered", 1), rated_beside("proven", 0.5)]), trained)
    scores = in_skills.score.xs("java", level="skill")
    assert scores["proven"] > scores["flattered"] + 0.03


def test_contracts_of_weight_zero_have_no_bearing_on_an_hmm(rated, trained, local):
    contracts, calendar = local.with_context(rated, trained.norms)
    histories, hmm = Histories(contracts, trained.norms, calendar), trained.competencies[0].fit.hmm
    everything, evidence = trained.inputs.sequences(histories, 0), trained.inputs.training_sequences(histories, 0)
    assert len(evidence) < len(everything) / 2
    assert fit(hmm, evidence, 1).log_likelihood == pytest.approx(fit(hmm, everything, 1).log_likelihood)
    np.testing.assert_allclose(
        track(hmm, evidence).following, track(hmm, everything).following[everything.weights > 0], atol=1e-12
    )


def test_metrics_match_their_definitions(scored, trained):
    judged = scored[(scored.split == "test") & (scored.earlier_tasks > 0)].reset_index()
    judged = judged.assign(rating=judged.given_rating, group=pd.factorize(judged.contractor_id)[0])
    everything = (
        measure(judged, trained.compared, trained.aggregation.baselines, trained.scale)
        .set_index(["model", "metric"])
        .sort_index()
    )
    figures, baseline = everything.loc["hmm_w2v"], everything.loc["running_mean"]
    assert baseline.low.r2_lead < baseline.value.r2_lead == pytest.approx(figures.value.r2 - baseline.value.r2)
    errors = judged.expected_rating - judged.rating
    expected = {
        "r2": 1 - (errors**2).mean() / judged.rating.var(ddof=0),
        "mae": errors.abs().mean(),
        "spearman": judged.rating.corr(judged.expected_rating, "spearman"),
        "share_10": judged.score.between(0.5, 0.55).mean(),
    }
    assert figures.value[list(expected)].to_dict() == pytest.approx(expected)
    assert figures.low.r2 < figures.value.r2 < figures.high.r2


def test_a_stored_model_gives_the_same_numbers_and_names_nobody(rated, trained, scored, local):
    stored = json.dumps(trained.to_dict(), allow_nan=False)
    again, *_ = local.score(rated, ReputationModel.from_dict(json.loads(stored)))
    pd.testing.assert_frame_equal(again, scored[again.columns], atol=1e-12, rtol=0)
    assert not any(f'"{name}"' in stored for name in rated.contractor_id.unique())
    with pytest.raises(GigsignalError, match="format 0"):
        ReputationModel.from_dict({"format": 0})


ODD_MARKETS = {
    "one contract": lambda contracts: contracts.head(1).assign(split="train"),
    "one contract each": lambda contracts: contracts.assign(contractor_id=contracts.index.astype(str)),
    "all ratings equal": lambda contracts: contracts.assign(rating=0.8),
    "all ratings at the top": lambda contracts: contracts.assign(rating=1.0),
    "thumbs": lambda contracts: contracts.assign(rating=(contracts.rating > 0.6) * 1.0),
    "all at one moment": lambda contracts: contracts.assign(ended=0, rated=0),
    "rated before the end": lambda contracts: contracts.assign(rated=contracts.ended - 30 * DAY),
    "no skills or categories": lambda contracts: contracts.assign(skills=[[]] * len(contracts), category=None),
    "one skill": lambda contracts: contracts.assign(skills=[["java"]] * len(contracts)),
    "every skill alone": lambda contracts: contracts.assign(skills=contracts.skills.str[:1], category=None),
    "thousands of rare skills": lambda contracts: contracts.assign(
        skills=[[*skills, *(f"rare {row} {n}" for n in range(8))] for row, skills in enumerate(contracts.skills)]
    ),
}


def assert_sound(contracts, now, in_skills):
    for rows in (contracts, now):
        assert np.isfinite(rows.filter(regex=r"_\d$").to_numpy(float)).all()
        assert (rows.filter(regex=r"^uncertainty_\d") > 0).all(axis=None)
    for rows in (contracts, in_skills):
        assert rows.score.between(0, 1).all()
        assert rows.expected_rating.between(0, 5).all()
        assert (rows.uncertainty > 0).all()
    assert np.isfinite(contracts[PREDICTED].drop(columns="running_mean")).all(axis=None)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ODD_MARKETS)
def test_odd_markets_get_finite_answers(name, local):
    contracts = ODD_MARKETS[name](local.made_up_contracts(300, 40))
    model = local.train(contracts)
    json.dumps(model.to_dict(), allow_nan=False)
    assert_sound(*local.score(contracts, model))


def test_with_one_contract_each_a_better_rating_is_still_a_better_reputation(local):
    contracts = ODD_MARKETS["one contract each"](local.made_up_contracts(300, 40))
    rows, *_ = local.score(contracts, local.train(contracts, competencies=1))
    assert rows.level_0.corr(rows.given_rating) > 0.7


def test_one_contractor_may_have_a_hundred_thousand_contracts(rated, trained, local):
    contracts = rated.sample(100_000, replace=True, random_state=0, ignore_index=True)
    assert_sound(*local.score(contracts.assign(contractor_id="giant", post_id=contracts.index.astype(str)), trained))
