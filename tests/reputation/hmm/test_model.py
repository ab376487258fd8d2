import json

import numpy as np
import pytest
from scipy import special

from gigsignal.reputation.hmm.blocks import pack
from gigsignal.reputation.hmm.likelihood import emissions, linear_predictors, value_and_gradient
from gigsignal.reputation.hmm.model import Fit, Hmm
from gigsignal.reputation.hmm.sequences import Sequences


def test_densities_integrate_to_one_and_give_the_states_moments(family, known_hmm):
    hmm, points = known_hmm(family, 4), 4000
    between = special.expit(np.linspace(-13, 13, points))
    ratings, widths = np.r_[0, 1, between], np.r_[1, 1, between * (1 - between) * 26 / (points - 1)]
    neutral = np.zeros((len(ratings), 1))
    (block,) = pack(Sequences(ratings, np.array([len(ratings)]), np.ones(len(ratings)), neutral, neutral), family)
    masses = np.exp(emissions(hmm, block, linear_predictors(hmm, block))) * widths
    assert masses.sum(axis=1) == pytest.approx(1, abs=1e-6)
    assert hmm.means == pytest.approx(masses @ ratings, abs=1e-6)
    assert hmm.variances == pytest.approx(masses @ ratings**2 - hmm.means**2, abs=1e-6)


def test_ordering_the_states_keeps_the_entry_state_and_the_likelihood(known_hmm, contracts_of):
    hmm = known_hmm("beta", 5)
    blocks = pack(contracts_of(hmm, [6] * 20, weighted=True), "beta")
    hmm = hmm.at(hmm.parameters[[0, 3, 1, 4, 2]])
    ordered = hmm.ordered()
    assert list(hmm.means[1:]) != sorted(hmm.means[1:])
    assert ordered.means == pytest.approx([hmm.means[0], *sorted(hmm.means[1:])])
    assert value_and_gradient(ordered, blocks)[0] == pytest.approx(value_and_gradient(hmm, blocks)[0])


@pytest.mark.parametrize("shape", [(2, 0, 0), (4, 3, 0), (6, 1, 2)])
def test_a_fit_survives_json_exactly(shape, known_hmm):
    fit = Fit(known_hmm("gamma", *shape), -12.5, 40.0, converged=False)
    restored = Fit.from_dict(json.loads(json.dumps(fit.to_dict())))
    assert np.array_equal(restored.hmm.parameters, fit.hmm.parameters)
    assert (restored.hmm.states, restored.hmm.signals, restored.hmm.covariates) == shape
    assert restored.to_dict() == fit.to_dict()


def test_bic_counts_only_parameters_that_the_data_can_tell_apart():
    # Each of 3 states: one free move with 4 slopes, location and top with 1 slope each, bottom and spread.
    hmm = Hmm.blank("beta", 3, signals=4, covariates=1, floor=0.1)
    assert Fit(hmm, -100, 500, converged=True).bic == pytest.approx(3 * (5 + 2 + 2 + 2) * np.log(500) + 200)
