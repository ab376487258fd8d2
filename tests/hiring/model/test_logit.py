from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from choices import by_pool, draw, linear, names, source
from gigsignal.hiring.model import pieces
from gigsignal.hiring.model.clusters import ClusterScores
from gigsignal.hiring.model.coefficients import coefficient_rows
from gigsignal.hiring.model.fit_logit import fit_logit
from gigsignal.hiring.model.metrics import log_likelihood
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import softmax_within_pools, starts_of
from gigsignal.hiring.model.survey import Survey
from gigsignal.settings.recipe import Recipe

RAW = Recipe(scaling="none")


def fit(*parts, recipe=RAW, attributes=None):
    train = source(*parts)
    survey = Survey.of(train(0), attributes or names(parts[0]))
    fitted = fit_logit(train, survey, recipe)
    return fitted.logit, pd.DataFrame(coefficient_rows(fitted, survey, recipe.money_attribute)).set_index("attribute")


def likelihood(logit, pools):
    return log_likelihood(softmax_within_pools(logit.utilities(pools), pools.sizes), pools)


def with_columns(pools, *columns):
    return Pools.of(pools.sizes, np.column_stack([pools.values, *columns]), pools.winner)


def hired(pools):
    return np.isin(np.arange(len(pools.values)), pools.winner_rows)


def test_swissmetro_gives_biogemes_published_figures(real_data):
    bids = pd.read_csv(real_data / "swissmetro" / "bids.csv")
    attributes, posts = ["asc_train", "asc_car", "time", "cost"], bids.groupby("post_id")
    pools = Pools.of(posts.size(), bids[attributes], posts.cumcount()[bids.hired == 1])
    logit, rows = fit(pools, attributes=attributes)
    assert round(likelihood(logit, pools).sum(), 3) == -5331.252
    assert rows.estimate.round(5).tolist() == [-0.70119, -0.15463, -1.27786, -1.08379]
    assert [f"{error:.3g}" for error in rows.robust_std_error] == ["0.0826", "0.0582", "0.104", "0.0682"]


@pytest.mark.parametrize("scaling", ["none", "pool"])
def test_estimates_and_errors_agree_with_a_plain_likelihood_and_its_finite_differences(scaling):
    pools = draw(120, 2, linear)
    blocks = by_pool((pools.values if scaling == "none" else pools.scaled).astype(float), pools.sizes)

    def each_pool(weights):
        return np.array(
            [(x @ weights)[won] - logsumexp(x @ weights) for x, won in zip(blocks, pools.winner, strict=True)]
        )

    def slopes(function, at):
        return np.array([(function(at + step) - function(at - step)) / 2e-4 for step in 1e-4 * np.eye(2)])

    best = minimize(lambda weights: -each_pool(weights).sum(), np.zeros(2)).x
    covariance = np.linalg.inv(-slopes(lambda at: slopes(each_pool, at).sum(axis=1), best))
    scores = slopes(each_pool, best)
    _, rows = fit(pools, recipe=Recipe(scaling=scaling))
    np.testing.assert_allclose(rows.estimate, best, rtol=1e-4)
    np.testing.assert_allclose(rows.std_error, np.diag(covariance) ** 0.5, rtol=1e-4)
    np.testing.assert_allclose(rows.robust_std_error, np.diag(covariance @ scores @ scores.T @ covariance) ** 0.5, 1e-4)
    assert rows.note.isna().all()
    assert rows.willingness_to_pay.isna().all()


def test_the_marginal_effect_is_the_mean_slope_of_a_bids_own_probability():
    pools = draw(200, 2, linear)
    logit, rows = fit(pools)
    weights = [np.exp(pool) for pool in by_pool(logit.utilities(pools), pools.sizes)]
    nudge = np.exp(1e-6 * rows.estimate["x1"])
    slopes = np.concatenate([(w * nudge / (w.sum() - w + w * nudge) - w / w.sum()) / 1e-6 for w in weights])
    assert rows.marginal_effect["x1"] == pytest.approx(slopes.mean(), rel=1e-4)


def test_willingness_to_pay_is_in_fixed_prices_and_hourly_rates_get_their_own_weight():
    fixed, hourly = draw(4000, 2, linear), draw(4000, 2, lambda x: x[:, 0] - 2 * x[:, 1], seed=1, hourly=True)
    _, rows = fit(fixed, hourly, attributes=["quality", "price"])
    np.testing.assert_allclose(rows.estimate[["price", "price_hourly"]], [-0.5, -2], atol=0.1)
    assert rows.willingness_to_pay["quality"] == pytest.approx(2, abs=0.2)


