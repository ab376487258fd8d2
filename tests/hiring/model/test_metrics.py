from itertools import permutations

import numpy as np
import pytest

from choices import by_pool
from gigsignal.hiring.model.metrics import log_likelihood, pool_metrics
from gigsignal.hiring.model.pools import Pools


def test_top_n_is_the_mean_over_every_way_to_break_ties():
    random = np.random.default_rng(0)
    sizes = random.integers(1, 6, 80)
    scores = random.choice([0, 1, 2, np.nan], sizes.sum())
    pools = Pools.of(sizes, scores[:, None], random.integers(sizes))
    metrics = pool_metrics(scores, pools)
    for position, pool in enumerate(by_pool(np.nan_to_num(scores, nan=-1), sizes)):
        orders = [sorted(order, key=(-pool).__getitem__) for order in permutations(range(len(pool)))]
        for n in (1, 2, 3):
            expected = np.mean([pools.winner[position] in order[:n] for order in orders])
            assert metrics[f"top_{n}"][position] == pytest.approx(expected)


def test_a_pool_without_a_winner_has_no_figures_and_an_impossible_winner_a_finite_one():
    pools, chances = Pools.of([2, 2, 2], np.zeros((6, 1)), [-1, 1, 0]), np.array([0.5, 0.5, 0.8, 0.2, 0, 1])
    np.testing.assert_allclose(log_likelihood(chances, pools), [np.nan, np.log(0.2), -708.4], rtol=1e-4)
    np.testing.assert_equal(pool_metrics(chances, pools)["top_1"], [np.nan, 0, 0])
