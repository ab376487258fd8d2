from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from gigsignal.reputation.hmm import newton
from gigsignal.reputation.hmm.emissions import FAMILIES
from gigsignal.reputation.hmm.likelihood import track
from gigsignal.reputation.hmm.search import Budget, search
from gigsignal.reputation.hmm.sequences import Sequences
from gigsignal.reputation.hmm.starts import random_starts


def best(contracts, families=FAMILIES, **budget):
    return min(
        (fit for f in families for fit in search(contracts, f, Budget(**budget), seed=0)), key=lambda fit: fit.bic
    )


def test_bic_finds_the_true_family_and_states_and_the_fit_recovers_the_parameters(family, known_hmm, contracts_of):
    truth = known_hmm(family)
    fit = best(contracts_of(truth, [5] * 6000))
    assert (fit.hmm.family, fit.hmm.states, fit.converged) == (family, 3, True)
    found, true = fit.hmm.parts, truth.parts
    assert found.location == pytest.approx(true.location, abs=0.03)
    assert found.top == pytest.approx(true.top, abs=0.12)
    assert special.expit(found.bottom) == pytest.approx(special.expit(true.bottom), abs=0.015)
    assert fit.hmm.floor + np.exp(found.spread) == pytest.approx(truth.floor + np.exp(true.spread), rel=0.05)
    assert np.diff(found.moves, axis=1) == pytest.approx(np.diff(true.moves, axis=1), abs=0.15)


def test_dropping_starts_early_finds_the_best_of_them(known_hmm, contracts_of):
    contracts = contracts_of(known_hmm("gamma", 4), [6] * 1000, weighted=True)
    exhaustive = min(newton.fit(start, contracts).bic for start in random_starts(contracts, "gamma", 4, 9, seed=0))
    assert best(contracts, ["gamma"], states=(4,), starts=9).bic < exhaustive + 2


def test_the_default_budget_stops_adding_states_and_the_papers_does_not(known_hmm, contracts_of):
    contracts = contracts_of(known_hmm("beta"), [5] * 400)
    assert [fit.hmm.states for fit in search(contracts, "beta", Budget(), seed=0)] == [2, 3, 4]
    fits = search(contracts, "beta", Budget(every_size=True), seed=0)
    assert [(fit.hmm.states, fit.converged) for fit in fits] == [(states, True) for states in range(2, 7)]
    assert all((np.diff(fit.hmm.means[1:]) >= 0).all() for fit in fits)


def test_the_same_seed_gives_the_same_fit(known_hmm, contracts_of):
    contracts = contracts_of(known_hmm("beta"), [5] * 1200)
    first, again, other = (search(contracts, "beta", Budget((3,), starts=7), seed)[0].to_dict() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("choices", "lengths"),
    [
        pytest.param([1], [4] * 200, id="all at the top"),
        pytest.param([0], [4] * 200, id="all at the bottom"),
        pytest.param([0.8], [4] * 200, id="all equal"),
        pytest.param([0, 1, 1], [4] * 200, id="thumbs"),
        pytest.param([0.2, 0.6, 0.8, 1, 1], [1] * 800, id="one contract each"),
        pytest.param([1e-5, 1 - 1e-5, 1 - 1e-12], [4] * 200, id="beside the ends"),
    ],
)
def test_degenerate_ratings_converge_to_their_mean(family, choices, lengths):
    rng = np.random.default_rng(0)
    contracts = Sequences(rng.choice(choices, 800), np.array(lengths), np.ones(800), *rng.normal(size=(2, 800, 1)))
    fit = best(contracts, [family])
    assert fit.converged
    assert np.isfinite([fit.bic, *fit.hmm.variances]).all()
    assert np.mean(track(fit.hmm, contracts).predicted @ fit.hmm.means) == pytest.approx(
        contracts.ratings.mean(), abs=0.05
    )


@pytest.mark.parametrize(("count", "weight"), [(0, 1), (1, 1), (30, 0)])
def test_next_to_no_evidence_gives_the_smallest_model(count, weight):
    columns = np.zeros((2, count, 1))
    fit = best(Sequences(np.full(count, 0.8), np.array([count]), np.full(count, weight), *columns))
    assert fit.hmm.states == 2
    assert np.isfinite([fit.bic, *fit.hmm.means]).all()


def test_one_contractor_with_100_000_contracts_is_fitted(known_hmm, contracts_of):
    truth = known_hmm("gaussian")
    contracts = replace(contracts_of(truth, [2000] * 50), lengths=np.array([100_000]))
    fit = best(contracts, ["gaussian"], states=(3,))
    assert fit.converged
    assert fit.hmm.means[1:] == pytest.approx(truth.means[1:], abs=0.01)


def test_no_state_shrinks_onto_a_single_star(family):
    rng = np.random.default_rng(0)
    stars = rng.choice([0.2, 0.4, 0.6, 0.8], 2000, p=[0.05, 0.15, 0.4, 0.4])
    contracts = Sequences(stars, np.full(400, 5), np.ones(2000), *np.empty((2, 2000, 0)))
    fit = best(contracts, [family], states=(5,))
    # Were the density times a step's width a probability, it could not beat the stars' own frequencies by much.
    frequencies = np.unique(stars, return_counts=True)[1] / 2000
    assert fit.log_likelihood / 2000 + np.log(0.2) < frequencies @ np.log(frequencies) + 0.2
