import math
from collections import defaultdict
from statistics import fmean

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from gigsignal.errors import InputError
from gigsignal.simulate import hiring
from gigsignal.simulate.catalogue import CATEGORY_NAMES, COUNTRIES
from gigsignal.simulate.history import EventTotals
from gigsignal.simulate.truth import true_probability


def mean(values):
    return fmean(values) if values else math.nan


def naive_attributes(bid, contracts):
    jobs = [c for c in contracts if c.ended_at < bid.bid_at]
    done = [c for c in jobs if c.completed]
    reviews = [c for c in contracts if c.rated_at < bid.bid_at]
    asked = set(bid.skills.split("|"))
    return {
        "job_count": len(jobs),
        "completion_rate": mean([c.completed for c in jobs]),
        "on_time_rate": mean([c.on_time for c in done]),
        "on_budget_rate": mean([c.on_budget for c in done]),
        "earning_score": min(10, math.log1p(sum(c.amount for c in jobs if c.category == bid.category))),
        "review_count": len(reviews),
        "overall_reputation": mean([c.rating for c in reviews]),
        "mean_communication": mean([c.communication for c in reviews]),
        "mean_quality": mean([c.quality for c in reviews]),
        "history_skill_match": len(asked & {skill for c in jobs for skill in c.skills.split("|")}) / len(asked),
        "profile_skill_match": len(asked & set(bid.skills_offered.split("|"))) / len(asked),
        "rehires": sum(c.employer_id == bid.employer_id for c in jobs),
    }


def test_true_probabilities_follow_from_the_written_inputs_alone(small):
    careers = defaultdict(list)
    for contract in small.contracts.merge(small.posts).itertuples():
        careers[contract.contractor_id].append(contract)
    bids = small.bids.merge(small.posts).merge(small.contractors, on="contractor_id", suffixes=("", "_offered"))
    bids = bids.drop(columns="hired").join(
        pd.DataFrame(naive_attributes(bid, careers[bid.contractor_id]) for bid in bids.itertuples())
    )
    assert bids.rehires.max() > 1 and bids.job_count.max() > 20

    shown = {name: column.to_numpy() for name, column in bids.items()} | {
        "category": pd.Index(CATEGORY_NAMES).get_indexer(bids.category),
        "country": pd.Index(COUNTRIES).get_indexer(bids.country),
        "employer_country": pd.Index(COUNTRIES).get_indexer(bids.employer_country),
        "hourly": (bids.price_type == "hourly").to_numpy(),
    }
    rebuilt = hiring.probabilities(shown | hiring.appraise(shown), pd.factorize(bids.post_id)[0])
    truth = bids[["post_id", "contractor_id"]].merge(small.truth_bids)
    np.testing.assert_allclose(rebuilt, truth.probability, rtol=1e-9)


def test_the_ledger_leaves_out_events_at_the_same_minute():
    rng = np.random.default_rng(0)
    keys, times, values = rng.integers(6, size=(3, 200))
    ledger = EventTotals(1)
    for batch in np.split(np.arange(200), [0, 50, 51]):
        ledger.add(keys[batch], times[batch], values[batch])
    earlier = (keys[:, None] == keys) & (times < times[:, None])
    assert np.array_equal(ledger.before(keys, times), [earlier.sum(1), earlier @ values])


def test_each_pools_probabilities_sum_to_one(large):
    np.testing.assert_allclose(large.truth_bids.groupby("post_id").probability.sum(), 1)


@pytest.fixture(scope="module")
def hiring_pools(large):
    bids = large.bids[["post_id", "contractor_id", "hired"]].merge(large.truth_bids)
    pools = bids.groupby("post_id").hired
    return bids[pools.transform("any") & (pools.transform("size") > 1)]


def test_hires_happen_as_often_as_the_truth_says(hiring_pools):
    bins = hiring_pools.groupby(np.digitize(hiring_pools.probability, [0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8]))
    expected, variance = bins.probability.sum(), bins.probability.agg(lambda p: (p * (1 - p)).sum())
    assert len(expected) == 9 and ((bins.hired.sum() - expected).abs() < 3.5 * np.sqrt(variance)).all()


def test_hiring_is_neither_certain_nor_a_lottery(hiring_pools):
    assert -1.9 < np.log(hiring_pools.query("hired == 1").probability).mean() < -1.65
    assert 0.35 < hiring_pools.groupby("post_id").probability.max().mean() < 0.45


@pytest.fixture(scope="module")
def rated(large):
    contracts = large.contracts.merge(large.truth_contracts).merge(large.posts).dropna(subset="rating")
    return contracts.sort_values("ended_at", ignore_index=True)


def test_ratings_average_their_expected_rating(rated):
    errors = (rated.rating - rated.expected_rating).groupby(pd.qcut(rated.expected_rating, 10, labels=False))
    assert (errors.mean().abs() < 3.5 * errors.sem()).all()


def test_the_running_mean_explains_a_tenth_of_the_next_rating(rated):
    careers = rated.groupby("contractor_id").rating
    running_mean = ((careers.cumsum() - rated.rating) / careers.cumcount())[careers.cumcount() > 0]
    assert running_mean.corr(rated.rating) ** 2 == approx(0.1, abs=0.04)


def test_expertise_drifts(rated):
    pairs = rated[["contractor_id", "posted_at", "true_expertise"]].groupby("contractor_id").head(30)
    pairs = pairs.merge(pairs, on="contractor_id").query("posted_at_x < posted_at_y")
    days, change = (pairs.posted_at_y - pairs.posted_at_x).dt.days, pairs.true_expertise_y - pairs.true_expertise_x
    assert change[days > 365].var() > 1.5 * change[days < 30].var()


def test_employers_differ_in_leniency_and_the_market_grows_more_generous(rated):
    generosity = rated.expected_rating - np.polyval(
        np.polyfit(rated.true_expertise, rated.expected_rating, 3), rated.true_expertise
    )
    assert generosity.corr(generosity.groupby(rated.employer_id).shift()) > 0.3
    assert generosity.corr(rated.posted_at.rank()) > 0.1


@pytest.fixture(scope="module")
def contested(small):
    return small.truth_bids.query("0.1 < probability < 0.5 and budget_min >= 30")


def test_a_bids_own_price_gives_its_stored_probability(small, contested):
    for bid in contested.head(10).itertuples():
        chances = true_probability(small.folder, str(bid.post_id), str(bid.contractor_id), [1, bid.price, bid.price])
        assert chances[1:] == approx([bid.probability] * 2)


def test_the_best_price_is_neither_the_lowest_nor_the_highest(small, contested):
    for bid in contested.head(10).itertuples():
        prices = [bid.budget_min / 4, bid.budget_min * 1.3, bid.budget_max * 3]
        too_cheap, fair, too_dear = true_probability(small.folder, bid.post_id, bid.contractor_id, prices)
        assert too_cheap < fair > too_dear


def test_a_question_without_an_answer_says_why(small, tmp_path):
    post, contractor = small.bids.post_id[0], small.bids.contractor_id[0]
    for ids in ((post, "nobody"), ("nothing", contractor), ("9" * 30, contractor)):
        with pytest.raises(InputError, match="has no bid"):
            true_probability(small.folder, *ids, [10])
    with pytest.raises(InputError, match="positive"):
        true_probability(small.folder, post, contractor, [0])
    with pytest.raises(InputError, match="not a simulated market"):
        true_probability(tmp_path, post, contractor, [10])
