"""A better rating never lowers a reputation, and idle time only moves it toward a newcomer's."""

import numpy as np
import pandas as pd
import pytest

from gigsignal.numerics.time_units import DAY
from gigsignal.reputation.signals import FAILURES

FIGURES = ["expected_rating", "cautious_rating", "score"]
ROUNDING = 1e-9


@pytest.fixture(scope="module", params=range(3))
def market(request, local):
    """Skewed ratings with detailed ones beside them, a few busy people, and many who stopped years ago."""
    rng = np.random.default_rng(request.param)
    contracts = local.made_up_contracts(1500, 100, request.param)
    people = np.minimum(rng.zipf(1.25, len(contracts)), rng.integers(1, 300, len(contracts)))
    years_ago = rng.choice(6, 301)[people] * 365 * DAY
    ratings = (1 - rng.beta(0.4, 3, len(contracts)) + rng.normal(0, 0.1, 301)[people]).clip(0, 1).round(1)
    contracts = contracts.assign(
        contractor_id=[f"c{person}" for person in people],
        rating=ratings,
        detailed=(ratings + rng.normal(0, 0.1, len(contracts))).clip(0, 1),
        ended=contracts.ended - years_ago,
        rated=contracts.rated - years_ago,
        split="train",
        **{name: rng.random(len(contracts)) > ratings for name in FAILURES},
    ).drop_duplicates(["post_id", "contractor_id"], ignore_index=True)
    return contracts, local.train(with_details(contracts)), rng


def with_details(contracts):
    return contracts.assign(details=contracts.detailed - contracts.rating)


def test_a_better_rating_never_lowers_its_contractors_figures(market, local):
    contracts, model, rng = market
    before = local.score(with_details(contracts), model)
    for row in rng.choice(contracts.index[contracts.rating < 1], 12):
        person, better = contracts.contractor_id[row], contracts.copy()
        better.loc[row, "rating"] = rng.choice([1, rng.uniform(contracts.rating[row], 1)])
        after = local.score(with_details(better), model)
        predictions, today, in_skills = (
            new.filter(old.columns).select_dtypes("float") - old
            for old, new in zip((t.select_dtypes("float") for t in before), after, strict=True)
        )
        assert (predictions.xs(person, level="contractor_id")[["expected_rating", "score"]] > -ROUNDING).all(axis=None)
        assert (today.loc[person].filter(regex="^level_") > 0).all()
        assert today.overall_shift[person] > -ROUNDING
        assert (in_skills.query("contractor_id == @person")[FIGURES] > -ROUNDING).all(axis=None)


def test_idle_time_only_moves_everybody_toward_a_newcomer_and_makes_them_less_certain(market, local):
    contracts, model, _ = market
    newcomer, gaps, errors = model.deflation(model.blend.newcomer), [], []
    for days in (1, 10, 200, 1000, 20_000):
        _, today, in_skills = local.score(with_details(contracts), model, contracts.rated.max() + days * DAY)
        scores = model.deflation(today.filter(regex="^level_").to_numpy().ravel() / 5)
        gaps.append(np.r_[in_skills.score, scores] - newcomer)
        errors.append(np.r_[in_skills.uncertainty, today.uncertainty_0])
    assert (np.sign(gaps) == np.sign(gaps[0])).all()
    assert (np.diff(np.abs(gaps), axis=0) < 0).all()
    assert (np.diff(errors, axis=0) > 0).all()


def test_nobody_sits_at_the_end_of_the_scale_and_more_top_ratings_rank_higher(market, local):
    contracts, model, _ = market
    latest = contracts[contracts.skills.map(len) > 0].nlargest(1, "rated")
    careers = [
        latest.loc[latest.index.repeat(count)].assign(
            contractor_id=f"top {count}",
            post_id=[f"{count} {at}" for at in range(count)],
            rater=-count,
            rating=1.0,
            detailed=1.0,
            **dict.fromkeys(FAILURES, False),
        )
        for count in (1, 5, 40)
    ]
    *_, in_skills = local.score(with_details(pd.concat([contracts, *careers])), model)
    assert in_skills.expected_rating.between(0, 5, inclusive="neither").all()
    cautious = in_skills.cautious_rating.xs(latest.skills.item()[0], level="skill")
    assert cautious["top 1"] < cautious["top 5"] < cautious["top 40"]
