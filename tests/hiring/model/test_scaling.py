import numpy as np
import pytest

from choices import by_pool
from gigsignal.hiring.model.pools import Pools, regroup
from gigsignal.hiring.model.scaling import centre_within_pools, scale_within_pools, softmax_within_pools

NAN = np.nan


def test_scaling_agrees_with_a_loop_over_pools():
    random = np.random.default_rng(0)
    sizes = np.append(random.integers(1, 30, 600), 10_000)
    values = random.integers(-3, 4, (sizes.sum(), 3)).astype(float)
    values[random.random(values.shape) < 0.3] = NAN
    for pool, scaled in zip(by_pool(values, sizes), by_pool(scale_within_pools(values, sizes), sizes), strict=True):
        for column, result in zip(pool.T, scaled.T, strict=True):
            known = column[~np.isnan(column)].tolist() or [0]
            np.testing.assert_allclose(result, (column - min(known)) / (max(known) - min(known) or 1), atol=1e-7)


@pytest.mark.parametrize(
    ("values", "scaled"),
    [
        ([5, 5, NAN], [0, 0, NAN]),
        ([0.3, 0.1 + 0.2], [0, 0]),
        ([1e-20, 3e-20, 2e-20], [0, 1, 0.5]),
        ([1.7e9, 1.7e9 + 60], [0, 1]),
        ([1.7e9, 1.7e9 + 1], [0, 1]),
        ([-1e308, 1e308], [0, 1]),
    ],
)
def test_only_rounding_noise_counts_as_constant(values, scaled):
    np.testing.assert_allclose(Pools.of([len(values)], np.array(values)[:, None]).scaled[:, 0], scaled)


def test_a_missing_value_takes_its_pools_mean():
    centred = centre_within_pools(np.array([[1], [NAN], [5], [NAN], [NAN]]), np.array([3, 2]))
    assert centred[:, 0].tolist() == [-2, 0, 2, 0, 0]


def test_softmax_survives_huge_utilities():
    chances = softmax_within_pools(np.array([1e6, 1e6 + np.log(3), -1e300]), np.array([2, 1]))
    np.testing.assert_allclose(chances, [0.25, 0.75, 1])


def test_regrouping_keeps_exactly_the_pools_that_show_a_choice():
    pools = Pools.of([2, 1, 3, 2], np.arange(8)[:, None], [1, 0, -1, 0], list("abcd"))
    kept = Pools.concatenate(list(regroup([pools, pools.take(np.array([], int)), pools.take(np.array([3]))], 3)))
    assert kept.category.tolist() == ["a", "d", "d"]
    assert kept.values[kept.winner_rows, 0].tolist() == [1, 6, 6]
