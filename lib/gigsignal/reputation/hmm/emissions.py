"""What a state emits: a point mass at each end of the scale, and one of four families in between.

Each family lives on its own support, and the rating is mapped onto that: the log-odds for the Gaussian, minus the
logarithm for the Gamma and the LogNormal. With the map's Jacobian, all four are densities of the rating itself on
(0, 1), so their likelihoods compare. Each has a location, which rises with the rating, and a spread.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from scipy import special

from gigsignal.reputation.hmm.vector_math import LOG_ROOT_TWO_PI, exp, kernel, log, log_gamma

Family = Literal["gaussian", "gamma", "beta", "lognormal"]
FAMILIES: tuple[Family, ...] = get_args(Family)

LOCATION, TOP, BOTTOM, SPREAD = range(4)
"""The positions of a state's emission predictors. Its transition predictors follow, from `MOVES` on."""
MOVES = 4

_NORMAL, _GAMMA, _BETA = range(3)


@dataclass(frozen=True)
class Distribution:
    law: int
    link: Callable[[np.ndarray], np.ndarray]
    """The location of a distribution that is concentrated at a rating."""
    spread_per_rating: Callable[[np.ndarray], np.ndarray]
    """The spread at which its ratings have a standard deviation of 1. Except for the Beta, this is the link's slope."""
    quantile: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    """The rating at a level, location and spread."""

    def statistics(self, ratings: np.ndarray) -> np.ndarray:
        """(2, contracts): all that `emit` needs of ratings between the ends."""
        if self.law == _BETA:
            return np.log([ratings, 1 - ratings])
        return np.stack([self.link(ratings), np.log(self.spread_per_rating(ratings))])


def _log_log(ratings: np.ndarray) -> np.ndarray:
    return -np.log(-np.log(ratings))


def _log_log_slope(ratings: np.ndarray) -> np.ndarray:
    return -1 / (ratings * np.log(ratings))


DISTRIBUTIONS: dict[Family, Distribution] = {
    "gaussian": Distribution(
        _NORMAL,
        special.logit,
        lambda y: 1 / (y * (1 - y)),
        lambda level, m, s: special.expit(m + s * special.ndtri(level)),
    ),
    # -log(rating) has mean exp(-location), and the spread is its coefficient of variation.
    "gamma": Distribution(
        _GAMMA,
        _log_log,
        _log_log_slope,
        lambda level, m, s: np.exp(-special.gammainccinv(s**-2, level) * s**2 * np.exp(-m)),
    ),
    # The location is the log-odds of the mean, and the two shapes add up to 1 / spread².
    "beta": Distribution(
        _BETA,
        special.logit,
        lambda y: (y * (1 - y)) ** -0.5,
        lambda level, m, s: special.betaincinv(special.expit(m) / s**2, special.expit(-m) / s**2, level),
    ),
    "lognormal": Distribution(
        _NORMAL,
        _log_log,
        _log_log_slope,
        lambda level, m, s: np.exp(-np.exp(-m - s * special.ndtri(level))),
    ),
}


@kernel
def emit(
    law: int, floor: float, statistics: np.ndarray, ends: np.ndarray, values: np.ndarray, log_density: np.ndarray
) -> None:
    """Fills `log_density` (states, contracts), times each contract's weight.

    `values` (predictors, states, contracts) holds linear predictors. The first four are overwritten by their scores.
    """
    states, contracts = log_density.shape
    for k in range(states):
        excess = exp(min(values[SPREAD, k, 0], 30.0))
        inverse = 1 / (floor + excess)
        shape, log_inverse = inverse * inverse, log(inverse)
        log_gamma_shape, digamma_shape = log_gamma(shape)
        if law == _NORMAL:
            for i in range(contracts):
                error = (statistics[0, i] - values[LOCATION, k, i]) * inverse
                log_density[k, i] = statistics[1, i] + (log_inverse - LOG_ROOT_TWO_PI) - 0.5 * error * error
                values[LOCATION, k, i] = error * inverse
                values[SPREAD, k, i] = (error * error - 1) * inverse
        elif law == _GAMMA:
            for i in range(contracts):
                log_ratio = values[LOCATION, k, i] - statistics[0, i]  # of -log(rating) to its mean
                ratio = exp(log_ratio)
                gap = log_ratio - ratio + 2 * log_inverse
                log_density[k, i] = statistics[1, i] + shape * gap - log_gamma_shape
                values[LOCATION, k, i] = shape * (1 - ratio)
                values[SPREAD, k, i] = (gap + 1 - digamma_shape) * (-2 * shape * inverse)
        else:
            for i in range(contracts):
                odds = exp(values[LOCATION, k, i])
                b = shape / (1 + odds)
                a = b * odds
                (log_gamma_a, digamma_a), (log_gamma_b, digamma_b) = log_gamma(a), log_gamma(b)
                log_beta = log_gamma_a + log_gamma_b - log_gamma_shape
                log_density[k, i] = (a - 1) * statistics[0, i] + (b - 1) * statistics[1, i] - log_beta
                by_a, by_b = statistics[0, i] - digamma_a, statistics[1, i] - digamma_b
                values[LOCATION, k, i] = (by_a - by_b) * a * b * (1 / shape)
                values[SPREAD, k, i] = (a * by_a + b * by_b + shape * digamma_shape) * (-2 * inverse)

        bottom_score = values[BOTTOM, k, 0]
        not_bottom = 1 / (1 + exp(bottom_score))
        log_not_bottom = log(not_bottom)
        for i in range(contracts):
            top, bottom, between = ends[0, i], ends[1, i], ends[2, i]
            below, not_top = bottom + between, 1 / (1 + exp(values[TOP, k, i]))
            masses = top * values[TOP, k, i] + (top + below) * log(not_top) + bottom * bottom_score
            log_density[k, i] = masses + below * log_not_bottom + between * log_density[k, i]
            values[LOCATION, k, i] *= between
            values[TOP, k, i] = (top + below) * not_top - below
            values[BOTTOM, k, i] = below * not_bottom - between
            values[SPREAD, k, i] *= between * excess