def test_collinear_constant_and_absent_attributes_are_named_and_change_nothing():
    pools = draw(300, 2, linear)
    constant = np.repeat(np.arange(300) / 7, pools.sizes)
    _, rows = fit(with_columns(pools, pools.values @ [2, 3] + constant, constant, constant * np.nan))
    assert rows.note.tolist()[2:] == ["dropped: collinear with x0, x1", *["dropped: constant within every pool"] * 2]
    assert rows.estimate[2:].isna().all()
    np.testing.assert_allclose(rows.estimate[:2], fit(pools)[1].estimate, rtol=1e-6)


@pytest.mark.parametrize("share", [0.05, 1])
def test_an_attribute_that_only_winners_have_is_named_as_separating(share):
    pools = draw(400, 2, linear)
    _, rows = fit(with_columns(pools, hired(pools) & (np.random.default_rng(0).random(len(pools.values)) < share)))
    assert rows.note.notna().tolist() == [False, False, True]
    assert "separates" in rows.note["x2"]
    assert 1 < rows.estimate["x2"] < 10
    assert np.isnan(rows.std_error["x2"])


def test_attributes_that_separate_only_together_are_named():
    pools, random = draw(400, 2, linear), np.random.default_rng(1)
    noise = random.integers(0, 3, len(pools.values))
    _, rows = fit(with_columns(pools, noise, noise + (hired(pools) & (random.random(len(noise)) < 0.1))))
    assert rows.note.fillna("").str.contains("separates").tolist() == [False, False, True, True]


def test_one_absurd_price_is_not_mistaken_for_separation():
    pools = draw(1000, 2, linear)
    values = pools.values.astype(float)
    values[np.flatnonzero(~hired(pools))[0], 1] = 1e7
    _, rows = fit(Pools.of(pools.sizes, values, pools.winner))
    assert rows.note.isna().all()
    np.testing.assert_allclose(rows.estimate, fit(pools)[1].estimate, atol=0.01)


def test_attributes_that_go_missing_together_share_a_flag_with_its_own_weight():
    def hide(values, sizes, random):
        values[random.random(len(values)) < 0.3, 1:] = np.nan

    _, rows = fit(draw(4000, 3, lambda x: x[:, 0] - np.isnan(x[:, 1]), edit=hide))
    assert rows.index.tolist() == ["x0", "x1", "x2", "x1_missing"]
    np.testing.assert_allclose(rows.estimate, [1, 0, 0, -1], atol=0.12)


def test_each_category_gets_its_own_maximum_and_tiny_or_unseen_ones_lean_on_all():
    first, second = draw(900, 6, linear, category="a"), draw(600, 6, lambda x: x[:, 0] + x[:, 1], 1, category="b")
    logit, rows = fit(first, second, draw(3, 6, linear, 2, category="tiny"))
    np.testing.assert_allclose(rows[rows.category == "b"].estimate, fit(second)[1].estimate, atol=1e-6)
    assert rows[rows.category == "tiny"].note.str.startswith("too few pools").all()
    tiny, unseen = (draw(500, 6, linear, 3, category=name) for name in ("tiny", "unseen"))
    pooled = unseen.values @ rows[rows.category == "(all)"].estimate.to_numpy()
    np.testing.assert_allclose(
        np.exp(likelihood(logit, unseen)), softmax_within_pools(pooled, unseen.sizes)[unseen.winner_rows], 1e-5
    )
    assert likelihood(logit, tiny).mean() > likelihood(logit, unseen).mean() - 0.02


def test_streaming_gives_the_same_estimates():
    parts = draw(400, 3, linear, category="a"), draw(300, 3, linear, 1, category="b")
    np.testing.assert_allclose(
        fit(*parts, recipe=replace(RAW, memory_gb=1e-9))[0].weights, fit(*parts)[0].weights, 1e-6
    )


def test_small_differences_between_large_values_keep_their_coefficient():
    small = draw(500, 2, linear)
    large = Pools.of(small.sizes, small.values.astype(float) + np.array([1.7e9, 0]), small.winner)
    np.testing.assert_allclose(fit(large)[1].estimate, fit(small)[1].estimate, rtol=1e-4)


def sandwich_errors(pools, weights):
    """Clustered errors by a loop over pools."""
    information, scores = 0, {}
    for number, x in enumerate(by_pool(pools.values.astype(float), pools.sizes)):
        chances = softmax(x @ weights)
        centred = x - chances @ x
        information = information + centred.T @ (chances[:, None] * centred)
        unit = pools.cluster[number] or f"pool {number}"
        scores[unit] = scores.get(unit, 0) + centred[pools.winner[number]]
    return np.linalg.norm(np.array(list(scores.values())) @ np.linalg.inv(information), axis=0)


@pytest.mark.parametrize("memory_gb", [1, 1e-9])
def test_robust_errors_are_clustered_across_blocks_and_categories(memory_gb):
    random = np.random.default_rng(0)
    hashes = np.append(random.integers(-(2**63), 2**63, 60), [0] * 20)
    parts = [
        draw(600, 2, linear, seed, category=name, cluster=random.choice(hashes, 600)) for seed, name in enumerate("ab")
    ]
    _, rows = fit(*parts, recipe=replace(RAW, memory_gb=memory_gb))
    for category, pools in {"a": parts[0], "b": parts[1], "(all)": Pools.concatenate(parts)}.items():
        own = rows[rows.category == category]
        np.testing.assert_allclose(own.robust_std_error, sandwich_errors(pools, own.estimate.to_numpy()), rtol=2e-4)
    assert rows.note.isna().all()


