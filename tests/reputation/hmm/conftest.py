import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from gigsignal.reputation.hmm.emissions import DISTRIBUTIONS, FAMILIES
from gigsignal.reputation.hmm.model import Hmm
from gigsignal.reputation.hmm.sequences import Sequences
from gigsignal.reputation.hmm.simulate import draw


@pytest.fixture(autouse=True)
def one_thread():
    """As on an executor. Small matrices are slower on several."""
    with threadpool_limits(1):
        yield


@pytest.fixture(params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture
def known_hmm():
    """Builds a model with distinct, persistent states, and random slopes."""

    def build(family, states=3, signals=1, covariates=1):
        hmm = Hmm.blank(family, states, signals, covariates, floor=0.05)
        hmm.parameters[:] = np.random.default_rng(states).normal(0, 0.25, hmm.parameters.shape)
        typical = np.r_[0.65, np.linspace(0.35, 0.85, states - 1)]
        hmm.parts.moves[1:, :, 0] += 2 * np.eye(states - 1)
        hmm.parts.location[:, 0] = DISTRIBUTIONS[family].link(typical)
        hmm.parts.top[:, 0] = 4 * (typical - 0.9)
        hmm.parts.bottom[:] -= 2.5
        hmm.parts.spread[:] += np.log(0.15 if family == "beta" else 0.3)
        return hmm

    return build


@pytest.fixture
def contracts_of():
    """Draws contracts from a model. Weights are all 1 unless `weighted`, and then some are exactly 0 or 1."""

    def build(hmm, lengths, *, weighted=False):
        rng, count = np.random.default_rng(1), int(np.sum(lengths))
        weights = rng.uniform(-0.1, 1.2, count).clip(0, 1) if weighted else np.ones(count)
        z, x = rng.normal(size=(count, hmm.signals)), rng.normal(size=(count, hmm.covariates))
        return draw(hmm, Sequences(np.zeros(count), np.asarray(lengths), weights, z, x), rng)

    return build
