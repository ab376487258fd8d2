"""The four families of ratings strictly between the ends of the scale.

Each family lives on its own natural support, and the rating is mapped onto that: the log-odds for the Gaussian, minus
the logarithm for the Gamma and the LogNormal. With the map's Jacobian, all four are densities of the rating itself
that integrate to 1 over (0, 1), so their likelihoods compare. Each has a location that rises with the rating, and a spread.
"""

from typing import Literal, Protocol, get_args

import numpy as np
from scipy import special

from gigsignal.compiled import compiled

Family = Literal["gaussian", "gamma", "beta", "lognormal"]
FAMILIES: tuple[Family, ...] = get_args(Family)

Scores = tuple[np.ndarray, np.ndarray, np.ndarray]
_LOG_ROOT_TWO_PI = 0.5 * float(np.log(2 * np.pi))


class Distribution(Protocol):
    def link(self, ratings: np.ndarray) -> np.ndarray:
        """The location of a distribution that is concentrated at each rating."""

    def spread_per_rating(self, rating: float) -> float:
        """The spread that gives a narrow distribution at `rating` one unit of standard deviation."""

    def statistics(self, ratings: np.ndarray) -> np.ndarray:
        """(statistics, tasks). The first is the part of the log-density that no parameter touches."""

    def score(self, statistics: np.ndarray, location: np.ndarray, spread: np.ndarray) -> Scores:
        """The rest of the log-density, and its derivatives by location and by spread: (states, tasks) each."""

    def quantile(self, level: np.ndarray, location: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """The rating below which `level` of the distribution lies."""


class _Normal:
    """A normal distribution of the linked rating."""

    def link(self, ratings: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def link_slope(self, ratings: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def spread_per_rating(self, rating: float) -> float:
        return float(self.link_slope(np.asarray(rating)))

    def statistics(self, ratings: np.ndarray) -> np.ndarray:
        return np.stack([np.log(self.link_slope(ratings)) - _LOG_ROOT_TWO_PI, self.link(ratings)])

    def score(self, statistics: np.ndarray, location: np.ndarray, spread: np.ndarray) -> Scores:
        precision = 1 / spread
        error = (statistics[1] - location) * precision
        squared = error * error
        return np.log(precision) - 0.5 * squared, error * precision, (squared - 1) * precision


class _Gaussian(_Normal):
    def link(self, ratings: np.ndarray) -> np.ndarray:
        return np.log(ratings / (1 - ratings))

    def link_slope(self, ratings: np.ndarray) -> np.ndarray:
        return 1 / (ratings * (1 - ratings))

    def quantile(self, level: np.ndarray, location: np.ndarray, spread: np.ndarray) -> np.ndarray:
        return special.expit(location + spread * special.ndtri(level))


class _LogNormal(_Normal):
    def link(self, ratings: np.ndarray) -> np.ndarray:
        return -np.log(-np.log(ratings))

    def link_slope(self, ratings: np.ndarray) -> np.ndarray:
        return -1 / (ratings * np.log(ratings))

    def quantile(self, level: np.ndarray, location: np.ndarray, spread: np.ndarray) -> np.ndarray:
        return np.exp(-np.exp(-location - spread * special.ndtri(level)))


class _Gamma(_LogNormal):
    """The shortfall, -log(rating), has mean exp(-location), and the spread is its coefficient of variation."""

    def statistics(self, ratings: np.ndarray) -> np.ndarray:
        return np.stack([np.log(self.link_slope(ratings)), self.link(ratings)])

    def score(self, statistics: np.ndarray, location: np.ndarray, spread: np.ndarray) -> Scores:
        shape = spread**-2
        log_ratio = location - statistics[1]  # of the shortfall to its mean
        ratio = np.exp(log_ratio)
        gap = log_ratio - ratio + np.log(shape)
        by_spread = (gap + (1 - special.digamma(shape))) * (-2 * shape / spread)
        return shape * gap - special.gammaln(shape), shape * (1 - ratio), by_spread

    def quantile(self, level: np.ndarray, location: np.ndarray, spread: np.ndarray) -> np.ndarray:
        return np.exp(-special.gammainccinv(spread**-2, level) * spread**2 * np.exp(-location))


class _Beta:
    """The location is the log-odds of the mean, and the two shapes add up to 1 / spread²."""

    link = _Gaussian().link

    def spread_per_rating(self, rating: float) -> float:
        return (rating * (1 - rating)) ** -0.5

    def statistics(self, ratings: np.ndarray) -> np.ndarray:
        logs = np.log([ratings, 1 - ratings])
        return np.vstack([-logs.sum(0), logs])

    def score(self, statistics: np.ndarray, location: np.ndarray, spread: np.ndarray) -> Scores:
        total, odds = spread**-2, np.exp(location)
        b = total / (1 + odds)
        a = b * odds
        (log_gamma_a, digamma_a), (log_gamma_b, digamma_b) = log_gamma(a), log_gamma(b)
        value = a * statistics[1] + b * statistics[2] - (log_gamma_a + log_gamma_b - special.gammaln(total))
        by_a, by_b = statistics[1] - digamma_a, statistics[2] - digamma_b
        by_spread = (a * by_a + b * by_b + total * special.digamma(total)) * (-2 / spread)
        return value, (by_a - by_b) * (a * b / total), by_spread

    def quantile(self, level: np.ndarray, location: np.ndarray, spread: np.ndarray) -> np.ndarray:
        return special.betaincinv(special.expit(location) / spread**2, special.expit(-location) / spread**2, level)


DISTRIBUTIONS: dict[Family, Distribution] = {
    "gaussian": _Gaussian(),
    "gamma": _Gamma(),
    "beta": _Beta(),
    "lognormal": _LogNormal(),
}


def log_gamma(a: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """log Γ(a) and its derivative, to 1e-11. Unlike scipy's, this uses vector instructions."""
    t = a * (a + 7)
    value, slope = np.log(t * (t + 6) * (t + 10) * (t + 12)), np.log(a + 8)
    _stirling(a.ravel(), value.ravel(), slope.ravel())
    return value, slope


@compiled(error_model="numpy", fastmath={"contract"})
def _stirling(a: np.ndarray, value: np.ndarray, slope: np.ndarray) -> None:
    """Stirling's series at a + 8, stepped back to a. `value` comes in as log(a(a+1)...(a+7)), `slope` as log(a + 8)."""
    for i in range(len(a)):
        r, t = 1 / (a[i] + 8), a[i] * (a[i] + 7)
        q, outer, inner = r * r, t * (t + 12), (t + 6) * (t + 10)
        steps = (2 * a[i] + 7) * ((2 * t + 12) * inner + (2 * t + 16) * outer) / (outer * inner)
        series = r * (1 / 12 - q * (1 / 360 - q * (1 / 1260 - q * (1 / 1680))))
        value[i] = (a[i] + 7.5) * slope[i] - (a[i] + 8) + _LOG_ROOT_TWO_PI + series - value[i]
        slope[i] -= 0.5 * r + q * (1 / 12 - q * (1 / 120 - q * (1 / 252 - q * (1 / 240)))) + steps
