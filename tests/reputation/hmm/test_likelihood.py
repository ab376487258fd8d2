from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import special, stats

from gigsignal.reputation.hmm.blocks import pack
from gigsignal.reputation.hmm.likelihood import track, value_and_gradient
from gigsignal.reputation.hmm.sequences import Sequences

SHAPES = [(2, 1, 1), (3, 0, 0), (4, 2, 0), (3, 0, 2), (6, 1, 1)]


def density(hmm, state, rating, x):
    """The documented emission, from scipy's distributions."""
    parts, x = hmm.parts, np.r_[1, x]
    top, bottom = special.expit(parts.top[state] @ x), special.expit(parts.bottom[state, 0])
    if rating in (0, 1):
        return top if rating else (1 - top) * bottom
    m, s, y = parts.location[state] @ x, hmm.floor + np.exp(parts.spread[state, 0]), rating
    between = {
        "gaussian": lambda: stats.norm.pdf(special.logit(y), m, s) / (y * (1 - y)),
        "gamma": lambda: stats.gamma.pdf(-np.log(y), s**-2, scale=s**2 * np.exp(-m)) / y,
        "beta": lambda: stats.beta.pdf(y, special.expit(m) / s**2, special.expit(-m) / s**2),
        "lognormal": lambda: stats.lognorm.pdf(-np.log(y), s, scale=np.exp(-m)) / y,
    }
    return (1 - top) * (1 - bottom) * between[hmm.family]()


def enumerate_paths(hmm, contracts, rows):
    """For each state: the joint probability of these ratings and of that state coming next."""
    steps = []
    for row in rows:
        weight, moves = contracts.weights[row], special.softmax(hmm.parts.moves @ np.r_[1, contracts.z[row]], axis=1)
        emitted = (
            np.array([density(hmm, k, contracts.ratings[row], contracts.x[row]) for k in range(hmm.states)]) ** weight
        )
        steps.append(emitted[:, None] * ((1 - weight) * np.eye(hmm.states) + weight * np.pad(moves, ((0, 0), (1, 0)))))
    joint = np.zeros(hmm.states)
    for later in product(range(hmm.states), repeat=len(rows)):
        path = (0, *later)
        joint[path[-1]] += np.prod([step[path[t], path[t + 1]] for t, step in enumerate(steps)])
    return joint


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("weighted", [False, True])
def test_likelihood_and_states_equal_an_enumeration_of_all_paths(family, shape, weighted, known_hmm, contracts_of):
    hmm = known_hmm(family, *shape)
    contracts = contracts_of(hmm, [2, 4, 0, 1, 3, 4], weighted=weighted)
    contracts.ratings[[1, 3]] = 0, 1
    predicted, following = track(hmm, contracts)
    expected = 0
    for first, length in zip(contracts.firsts, contracts.lengths, strict=True):
        joint = np.eye(hmm.states)[0]
        for row in range(first, first + length):
            assert predicted[row] == pytest.approx(joint / joint.sum(), abs=1e-9)
            joint = enumerate_paths(hmm, contracts, range(first, row + 1))
            assert following[row] == pytest.approx(joint / joint.sum(), abs=1e-9)
        expected += np.log(joint.sum())
    assert value_and_gradient(hmm, pack(contracts, family))[0] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("shape", SHAPES)
def test_gradient_equals_finite_differences(family, shape, known_hmm, contracts_of):
    hmm = known_hmm(family, *shape)
    blocks = pack(contracts_of(hmm, np.arange(30), weighted=True), family)
    here, nudges = hmm.parameters.ravel(), 1e-5 * np.eye(hmm.parameters.size)
    up, down = (np.array([value_and_gradient(hmm.at(p), blocks)[0] for p in here + s * nudges]) for s in (1, -1))
    assert value_and_gradient(hmm, blocks)[1] == pytest.approx((up - down) / 2e-5, abs=1e-5)


def test_a_state_never_depends_on_later_contracts_or_on_other_contractors(known_hmm, contracts_of):
    hmm = known_hmm("beta")
    contracts = contracts_of(hmm, np.random.default_rng(0).integers(3, 9, 3000), weighted=True)
    early = track(hmm, contracts.select(np.array([2500, 7]), longest=3)).following
    rows = (contracts.firsts[[2500, 7], None] + np.arange(3)).ravel()
    assert early == pytest.approx(track(hmm, contracts).following[rows], abs=1e-12)


def test_a_contract_of_no_weight_changes_nothing(known_hmm, contracts_of):
    hmm = known_hmm("gamma")
    contracts = replace(contracts_of(hmm, [3]), weights=np.array([1, 0, 1]))
    predicted, following = track(hmm, contracts)
    assert following[1] == pytest.approx(predicted[1])


@pytest.mark.parametrize("scale", [30, 1e4])
def test_wild_parameters_give_finite_answers(family, scale, known_hmm, contracts_of):
    hmm = known_hmm(family, 4)
    contracts = contracts_of(hmm, [40] * 5, weighted=True)
    contracts.ratings[:2] = 2e-6, 1 - 2e-6
    wild = hmm.at(np.random.default_rng(0).normal(0, scale, hmm.parameters.size))
    assert np.isfinite(np.hstack(value_and_gradient(wild, pack(contracts, family)))).all()
    assert track(wild, contracts).following.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ratings": np.array([0.5, 1.2])}, "must lie in"),
        ({"weights": np.array([1, np.nan])}, "must lie in"),
        ({"lengths": np.array([3])}, "add up to 3"),
        ({"z": np.array([[0], [np.inf]])}, "finite"),
        ({"x": np.zeros(2)}, "matrices"),
    ],
)
def test_unusable_contracts_are_refused(change, message):
    usable = Sequences(np.ones(2), np.array([2]), np.ones(2), np.zeros((2, 1)), np.zeros((2, 0)))
    with pytest.raises(ValueError, match=message):
        replace(usable, **change)
