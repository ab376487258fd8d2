import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import gigsignal
from answers.against_truth import compare
from gigsignal.answers.advice import advise
from gigsignal.answers.pool import Pool
from gigsignal.answers.unmade_bid import unmade_bid
from gigsignal.errors import GigsignalError
from gigsignal.hiring.model.pools import Pools
from outputs import read_market


@pytest.fixture(scope="module")
def bid(published, posts):
    post_id = posts.query("split == 'train' and price_type == 'fixed'").index[-1]
    return published.table("bid_scores", post_id=[post_id]).query("rank == 2").iloc[0]


def with_model(published, **changes):
    changed, stored = copy.copy(published), published.parameters(published.run.hiring_model_id)
    changed.parameters = lambda _: stored | {"model": stored["model"] | changes}
    return changed


def test_at_the_current_price_it_gives_the_published_probability(published, bid):
    advice = advise(published, bid.post_id, bid.contractor_id)
    (current,) = advice.prices.query("is_current").itertuples()
    assert (current.probability, current.rank) == (pytest.approx(bid.probability, abs=1e-5), 2)
    assert current.hire_probability == pytest.approx(bid.hire_probability, abs=1e-5)
    assert current.expected_revenue == pytest.approx(current.price * current.probability)
    assert current.revenue_change_low == current.revenue_change_high == 0
    assert "an association, not an experiment" in advice.render()


def test_without_a_price_response_a_price_beyond_every_rivals_rescales_the_whole_pool(published, bid):
    published = with_model(published, price_response=None)
    pool = Pool.read(published, bid.post_id)
    price, post, changed = 0.9 * pool.attributes.price.min(), pool.post, pool.attributes.copy()
    changed.loc[bid.contractor_id, ["price", "price_budget"]] = price, price / post.budget_min - 1
    scored = pool.model.probabilities(Pools.of([len(changed)], changed, -1, post.category.lower(), post.budget))
    expected = scored[pool.model.chosen][changed.index.get_loc(bid.contractor_id)]
    assert advise(published, bid.post_id, bid.contractor_id, [price]).prices.probability[0] == pytest.approx(
        expected, 1e-4
    )


def test_it_is_closer_to_the_simulators_truth_than_equal_chances_and_earns_more_than_the_bids_did(published, simulated):
    figures = compare(simulated, published, pools=30)
    assert figures["error"] < figures["error_of_equal_chances"]
    assert figures["revenue_advised"] > figures["revenue_as_bid"]
    assert figures["intervals_cover"] > 0.7


def test_prices_that_training_never_saw_are_left_out_and_named(published, bid):
    usual = Pool.read(published, bid.post_id).attributes.price.median()
    advice = advise(published, bid.post_id, bid.contractor_id, [1e9, usual, 0.001])
    assert advice.prices.price.tolist() == [usual]
    assert "leaves out 0.001, 1,000,000,000" in advice.notes[0]
    with pytest.raises(GigsignalError, match="training saw prices from"):
        advise(published, bid.post_id, bid.contractor_id, [1e9])


@pytest.mark.parametrize("prices", [[], [0], [-5, 100], [np.nan], [np.inf]])
def test_prices_must_be_positive_numbers(published, bid, prices):
    with pytest.raises(GigsignalError, match="positive numbers"):
        advise(published, bid.post_id, bid.contractor_id, prices)


def test_a_bid_not_yet_made_has_the_attributes_that_it_would_have_had(published, posts):
    """A closed pool's last bid is taken out, and asked about as if it had not been made."""
    closed = posts.query("not is_open").index[-5:]
    features = published.table("bid_features", post_id=list(closed)).sort_values("bid_at")
    for post_id, contractor_id in features.groupby("post_id").contractor_id.last().items():
        pool = Pool.read(published, post_id)
        rivals = pool.attributes.drop(contractor_id)
        attributes, _ = unmade_bid(published, replace(pool, attributes=rivals), contractor_id)
        assumed = {"price": np.nan, "price_budget": np.nan, "period_days": rivals.period_days.median(), "invited": 0}
        assert attributes.to_dict() == pytest.approx(
            pool.attributes.loc[contractor_id].to_dict() | assumed, nan_ok=True
        )


def test_a_bid_not_yet_made_on_an_open_post_gets_the_scorers_chance_and_says_what_was_assumed(published, simulated):
    market, post_id = read_market(simulated), published.table("pools").query("is_open and size > 2").post_id.max()
    post, bids = (market[name].query(f"post_id == {post_id}") for name in ("posts", "bids"))
    others = market["contracts"].contractor_id
    contractor_id = others[~others.isin(bids.contractor_id)].mode()[0]
    advice = advise(published, post_id, contractor_id, [bids.price.median()])

    scorer = gigsignal.load_scorer(gigsignal.load_settings(output=published.place.folder))
    new = {"contractor_id": contractor_id, "bid_at": scorer.as_of, "invited": 0, "hired": 0, "post_id": int(post_id)}
    new |= bids[["price", "period_days"]].median().to_dict()
    scores = scorer.score(post.iloc[0], pd.concat([bids, pd.DataFrame([new])]))
    assert advice.prices.probability.item() == pytest.approx(scores.probability.iloc[-1], abs=1e-5)
    assert not advice.prices.is_current.any()
    assert "has not been made. Assumed: it comes at" in advice.render()


def test_a_contractor_who_has_only_a_profile_is_advised(published, simulated, bid):
    market = read_market(simulated)
    newcomers = set(market["contractors"].contractor_id) - set(market["bids"].contractor_id)
    chances = advise(published, bid.post_id, min(newcomers)).prices.probability
    assert chances.between(0, 1, inclusive="neither").all()


def test_it_says_why_it_cannot_advise(published, bid):
    with pytest.raises(GigsignalError, match="'nobody' has no bid on any post"):
        advise(published, bid.post_id, "nobody")
    alone = published.table("bid_scores").query("pool_size == 1").iloc[0]
    with pytest.raises(GigsignalError, match="no rival"):
        advise(published, alone.post_id, alone.contractor_id)
    with pytest.raises(GigsignalError, match="has seen no fixed price"):
        advise(with_model(published, price_range={}), bid.post_id, bid.contractor_id)
