"""The parameters of one competency's HMM, and a fit of them."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from gigsignal.reputation.hmm.emissions import BOTTOM, DISTRIBUTIONS, LOCATION, MOVES, SPREAD, TOP, Family

# Standard deviations of a weak prior. It keeps a fit finite when, say, no rating is at the bottom of the scale.
_INTERCEPT_PRIOR, _SLOPE_PRIOR = 5.0, 1.5


class Parts(NamedTuple):
    """Views of a (states, parameters) array. Every last axis is an intercept followed by slopes."""

    moves: np.ndarray
    """(states, states - 1, 1 + signals): the softmax scores of moving to each state of the second layer."""
    location: np.ndarray
    """(states, 1 + covariates): of ratings between the ends."""
    top: np.ndarray
    """(states, 1 + covariates): the log-odds of the top rating."""
    bottom: np.ndarray
    """(states, 1): the log-odds of the bottom rating, given that it is not the top."""
    spread: np.ndarray
    """(states, 1): the logarithm of how far the spread is above its floor."""


@dataclass(frozen=True, eq=False)
class Hmm:
    """State 0 is the entry state: everybody starts there and nobody returns. The others are the second layer."""

    family: Family
    signals: int
    covariates: int
    floor: float
    """The least spread of a state."""
    parameters: np.ndarray
    """(states, parameters of a state). `parts` names them."""

    @classmethod
    def blank(cls, family: Family, states: int, signals: int, covariates: int, floor: float) -> "Hmm":
        width = (states - 1) * (1 + signals) + 2 * (1 + covariates) + 2
        return cls(family, signals, covariates, floor, np.zeros((states, width)))

    def at(self, parameters: np.ndarray) -> "Hmm":
        """Returns the same model with other parameters, which may be given flat."""
        return replace(self, parameters=parameters.reshape(self.parameters.shape))

    @property
    def states(self) -> int:
        return len(self.parameters)

    @property
    def parts(self) -> Parts:
        p, z, x = self.parameters, 1 + self.signals, 1 + self.covariates
        end = (self.states - 1) * z
        return Parts(
            p[:, :end].reshape(self.states, -1, z), p[:, end : end + x], p[:, end + x : -2], p[:, -2:-1], p[:, -1:]
        )

    @property
    def layout(self) -> tuple[np.ndarray, np.ndarray]:
        """For each parameter of a state: the linear predictor that it enters, and its feature among [1, Z, X]."""
        return _layout(self.states, self.signals, self.covariates)

    @property
    def free_parameters(self) -> int:
        """A softmax is unchanged by a shift of all its scores, so one set of them per state does not count."""
        return self.parameters.size - self.states * (1 + self.signals)

    @property
    def prior_precision(self) -> np.ndarray:
        """The precision of each flat parameter's normal prior, which is centred on 0."""
        precision = self.at(np.full(self.parameters.size, _SLOPE_PRIOR**-2))
        for part in precision.parts:
            part[..., 0] = _INTERCEPT_PRIOR**-2
        return precision.parameters.ravel()

    @property
    def means(self) -> np.ndarray:
        """(states,): the expected rating in each state, at neutral X."""
        return self._moments[0]

    @property
    def variances(self) -> np.ndarray:
        """(states,): the variance of a rating in each state, at neutral X."""
        return np.maximum(self._moments[1] - self._moments[0] ** 2, 0)

    @cached_property
    def _moments(self) -> np.ndarray:
        parts = self.parts
        levels, weights = _quadrature()
        ratings = DISTRIBUTIONS[self.family].quantile(levels, parts.location[:, :1], self.floor + np.exp(parts.spread))
        between = special.expit(-parts.top[:, 0]) * special.expit(-parts.bottom[:, 0])
        return special.expit(parts.top[:, 0]) + between * (np.stack([ratings, ratings**2]) @ weights)

    def ordered(self) -> "Hmm":
        """The same model, with the second layer in order of rising mean."""
        layer = np.argsort(self.means[1:], kind="stable")
        result = self.at(self.parameters[np.r_[0, 1 + layer]])
        result.parts.moves[:] = result.parts.moves[:, layer]
        return result

    def to_dict(self) -> dict[str, Any]:
        parts = {name: part.tolist() for name, part in self.parts._asdict().items()}
        return {"family": self.family, "floor": self.floor, **parts}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Hmm":
        parts = Parts(*(np.array(stored[name], dtype=float) for name in Parts._fields))
        parameters = np.hstack([part.reshape(len(part), -1) for part in parts])
        return cls(stored["family"], parts.moves.shape[2] - 1, parts.top.shape[1] - 1, stored["floor"], parameters)


@cache
def _layout(states: int, signals: int, covariates: int) -> tuple[np.ndarray, np.ndarray]:
    z, x = range(1 + signals), [0, *range(1 + signals, 1 + signals + covariates)]
    moves = [(MOVES + level, feature) for level in range(states - 1) for feature in z]
    emission = [(predictor, feature) for predictor in (LOCATION, TOP) for feature in x]
    predictors, features = zip(*moves, *emission, (BOTTOM, 0), (SPREAD, 0), strict=True)
    return np.array(predictors), np.array(features)


@cache
def _quadrature() -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights on (0, 1), by the tanh-sinh rule, which copes with a quantile function's steep ends."""
    steps = np.linspace(-2.8, 2.8, 113)
    levels = special.expit(np.pi * np.sinh(steps))
    weights = np.cosh(steps) * levels * (1 - levels)
    return levels, weights / weights.sum()


@dataclass(frozen=True)
class Fit:
    hmm: Hmm
    log_likelihood: float
    """Without the prior."""
    evidence: float
    """The total weight of the contracts."""
    converged: bool
    """Whether the optimiser verified a maximum. False if it was stopped before that."""

    @property
    def bic(self) -> float:
        return self.hmm.free_parameters * math.log(max(self.evidence, math.e)) - 2 * self.log_likelihood

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "hmm": self.hmm.to_dict()}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Fit":
        return cls(**{**stored, "hmm": Hmm.from_dict(stored["hmm"])})
