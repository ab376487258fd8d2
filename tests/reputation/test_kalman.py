from types import SimpleNamespace

import numpy as np
from scipy import stats

from gigsignal.reputation.kalman import Kalman
from gigsignal.reputation.scans import DAY

TRUE = Kalman(general=0.3, specific=0.2, form=0.15, noise=0.4, expertise_half_life=700, form_half_life=20)


class Ratings(SimpleNamespace):
    def __len__(self):
        return len(self.adjusted)


def covariance(days, weights):
    """Of expertise plus form at these days and weights, straight from the model's definition."""
    apart = np.abs(days[:, None] - days)
    lasting = (TRUE.general + TRUE.specific * weights @ weights.T) * 0.5 ** (apart / TRUE.expertise_half_life)
    return lasting + TRUE.form * 0.5 ** (apart / TRUE.form_half_life)


def draw(contractors, contracts, rng):
    days = rng.integers(0, 60, (contractors, contracts)).cumsum(axis=1)
    weights = rng.dirichlet([0.2] * 3, (contractors, contracts))
    roots = [
        np.linalg.cholesky(covariance(d, w) + TRUE.noise * np.eye(contracts))
        for d, w in zip(days, weights, strict=True)
    ]
    return Ratings(
        days=days.ravel(),
        adjusted=np.concatenate([root @ rng.normal(size=contracts) for root in roots]),
        weights=np.concatenate(weights),
        gaps=np.diff(days, prepend=0).ravel() * DAY,
        first=np.arange(days.size) % contracts == 0,
    )


def test_the_filter_matches_conditioning_the_joint_normal():
    ratings = draw(2, 12, np.random.default_rng(0))
    beliefs = TRUE.follow(ratings)
    mean, variance = TRUE.forecast(beliefs, np.array([23]), np.array([15 * DAY]))
    joint = covariance(np.r_[ratings.days[12:], [ratings.days[-1] + 15] * 3], np.r_[ratings.weights[12:], np.eye(3)])
    gain = joint[12:, :12] @ np.linalg.inv(joint[:12, :12] + TRUE.noise * np.eye(12))
    np.testing.assert_allclose(mean[0], gain @ ratings.adjusted[12:])
    np.testing.assert_allclose(variance[0], np.diag(joint[12:, 12:] - gain @ joint[:12, 12:]))

    density = 0
    for own in (slice(12), slice(12, None)):
        spread = covariance(ratings.days[own], ratings.weights[own]) + TRUE.noise * np.eye(12)
        density += stats.multivariate_normal.logpdf(ratings.adjusted[own], cov=spread)
    assert np.isclose(beliefs.log_likelihood - 12 * np.log(2 * np.pi), density)


def test_idle_time_raises_the_variance_toward_a_newcomers():
    beliefs = TRUE.follow(draw(1, 30, np.random.default_rng(1)))
    idle = np.array([0, 10, 100, 1000, 50_000]) * DAY
    _, variance = TRUE.forecast(beliefs, np.full(5, 29), idle)
    assert (np.diff(variance, axis=0) > 0).all()
    np.testing.assert_allclose(variance[-1], TRUE.entry_variance)


def test_the_fit_recovers_known_parameters():
    found = Kalman.fit(draw(800, 40, np.random.default_rng(2)))
    np.testing.assert_allclose(list(vars(found).values()), list(vars(TRUE).values()), rtol=0.25)
