import numpy as np
from scipy import optimize, sparse

from gigsignal.reputation.ridge import Moments, Prior


def made_up(rows, noise, seed):
    rng = np.random.default_rng(seed)
    terms, skills = rng.normal(size=(rows, 8)), sparse.csr_array((rng.random((rows, 5)) < 0.3) * 1.0)
    return terms, skills, terms.sum(axis=1) + skills @ np.arange(5) + noise * rng.normal(size=rows)


def test_summed_moments_solve_the_joint_regression():
    terms, skills, outcome = made_up(60, 1, 0)
    moments = Moments.of(terms[:25], skills[:25], outcome[:25]) + Moments.of(terms[25:], skills[25:], outcome[25:])
    prior = Prior(np.linspace(0, 1, 8), np.full(8, 2.0), np.r_[1.5, 1.2, np.full(6, -np.inf)])
    coefficients, of_skills = moments.reduced(3).solve(prior, np.ones(8, bool))

    design, roots = np.c_[terms, skills.toarray()], np.sqrt(np.r_[prior.precision, np.full(5, 3)])
    stacked = np.r_[design, np.diag(roots)], np.r_[outcome, roots * np.r_[prior.mean, np.zeros(5)]]
    expected = optimize.lsq_linear(*stacked, (np.r_[prior.least, np.full(5, -np.inf)], np.inf), tol=1e-14).x
    assert coefficients[0] == 1.5
    np.testing.assert_allclose(np.r_[coefficients, of_skills], expected, atol=1e-6)
    assert np.isclose(moments.squared_error(coefficients, of_skills), np.sum((design @ expected - outcome) ** 2))


def test_the_likeliest_penalty_is_the_noise_over_the_skills_variance():
    rng = np.random.default_rng(1)
    skills = sparse.csr_array(np.eye(400)[rng.integers(400, size=6000)])
    moments = Moments.of(np.ones((6000, 1)), skills, skills @ rng.normal(0, 0.25, 400) + rng.normal(size=6000))
    penalty, prior = 1.0, Prior(np.zeros(1), np.ones(1), np.full(1, -np.inf))
    for _ in range(5):
        penalty = moments.likelier_penalty(penalty, moments.reduced(penalty).solve(prior, np.ones(1, bool))[1], 1)
    assert 12 < penalty < 21
