from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from gigsignal.answers.shapley import MISSING, contributions


def pool(bids=7, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(bids, 4)), columns=list("abcd"))


def tangled(variants):
    a, b, c, _ = np.moveaxis(np.nan_to_num(variants, nan=-1), -1, 0)
    return np.tanh(a + b * c) + a * b.max(axis=1, keepdims=True)


def test_a_linear_model_credits_each_attribute_with_its_weight_times_its_distance_from_the_mean():
    attributes, weights = pool(), np.array([1, -2, 0.5, 0])
    parts = contributions(attributes, lambda variants: variants @ weights)
    np.testing.assert_allclose(parts[list("abcd")], (attributes - attributes.mean()) * weights, atol=1e-12)


def test_credits_are_close_to_shapley_values_from_every_order():
    attributes, exact = pool(), np.zeros((7, 4))

    def gaps(columns):
        variant = attributes.assign(**attributes.median().drop(list(columns)))
        utilities = tangled(variant.to_numpy()[None])[0]
        return utilities - utilities.mean()

    for order in permutations("abcd"):
        for step, name in enumerate(order):
            exact[:, "abcd".index(name)] += (gaps(order[: step + 1]) - gaps(order[:step])) / 24
    parts = contributions(attributes, tangled)
    np.testing.assert_allclose(parts[list("abcd")], exact, atol=0.02)
    np.testing.assert_allclose(parts.d, 0, atol=1e-12)


@pytest.mark.parametrize("bids", [1, 2, 9, 10_000])
def test_credits_add_up_to_the_gap_whatever_is_missing(bids):
    attributes = pool(bids).mask(np.random.default_rng(1).random((bids, 4)) < 0.3).assign(c=np.nan)
    utilities = tangled(attributes.to_numpy()[None])[0]
    np.testing.assert_allclose(contributions(attributes, tangled).sum(axis=1), utilities - utilities.mean(), atol=1e-9)


def test_what_a_newcomer_lacks_is_credited_as_one_thing():
    attributes = pd.DataFrame({"rating": [4, 4, np.nan], "quality": [5, 5, np.nan]})
    parts = contributions(attributes, lambda variants: -3.0 * np.isnan(variants[..., 0]))
    np.testing.assert_allclose(parts[MISSING], [1, 1, -2])
    assert (parts[["rating", "quality"]] == 0).all(axis=None)
