"""Ridge regression on dense terms and sparse skills together, from cross products that add up over rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse


class Prior(NamedTuple):
    """A normal prior on the coefficients of the dense terms."""

    mean: np.ndarray
    precision: np.ndarray


class Reduced(NamedTuple):
    """The regression after eliminating the skills' coefficients. It stays small however many skills there are."""

    slopes: np.ndarray
    """[skills, terms + 1]: each term's own regression on the skills, and last the outcome's."""
    terms: np.ndarray
    """[terms + 1, terms + 1]: the cross products of those regressions' residuals."""

    def solve(self, prior: Prior, strength: float, used: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Returns the terms' coefficients, which are 0 where not `used`, and the skills' coefficients."""
        kept = np.arange(len(prior.mean)) if used is None else np.flatnonzero(used)
        precision, coefficients = strength * prior.precision[np.ix_(kept, kept)], np.zeros(len(prior.mean))
        coefficients[kept] = np.linalg.solve(
            self.terms[np.ix_(kept, kept)] + precision, self.terms[kept, -1] + precision @ prior.mean[kept]
        )
        return coefficients, self.slopes @ np.r_[-coefficients, 1]


@dataclass(frozen=True)
class Moments:
    """Cross products: terms by terms, skills by terms (`mixed`) and skills by skills. The last term is the outcome."""

    terms: np.ndarray
    mixed: np.ndarray
    skills: sparse.csr_array

    @classmethod
    def of(cls, terms: np.ndarray, skills: sparse.csr_array, outcome: np.ndarray) -> "Moments":
        dense = np.c_[terms, outcome]
        return cls(dense.T @ dense, skills.T @ dense, skills.T @ skills)

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.terms + other.terms, self.mixed + other.mixed, self.skills + other.skills)

    def reduced(self, skill_penalty: float | None) -> Reduced:
        """Eliminates the skills' coefficients. A penalty of `None` leaves the skills out of the regression."""
        if skill_penalty is None:
            return Reduced(np.zeros_like(self.mixed), self.terms)
        gram = self.skills.toarray() + skill_penalty * np.eye(len(self.mixed))
        slopes = linalg.cho_solve(linalg.cho_factor(gram), self.mixed)
        return Reduced(slopes, self.terms - self.mixed.T @ slopes)

    def squared_error(self, coefficients: np.ndarray, of_skills: np.ndarray) -> float:
        signed = np.r_[coefficients, -1]
        return float(signed @ self.terms @ signed + of_skills @ (2 * self.mixed @ signed + self.skills @ of_skills))


def cross_validate(
    folds: list[Moments], prior: Prior, strengths: Sequence[float], skill_penalties: Sequence[float]
) -> tuple[float, float]:
    """The strength of the prior and the skills' penalty that best predict each fold from the others."""
    errors = dict.fromkeys(product(strengths, skill_penalties), 0.0)
    for index, held_out in enumerate(folds):
        first, *others = folds[:index] + folds[index + 1 :]
        rest = sum(others, first)
        for penalty in skill_penalties:
            reduced = rest.reduced(penalty)
            for strength in strengths:
                errors[strength, penalty] += held_out.squared_error(*reduced.solve(prior, strength))
    return min(errors, key=errors.__getitem__)