def test_copies_of_a_pool_in_one_cluster_do_not_shrink_the_robust_error():
    pools = draw(200, 2, linear, cluster=np.arange(1, 201))
    once, four_times = fit(pools)[1], fit(*[pools] * 4)[1]
    np.testing.assert_allclose(four_times.robust_std_error, once.robust_std_error, rtol=1e-3)
    np.testing.assert_allclose(four_times.std_error, once.std_error / 2, rtol=1e-3)


@pytest.mark.parametrize("clusters", [1, 5])
def test_few_clusters_get_a_note_and_a_sole_one_no_robust_error(clusters):
    _, rows = fit(draw(200, 2, linear, cluster=1 + np.arange(200) % clusters))
    assert rows.note.str.startswith("few clusters").all()
    assert rows.robust_std_error.isna().tolist() == [clusters == 1] * 2


def test_clusters_past_the_limit_are_merged_whole_whatever_their_order():
    random = np.random.default_rng(0)
    clusters, scores = (
        np.tile(random.integers(-(2**63), 2**63, 5000), 3),
        np.tile(random.normal(size=(5000, 2)), (3, 1)),
    )

    def gathered(order):
        totals = ClusterScores(2, limit=1000)
        for rows in np.split(order, 30):
            totals.add(clusters[rows], scores[rows])
        return totals.finish()

    products, units = gathered(np.arange(15_000))
    assert units <= 1000
    np.testing.assert_allclose(np.diag(products), 3 * np.square(scores).sum(axis=0), rtol=0.15)
    np.testing.assert_allclose(gathered(random.permutation(15_000))[0], products)


@pytest.mark.parametrize("scaling", ["none", "pool"])
@pytest.mark.parametrize("missing", [0, 0.25])
def test_elasticities_equal_finite_differences_with_ties_and_missing_values(scaling, missing):
    def few_values(values, sizes, random):
        values[:] = np.where(random.random(values.shape) < missing, np.nan, random.integers(1, 6, values.shape))

    hourly = np.arange(80) % 3 == 0
    pools = draw(80, 2, lambda x: linear(np.nan_to_num(x, nan=3)), edit=few_values, hourly=hourly)
    logit, rows = fit(pools, recipe=Recipe(scaling=scaling), attributes=["quality", "price"])

    # A copy of its pool for each bid, in which that bid alone changes.
    pool_of = np.repeat(np.arange(80), pools.sizes)
    copies = pools.take(pool_of)
    own = starts_of(copies.sizes) + np.arange(len(pool_of)) - starts_of(pools.sizes)[pool_of]

    def log_chances(column, factor):
        values = copies.values.astype(float)
        values[own, column] *= factor
        changed = Pools.of(copies.sizes, values, hourly=copies.hourly)
        return np.log(softmax_within_pools(logit.utilities(changed), changed.sizes)[own])

    every = np.ones(len(pool_of), bool)
    counted = {"quality": (0, every), "price": (1, every)}
    if scaling == "none":
        counted |= {"price": (1, ~copies.hourly), "price_hourly": (1, copies.hourly)}
    for name, (column, bids) in counted.items():
        slopes = (log_chances(column, 1.0002) - log_chances(column, 0.9998)) / 0.0004
        bids = bids & ~np.isnan(pools.values[:, column]) & ((copies.spans[:, column] > 0) | (scaling == "none"))
        assert rows.elasticity[name] == pytest.approx(slopes[bids].mean(), rel=3e-3)
    assert rows.elasticity.filter(like="_missing").isna().tolist() == [True, True] * bool(missing)


def test_the_shortcuts_for_many_pools_change_no_estimate_and_no_note(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_VALUES", 5000)
    parts = []
    for seed, name in enumerate("ab"):
        pools = draw(2500, 2, lambda x, seed=seed: x[:, 0] - 2 * seed * x[:, 1], seed)
        rare, separating = np.zeros((2, len(pools.values)))
        rare[:40], separating[pools.winner_rows[:5]] = np.arange(40) % 3, 1
        values = with_columns(pools, 2 * pools.values[:, 0], rare * seed, separating).values
        parts.append(Pools.of(pools.sizes, values, pools.winner, name))
    _, quick = fit(*parts)
    monkeypatch.setattr("gigsignal.hiring.model.fit_logit._POOLS_TO_WARM_UP", 10**9)
    _, plain = fit(*parts)
    assert plain.note.notna().sum() == 7
    pd.testing.assert_frame_equal(quick, plain, rtol=1e-3)
