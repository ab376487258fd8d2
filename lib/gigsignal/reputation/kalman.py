"""How well a contractor's level is known: the variance of a Kalman filter that runs in calendar time.

An adjusted rating is the weighted expertise in its competencies, plus a few weeks' passing form, plus noise. Expertise
and form each revert to the market's mean with their own half-life, so evidence lowers the variance and idle time raises
it. The variance leaves out form and noise, and depends on when somebody was rated, never on how.
"""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from gigsignal.numerics.compiled import compiled
from gigsignal.reputation.histories import Histories
from gigsignal.reputation.scans import fading

_TYPICAL = np.log([0.1, 0.05, 0.05, 0.7, 1000, 7])  # the centre of a weak prior, and where the fit starts
_BOUNDS = np.log([(1e-3, 10), (1e-3, 10), (1e-3, 10), (1e-2, 10), (730, 3650), (1, 14)])


@dataclass(frozen=True)
class Kalman:
    """Variances are in squared standard deviations of a rating, half-lives in days."""

    general: float
    specific: float
    form: float
    noise: float
    expertise_half_life: float
    form_half_life: float

    @classmethod
    def fit(cls, histories: Histories) -> "Kalman":
        def loss(logs: np.ndarray) -> float:
            prior = 0.25 * np.sum((logs - _TYPICAL) ** 2)
            return (prior - cls(*np.exp(logs)).follow(histories)[1]) / len(histories) * 100

        # A large finite-difference step keeps rounding errors out of the result.
        found = optimize.minimize(loss, _TYPICAL, method="SLSQP", bounds=_BOUNDS, options={"eps": 1e-4, "ftol": 1e-4})
        return cls(*np.exp(found.x).tolist())

    @property
    def entry_variance(self) -> float:
        return self.general + self.specific

    def follow(self, histories: Histories) -> tuple[np.ndarray, float]:
        """How far each variance [contracts, competencies] is below a newcomer's, and the log-likelihood."""
        count = histories.weights.shape[1]
        prior = np.diag([self.specific] * count + [self.form])
        prior[:count, :count] += self.general
        kept = self._kept(histories.gaps) * ~histories.first[:, None]
        loadings = np.ascontiguousarray(np.c_[histories.weights, np.ones(len(histories))])
        explained = np.empty(loadings.shape)
        return explained[:, :-1], _filter(histories.adjusted, loadings, kept, prior, self.noise, explained)

    def remaining(self, idle: np.ndarray) -> np.ndarray:
        """The share of an explained variance that is still explained after an idle time."""
        return fading(idle, self.expertise_half_life) ** 2

    def _kept(self, elapsed: np.ndarray) -> np.ndarray:
        return fading(elapsed[:, None], np.array([self.expertise_half_life, self.form_half_life]))


@compiled()
def _filter(
    ratings: np.ndarray,
    loadings: np.ndarray,
    kept: np.ndarray,
    prior: np.ndarray,
    noise: float,
    explained: np.ndarray,
) -> float:
    """Fills the last array, and returns the log-likelihood less its constant."""
    size = len(prior)
    state = np.zeros((size + 3, size))
    known, mean, gain, keep = state[:size], state[size], state[size + 1], state[size + 2]
    log_likelihood = 0.0
    for row in range(len(ratings)):
        for i in range(size):
            keep[i] = kept[row, 1 if i == size - 1 else 0]
        surprise, variance = ratings[row], noise
        for i in range(size):
            mean[i] *= keep[i]
            gain[i] = 0.0
            for j in range(size):
                known[i, j] *= keep[i] * keep[j]
                gain[i] += (prior[i, j] - known[i, j]) * loadings[row, j]
            surprise -= loadings[row, i] * mean[i]
            variance += loadings[row, i] * gain[i]
        log_likelihood -= 0.5 * (np.log(variance) + surprise * surprise / variance)
        for i in range(size):
            step = gain[i] / variance
            mean[i] += step * surprise
            for j in range(size):
                known[i, j] += step * gain[j]
            explained[row, i] = known[i, i]
    return log_likelihood
