"""Fitting, scoring and the study, through real Spark jobs."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import functions as F

from gigsignal.errors import InputError, SettingsError
from gigsignal.models.results import as_rows
from gigsignal.report.reputation_study import sections
from gigsignal.reputation.contracts import prepared_contracts, with_context
from gigsignal.reputation.fit import fit_reputation
from gigsignal.reputation.histories import Histories
from gigsignal.reputation.hmm import newton
from gigsignal.reputation.layout import unpack_estimates
from gigsignal.reputation.model import ReputationModel
from gigsignal.reputation.scale import within_scale
from gigsignal.reputation.score import score_reputation
from gigsignal.settings.input_tables import SKILL_SEPARATOR
from gigsignal.settings.loading import load_settings
from gigsignal.studies.reputation import run

KEYS = ["post_id", "contractor_id"]
QUICK = ["ratings.scale=[1,5]", "reputation={competencies: 3, states: [3], families: [gaussian], starts: 1}"]
SETTINGS = load_settings(overrides=[*QUICK, "reputation.search_tasks=1200"])
GRID = "reputation.study={starts: 2, states: [2, 3], families: [gaussian, beta], sample_tasks: 2000}"
STUDY = load_settings(overrides=[*QUICK, GRID])


def quiet(_):
    pass


@pytest.fixture(scope="module")
def market(clean, rated):
    posts = rated.drop_duplicates("post_id")
    posts = posts[["post_id", "category"]].assign(employer_id=posts.rater, skills=posts.skills.str.join("|"))
    times = {f"{name}_at": pd.to_datetime(rated[name], unit="us").astype(str) for name in ("ended", "rated")}
    contracts = rated[KEYS].assign(rating=1 + 4 * rated.rating, amount=100.0, **times)
    contracts.loc[0, "ended_at"] = ""  # rated while it is ongoing
    hires = rated[KEYS].assign(hired=1, invited=rated.index % 2, bid_at="2019-01-01")
    bids = pd.concat([hires, hires.assign(post_id="lost " + hires.post_id, hired=0)])
    posts = pd.concat([posts, posts.assign(post_id="lost " + posts.post_id)])
    profiles = [{"contractor_id": "c1", "skills": "logo|origami"}, {"contractor_id": "c2", "skills": "juggling"}]
    return clean(overrides=QUICK, posts=posts, contracts=contracts, bids=bids, contractors=profiles)


@pytest.fixture(scope="module")
def model(market, store):
    stored = json.dumps(fit_reputation(market, SETTINGS, store, quiet).to_dict(), allow_nan=False)
    return ReputationModel.from_dict(json.loads(stored))


def scored(market, model, store, **options):
    result = score_reputation(market, model, SETTINGS, store, quiet, **options)
    return SimpleNamespace(**vars(result), **unpack_estimates(result.estimates, as_rows(result.competencies)))


@pytest.fixture(scope="module")
def tables(market, model, store):
    return scored(market, model, store, trial=True)


@pytest.fixture(scope="module")
def predictions(tables):
    return tables.task_predictions.toPandas().set_index(KEYS).sort_index()


def test_every_contract_and_contractor_is_scored(tables, predictions, rated):
    assert predictions.rating.to_dict() == (1 + 4 * rated.set_index(KEYS).rating).to_dict()
    assert predictions.ended_at.isna().sum() == 1
    assert predictions.groupby("contractor_id").split.nunique().max() == 1
    reputations, history = tables.reputations.toPandas(), tables.reputation_history.toPandas()
    assert (len(reputations), len(history)) == (3 * rated.contractor_id.nunique(), 3 * len(rated))
    assert not reputations.isna().any(axis=None)
    assert not history.isna().any(axis=None)
    assert reputations.groupby("contractor_id").evidence.sum().to_dict() == pytest.approx(
        rated.contractor_id.value_counts().to_dict()
    )


def test_the_model_beats_the_baselines_among_other_people_and_forward_in_time(model, tables):
    explained = tables.metrics.query("metric == 'r2'").set_index(["split", "model"]).value.sort_index()
    for split in ("test", "forward"):
        assert explained[split, "hmm_w2v"] > 1.3 * explained[split][["running_mean", "bayesian_average"]].max()
    assert (tables.model.family, model.warnings) == ("hmm_w2v", [])


def test_the_distributed_fit_is_the_optimum_of_one_process(market, model, store):
    contracts = prepared_contracts(market, model.scale, model.split).where("trains")
    contracts, calendar, count = with_context(contracts, market, model.norms, store, "with_context")
    assert count > SETTINGS.reputation.search_tasks
    histories = Histories(contracts.toPandas(), model.norms, calendar)
    for d, competency in enumerate(model.competencies):
        alone = newton.fit(competency.fit.hmm, model.inputs.sequences(histories, d))
        assert alone.converged
        assert alone.log_likelihood == pytest.approx(competency.fit.log_likelihood, abs=1e-3)


def test_neither_held_out_ratings_nor_the_order_of_rows_change_a_parameter(market, model, tables, store):
    held_out = tables.task_predictions.select(*KEYS, (F.col("split") != "train").alias("held_out"))
    contracts = market.contracts.join(held_out, KEYS).withColumn("rating", F.expr("if(held_out, 1, rating)"))
    shuffled = store(contracts.drop("held_out").repartition(3).sortWithinPartitions(F.hash("post_id")), "shuffled")
    again = fit_reputation(replace(market, contracts=shuffled), SETTINGS, store, quiet)
    assert again.to_dict() == model.to_dict()


def test_nightly_scoring_takes_new_people_and_skills_and_the_tables_reproduce_its_predictions(
    spark, market, model, tables, predictions, store
):
    """Everybody does one more contract, at the moment that yesterday's reputations are for, so SQL can predict it."""
    sets = {"c3": ["java", "logo"], "c4": [], "c5": ["rust", "sql"], "newcomer": ["blog"]}
    latest = int(market.as_of.timestamp() // 86400)
    new = spark.createDataFrame(
        [(f"new {name}", name, skills, 3.0) for name, skills in sets.items()],
        "post_id string, contractor_id string, skills array<string>, rating double",
    ).withColumns(dict.fromkeys(["ended_at", "rated_at"], F.timestamp_seconds(F.lit((latest + 1) * 86400))))
    contracts = new.withColumn("post_skills", F.array_join("skills", SKILL_SEPARATOR)).drop("skills")
    grown = replace(
        market,
        posts=market.posts.unionByName(new.select("post_id", "skills"), allowMissingColumns=True),
        contracts=market.contracts.unionByName(contracts, allowMissingColumns=True),
    )
    tonight = scored(grown, model, store)
    predicted = tonight.task_predictions.toPandas().set_index(KEYS)
    pd.testing.assert_frame_equal(predicted.loc[predictions.index], predictions, atol=1e-9, rtol=0)

    assert set(tonight.skills.skill[~tonight.skills.learned]) == {"rust", "origami"}
    skills, competencies = tonight.skills, tables.competencies.set_index("competency")
    yesterday, in_skills = tables.reputations.toPandas(), tables.skill_reputations.toPandas()
    offsets = pd.concat([tables.skills, skills]).drop_duplicates("skill").set_index("skill").rating_offset
    for name, asked in sets.items():
        weights = skills[skills.skill.isin(asked)].groupby("competency").weight.mean() if asked else competencies.share
        level, variance, constants = (
            competencies.entry_level[0],
            competencies.entry_uncertainty[0] ** 2,
            competencies.loc[0],
        )
        if len(own := yesterday[yesterday.contractor_id == name].set_index("competency")):
            record = in_skills[(in_skills.contractor_id == name) & in_skills.skill.isin(asked)]
            level = weights @ own.level + (record.level_shift.sum() / len(asked) if asked else own.overall_shift[0])
            explained = record.variance_explained.sum() / len(asked) if asked else own.overall_variance_explained[0]
            variance = weights @ own.uncertainty**2 - explained
        offset = offsets[asked].mean() if asked else constants.no_skill_offset
        score = 1 / (1 + np.exp(-(level - constants.score_center) / constants.score_scale))
        row = predicted.loc[(f"new {name}", name), ["expected_rating", "score", "uncertainty"]]
        assert list(row) == pytest.approx(
            [within_scale(level + offset, 1, 5, constants.end_margin), score, variance**0.5]
        )


def test_a_split_by_time_trains_on_the_oldest_and_a_fit_that_is_cut_short_says_so(market, store):
    options = ["split_by=time", "search_tasks=100", "max_passes=1"]
    settings = load_settings(overrides=[*QUICK, *(f"reputation.{option}" for option in options)])
    model = fit_reputation(market, settings, store, quiet)
    assert any("did not converge" in warning for warning in model.warnings)
    known = market.contracts.where(F.unix_seconds("rated_at") / 3600 < model.split.train_end).count()
    assert sum(competency.fit.evidence for competency in model.competencies) == pytest.approx(known)


def test_what_cannot_be_fitted_or_scored_names_its_setting(market, model, store):
    with pytest.raises(InputError, match=r"reputation\.split"):
        fit_reputation(replace(market, contracts=market.contracts.limit(0)), SETTINGS, store, quiet)
    with pytest.raises(SettingsError, match=r"ratings\.scale"):
        score_reputation(market, model, load_settings(), store, quiet)


@pytest.fixture(scope="module")
def study(market, store):
    checkpoints = {}
    return run.run_study(market, STUDY, store, checkpoints, quiet), checkpoints


def test_the_study_makes_every_table_and_figure(study):
    tables, _ = study
    assert 1950 < tables["reputation_data"].set_index("variable").observations["Hires"] <= 2000
    variables = tables["reputation_variables"].set_index("variable")
    assert variables["max"].hiring_rate == pytest.approx(0.5)
    assert variables["mean"].money_earned == pytest.approx(100 * variables["mean"].completed_jobs)
    assert tables["reputation_search"].groupby("competency").chosen.agg(["size", "sum"]).values.tolist() == [[4, 1]] * 3
    figures = tables["reputation_performance"].set_index("model")
    assert figures.mse.idxmin() == "default"
    assert figures.spearman["paper"] > 0.2
    for section in sections(tables):
        assert section.table is not None or section.figure.get_axes()


@pytest.mark.slow
def test_the_study_resumes_from_its_checkpoints(study, market, store):
    (tables, checkpoints), said = study, []
    del checkpoints[max(checkpoints)]
    resumed = run.run_study(market, STUDY, store, checkpoints, said.append)
    assert "Searched 1 of 1 pairs of competency and family" in said
    for name, table in tables.items():
        pd.testing.assert_frame_equal(resumed[name], table)
