import numpy as np
from scipy import linalg, sparse

from gigsignal.reputation.ridge import Moments, Prior, cross_validate


def made_up(rows, noise, seed):
    rng = np.random.default_rng(seed)
    terms, skills = rng.normal(size=(rows, 8)), sparse.csr_array((rng.random((rows, 5)) < 0.3) * 1.0)
    return terms, skills, terms.sum(axis=1) + skills @ np.arange(5) + noise * rng.normal(size=rows)


def test_summed_moments_solve_the_joint_regression():
    terms, skills, outcome = made_up(60, 1, 0)
    moments = Moments.of(terms[:25], skills[:25], outcome[:25]) + Moments.of(terms[25:], skills[25:], outcome[25:])
    prior = Prior(np.linspace(0, 1, 8), np.eye(8) + 0.5)
    coefficients, of_skills = moments.reduced(3).solve(prior, strength=2)

    design, precision = np.c_[terms, skills.toarray()], linalg.block_diag(2 * prior.precision, 3 * np.eye(5))
    expected = np.linalg.solve(design.T @ design + precision, design.T @ outcome + precision[:, :8] @ prior.mean)
    np.testing.assert_allclose(np.r_[coefficients, of_skills], expected)
    assert np.isclose(moments.squared_error(coefficients, of_skills), np.sum((design @ expected - outcome) ** 2))


def test_cross_validation_shrinks_more_when_there_is_more_noise():
    def chosen(noise):
        folds = [Moments.of(*made_up(30, noise, seed)) for seed in range(3)]
        return cross_validate(folds, Prior(np.zeros(8), np.eye(8)), [0.01, 1000], [0.01, 1000])

    assert chosen(noise=0.1) == (0.01, 0.01)
    assert chosen(noise=100) == (1000, 1000)
