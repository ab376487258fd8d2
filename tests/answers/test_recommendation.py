"""Price advice on made-up markets whose employers are unlike the simulator's."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from choices import by_pool, source
from gigsignal.answers.advice import advise
from gigsignal.answers.pool import Pool
from gigsignal.hiring.model.fit import fit_hiring
from gigsignal.hiring.model.model import HiringModel
from gigsignal.hiring.model.pools import Pools
from gigsignal.settings.recipe import NetworkRecipe, Recipe

ATTRIBUTES = ["quality", "price"]
PRICES = [70, 85, 120, 140]
BIDS = pd.DataFrame({"quality": [0, 1, 0.5, -1, 0, 0.3], "price": [100.0, 130, 90, 80, 110, 105]}, list("abcdef"))
POST = {"post_id": "1", "category": None, "skills": None, "size": 6, "price_type": "fixed"}


@cache
def trained(sensitivity, pools=1500):
    """Better bidders ask for more, and posts have no budget."""
    random = np.random.default_rng(0)
    sizes = random.integers(2, 9, pools)
    quality = random.normal(size=sizes.sum())
    price = 100 * np.exp(0.3 * (0.6 * quality + 0.8 * random.normal(size=len(quality))))
    noisy = quality - sensitivity * np.log(price) + random.gumbel(size=len(quality))
    made = Pools.of(sizes, np.column_stack([quality, price]), [pool.argmax() for pool in by_pool(noisy, sizes)])
    train, validation = (source(made.take((np.arange(pools) % 5 == 0) == held_out)) for held_out in (False, True))
    model = fit_hiring(train, validation, ATTRIBUTES, Recipe(network=NetworkRecipe(members=1, epochs=2)))
    return HiringModel.from_dict(json.loads(json.dumps(model.to_dict(), allow_nan=False)))


def true_changes(sensitivity):
    def revenue(price):
        return price * softmax(BIDS.quality - sensitivity * np.log([price, *BIDS.price[1:]]))[0]

    return np.array([revenue(price) / revenue(100) - 1 for price in PRICES])


@pytest.fixture
def ask(monkeypatch):
    def ask(model, prices=PRICES, bids=BIDS):
        pool = Pool(pd.Series(POST | {"budget": np.nan, "budget_min": np.nan}), bids, model)
        monkeypatch.setattr(Pool, "read", lambda *_: pool)
        return advise(None, "1", "a", prices)

    return ask


@pytest.mark.parametrize(("sensitivity", "direction"), [(0, 1), (5, -1)])
def test_it_follows_employers_who_ignore_price_and_those_who_are_very_sensitive(ask, sensitivity, direction):
    advice = ask(trained(sensitivity))
    rows = advice.prices
    assert np.sign(advice.recommended_price - 100) == direction
    assert pd.Series(true_changes(sensitivity)).between(rows.revenue_change_low, rows.revenue_change_high).all()
    assert f"Recommended: {advice.recommended_price:.0f}. " in advice.render()
    assert ("no optimum" in advice.recommendation) == (direction == 1)


def test_it_recommends_nothing_where_every_price_earns_about_the_same(ask):
    assert np.abs(true_changes(1.15)).max() < 0.02
    advice = ask(trained(1.15))
    assert advice.recommended_price is None
    assert "evidence does not show" in advice.render()


def test_fewer_pools_give_a_wider_interval(ask):
    few, many = ask(trained(0, pools=40)), ask(trained(0))
    widths = [advice.prices.eval("log1p(revenue_change_high) - log1p(revenue_change_low)") for advice in (few, many)]
    assert (widths[0] > 2 * widths[1]).all()


def test_a_model_in_format_1_gives_chances_and_says_why_it_recommends_nothing(ask):
    stored = trained(0).to_dict() | {"format": 1}
    del stored["price_response"]
    advice = ask(HiringModel.from_dict(stored))
    assert advice.prices.probability.between(0, 1).all()
    assert advice.prices.revenue_change_low.isna().all()
    assert advice.recommended_price is None
    assert "from an earlier version" in advice.render()


@pytest.mark.parametrize(
    ("prices", "reason"), [([100, *[np.nan] * 5], "No rival's price"), ([5, *BIDS.price[1:]], "Training saw no price")]
)
def test_it_recommends_nothing_without_a_sound_comparison(ask, prices, reason):
    advice = ask(trained(0), bids=BIDS.assign(price=prices))
    assert advice.recommended_price is None
    assert reason in advice.recommendation


def test_a_bid_without_a_price_is_compared_with_its_rivals_median(ask):
    advice = ask(trained(5), bids=BIDS.assign(price=[np.nan, 130, 90, np.nan, 110, 0]))
    assert (advice.reference_price, advice.prices.is_current.any()) == (110, False)
    assert advice.recommended_price < 110
    assert "the usual price in this pool, 110" in advice.recommendation
