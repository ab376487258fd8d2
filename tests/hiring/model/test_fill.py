from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from gigsignal.hiring.model.bidding import Bidding, Posts
from gigsignal.hiring.model.fill import FillModel
from gigsignal.hiring.model.fit_fill import fit_fill
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import per_bid, per_pool, starts_of
from gigsignal.hiring.model.stored import from_json, to_json


def draw(seed, log_odds, hires=1, count=6000):
    """Posts whose hires are their first rows, and each post's true chance of a hire. Bids come over some days."""
    random = np.random.default_rng(seed)
    sizes, keenness = random.integers(1, 9, count), random.normal(size=count)
    values = random.normal(size=(sizes.sum(), 2))
    chance = expit(log_odds(keenness, per_pool(np.maximum, values[:, 0], sizes)) + np.zeros(count))
    hired = per_bid(random.random(count) < chance, sizes) & (
        np.arange(len(values)) - per_bid(starts_of(sizes), sizes) < hires
    )
    fills, lot, none = np.round(30 * expit(keenness)), random.random(count), np.zeros(count, int)
    records = {"employer_posts": none + 30, "employer_fills": fills}
    bidding = Bidding(
        hired=hired,
        bid_day=random.exponential(3, len(values)),
        trial_country_match=values[:, 0],
        opened=np.arange(count),
        days_open=none + np.nan,
        earlier_day=14 * lot**2,
        lot=lot,
        **records | {f"earlier_{name}": record for name, record in records.items()},
        **dict.fromkeys(("employer", "fill_use", "trial_use", "trial_fill_use"), none),
    )
    return Posts(Pools.of(sizes, values, np.where(per_pool(np.add, 1 * hired, sizes) == 1, 0, -1)), bidding), chance


def chances(model, posts):
    return model.chances(posts, per_bid(1 / posts.pools.sizes, posts.pools.sizes))


def keen_employers_and_good_bids(keenness, best):
    return keenness + 0.7 * best - 0.5


@pytest.fixture(scope="module")
def model():
    return from_json(FillModel, to_json(fit_fill([draw(0, keen_employers_and_good_bids)[0]])))


def test_it_finds_the_true_chances_and_a_closed_pools_bids_share_them(model):
    posts, truth = draw(1, keen_employers_and_good_bids)
    fill, hire = chances(model, posts)
    assert np.mean((fill - truth) ** 2) < 0.06 * truth.var()
    np.testing.assert_allclose(per_pool(np.add, hire, posts.pools.sizes), fill)


def test_chances_are_calibrated_while_bids_are_still_arriving(model):
    posts, _ = draw(2, keen_employers_and_good_bids, count=30_000)
    earlier, kept = posts.earlier()
    fill, hire = chances(model, earlier)
    for first, last in ((0, 1), (1, 4), (4, 14)):
        own = (earlier.bidding.days_open >= first) & (earlier.bidding.days_open < last)
        bids = per_bid(own, earlier.pools.sizes)
        assert fill[own].sum() == pytest.approx((posts.hires[kept][own] > 0).sum(), rel=0.06)
        assert hire[bids].sum() == pytest.approx(earlier.bidding.hired[bids].sum(), rel=0.12)


@pytest.mark.parametrize("seed", range(3))
def test_where_a_coin_decides_it_is_flat(seed):
    posts, _ = draw(seed, lambda *_: 0.4)
    model = fit_fill([posts])
    for seen in (posts, posts.earlier()[0]):
        fill = chances(model, seen)[0]
        assert np.ptp(fill) == 0
        assert fill[0] == pytest.approx(expit(0.4), abs=0.02)


def test_where_posts_hire_several_the_bids_chances_add_up_to_their_hires():
    posts, _ = draw(0, lambda *_: 0.4, hires=3)
    hire = chances(fit_fill([posts]), posts)[1]
    assert hire.sum() == pytest.approx(posts.hires.sum(), rel=0.01)
    assert hire.max() <= 1


@pytest.mark.parametrize("log_odds", [-50, 50])
def test_a_few_posts_that_all_end_alike_give_a_constant(log_odds):
    posts, _ = draw(0, lambda *_: log_odds, count=40)
    np.testing.assert_allclose(chances(fit_fill([posts]), posts)[0], log_odds > 0, atol=0.02)
    assert fit_fill([posts.take(np.zeros(40, bool))]) is None


def test_each_of_several_hires_is_a_choice_from_the_pool_without_the_others():
    posts, _ = draw(0, lambda *_: 50, hires=2, count=40)
    posts = posts.take(np.flatnonzero(posts.pools.sizes == 4)[:1])
    choices = posts.choices(by_employer=False)
    np.testing.assert_array_equal(choices.values, posts.pools.values[[0, 2, 3, 1, 2, 3]])
    assert choices.winner.tolist() == [0, 0]
    assert choices.cluster[0] == choices.cluster[1] != 0
    employed = replace(posts, bidding=replace(posts.bidding, employer=np.array([7])))
    assert employed.choices(by_employer=True).cluster.tolist() == [7, 7]
