from types import SimpleNamespace

import numpy as np
from scipy import stats

from gigsignal.numerics.time_units import DAY
from gigsignal.reputation.kalman import Kalman

TRUE = Kalman(general=0.3, specific=0.2, form=0.15, noise=0.4, expertise_half_life=900, form_half_life=7)


class Ratings(SimpleNamespace):
    def __len__(self):
        return len(self.adjusted)


def covariance(days, weights):
    """Of expertise plus form at these days and weights, straight from the model's definition."""
    apart = np.abs(days[:, None] - days)
    lasting = (TRUE.general + TRUE.specific * weights @ weights.T) * 0.5 ** (apart / TRUE.expertise_half_life)
    return lasting + TRUE.form * 0.5 ** (apart / TRUE.form_half_life)


def draw(contractors, contracts, rng):
    days = rng.integers(0, 40, (contractors, contracts)).cumsum(axis=1)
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
    explained, log_likelihood = TRUE.follow(ratings)
    days, weights = ratings.days[12:], ratings.weights[12:]
    # The covariance of lasting expertise in each competency, 15 days after the last rating, with each rating.
    with_ratings = (TRUE.general + TRUE.specific * weights.T) * 0.5 ** (
        (days[-1] + 15 - days) / TRUE.expertise_half_life
    )
    known = with_ratings @ np.linalg.solve(covariance(days, weights) + TRUE.noise * np.eye(12), with_ratings.T)
    np.testing.assert_allclose(explained[23] * TRUE.remaining(np.array(15 * DAY)), np.diag(known))

    density = 0
    for own in (slice(12), slice(12, None)):
        spread = covariance(ratings.days[own], ratings.weights[own]) + TRUE.noise * np.eye(12)
        density += stats.multivariate_normal.logpdf(ratings.adjusted[own], cov=spread)
    assert np.isclose(log_likelihood - 12 * np.log(2 * np.pi), density)


def test_the_fit_recovers_known_parameters():
    found = Kalman.fit(draw(800, 40, np.random.default_rng(2)))
    np.testing.assert_allclose(list(vars(found).values()), list(vars(TRUE).values()), rtol=0.25)
