import numpy as np
import pytest

from gigsignal.reputation.hmm.blocks import pack
from gigsignal.reputation.hmm.curvature import Summary, summarise
from gigsignal.reputation.hmm.likelihood import value_and_gradient


@pytest.mark.parametrize("shape", [(2, 1, 1), (3, 0, 0), (4, 2, 1), (6, 0, 2)])
def test_hessian_equals_finite_differences_of_the_gradient(family, shape, known_hmm, contracts_of):
    hmm = known_hmm(family, *shape)
    contracts = contracts_of(hmm, [1, 300, 2, 0, 128, 5, 1], weighted=True)
    blocks, here, nudges = pack(contracts, family), hmm.parameters.ravel(), 1e-5 * np.eye(hmm.parameters.size)
    up, down = (np.array([value_and_gradient(hmm.at(p), blocks)[1] for p in here + s * nudges]) for s in (1, -1))
    summary = Summary.unflatten(summarise(hmm, contracts), len(here))
    np.testing.assert_allclose(summary.hessian, (up - down) / 2e-5, rtol=1e-4, atol=1e-3)
    assert np.r_[summary.log_likelihood, summary.gradient] == pytest.approx(np.hstack(value_and_gradient(hmm, blocks)))
    assert summary.evidence == pytest.approx(contracts.weights.sum())


def test_buckets_add_up_to_the_whole_even_if_one_is_empty(family, known_hmm, contracts_of):
    hmm, rng = known_hmm(family, 4), np.random.default_rng(0)
    contracts = contracts_of(hmm, rng.geometric(0.2, 2500), weighted=True)
    bucket = rng.integers(0, 4, 2500)
    parts = [summarise(hmm, contracts.select(np.flatnonzero(bucket == index))) for index in range(5)]
    assert not parts[4].any()
    np.testing.assert_allclose(np.sum(parts, axis=0), summarise(hmm, contracts), rtol=1e-7, atol=1e-6)
