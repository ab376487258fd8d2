import numpy as np
import pytest
from scipy import special

from gigsignal.reputation.hmm.vector_math import exp, log, log_gamma


def test_exp_and_log_are_right_to_thirteen_digits():
    powers = np.r_[np.linspace(-300, 300, 5001), np.linspace(-1, 1, 2000)]
    assert [exp(x) for x in powers] == pytest.approx(np.exp(powers), rel=1e-13, abs=0)
    assert [log(x) for x in np.exp(powers)] == pytest.approx(np.log(np.exp(powers)), rel=1e-13, abs=0)


def test_exp_neither_overflows_nor_reaches_zero():
    assert 0 < exp(-np.inf) < exp(np.inf) < np.inf


def test_log_gamma_and_its_derivative_equal_scipys():
    shapes = np.geomspace(1e-100, 1e8, 5000)
    values, slopes = np.transpose([log_gamma(a) for a in shapes])
    assert values == pytest.approx(special.gammaln(shapes), rel=1e-12, abs=1e-10)
    assert slopes == pytest.approx(special.digamma(shapes), rel=1e-12, abs=1e-10)
