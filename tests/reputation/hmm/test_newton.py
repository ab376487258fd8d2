import numpy as np
import pytest
from scipy import optimize

from gigsignal.reputation.hmm import newton
from gigsignal.reputation.hmm.blocks import pack
from gigsignal.reputation.hmm.curvature import summarise
from gigsignal.reputation.hmm.likelihood import value_and_gradient
from gigsignal.reputation.hmm.search import Budget, search
from gigsignal.reputation.hmm.starts import random_starts


def loss(parameters, hmm, blocks):
    value, gradient = value_and_gradient(hmm.at(parameters), blocks)
    pull = hmm.prior_precision * parameters
    return pull @ parameters / 2 - value, pull - gradient


def test_a_few_passes_over_buckets_take_several_models_to_the_optimum_of_one_process(known_hmm, contracts_of):
    families = ["beta", "gamma", "gaussian"]
    markets = [contracts_of(known_hmm(family), [8] * 2000, weighted=True) for family in families]
    starts = [
        search(contracts.select(np.arange(250)), family, Budget(states=(3,)), seed=0)[0].hmm
        for contracts, family in zip(markets, families, strict=True)
    ]
    passes = []

    def run_pass(trials):
        passes.append(trials)
        buckets = [np.arange(first, 2000, 3) for first in range(3)]
        return [sum(summarise(hmm, markets[index].select(bucket)) for bucket in buckets) for index, hmm in trials]

    fits = newton.finish(starts, run_pass)
    assert len(passes) <= 8
    for fit, start, contracts in zip(fits, starts, markets, strict=True):
        assert fit.converged
        assert fit.hmm.parameters == pytest.approx(newton.fit(start, contracts).hmm.parameters, abs=1e-6)
        inputs = start, pack(contracts, start.family)
        peer = optimize.minimize(loss, start.parameters.ravel(), inputs, jac=True, method="BFGS", tol=1e-3)
        assert loss(fit.hmm.parameters.ravel(), *inputs)[0] == pytest.approx(peer.fun, abs=0.05)


def test_a_fit_that_ran_out_of_passes_says_so(known_hmm, contracts_of):
    contracts = contracts_of(known_hmm("beta"), [5] * 400)
    (start,) = random_starts(contracts, "beta", 3, 1, seed=0)
    cut_short, finished = newton.fit(start, contracts, max_passes=2), newton.fit(start, contracts)
    assert (cut_short.converged, finished.converged) == (False, True)
    assert cut_short.log_likelihood < finished.log_likelihood
    assert cut_short.log_likelihood == pytest.approx(value_and_gradient(cut_short.hmm, pack(contracts, "beta"))[0])


def test_two_identical_states_are_a_saddle_that_the_fit_leaves(known_hmm, contracts_of):
    truth = known_hmm("gaussian")
    contracts = contracts_of(truth, [6] * 500)
    twins = truth.at(np.zeros(truth.parameters.size))
    fit = newton.fit(twins, contracts)
    assert fit.converged
    assert fit.hmm.means == pytest.approx(truth.means, abs=0.03)
