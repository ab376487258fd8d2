"""Ridge regression on dense terms and sparse skills together, from cross products that add up over rows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, sparse


class Prior(NamedTuple):
    """For each dense term: a normal prior on its coefficient, and the least value that it may take."""

    mean: np.ndarray
    precision: np.ndarray
    least: np.ndarray


class Reduced(NamedTuple):
    """The regression after eliminating the skills' coefficients. It stays small however many skills there are."""

    slopes: np.ndarray
    """[skills, terms + 1]: each term's own regression on the skills, and last the outcome's."""
    terms: np.ndarray
    """[terms + 1, terms + 1]: the cross products of those regressions' residuals."""

    def solve(self, prior: Prior, used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the terms' coefficients, which are 0 where not `used`, and the skills' coefficients."""
        kept, coefficients = np.flatnonzero(used), np.zeros(len(used))
        mean, precision, least = (values[kept] for values in prior)
        root = linalg.cholesky(self.terms[np.ix_(kept, kept)] + np.diag(precision))
        target = linalg.solve_triangular(root, self.terms[kept, -1] + precision * mean, trans="T")
        coefficients[kept] = optimize.lsq_linear(root, target, (least, np.inf), method="bvls").x.clip(min=least)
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

    def likelier_penalty(self, skill_penalty: float, of_skills: np.ndarray, noise: float) -> float:
        """MacKay's step toward the penalty that makes the data likeliest: the noise over the skills' variance."""
        gram = self.skills.toarray() + skill_penalty * np.eye(len(self.mixed))
        determined = len(gram) - skill_penalty * np.trace(np.linalg.inv(gram))
        return float(noise * determined / max(of_skills @ of_skills, 1e-12))

    def squared_error(self, coefficients: np.ndarray, of_skills: np.ndarray) -> float:
        signed = np.r_[coefficients, -1]
        return float(signed @ self.terms @ signed + of_skills @ (2 * self.mixed @ signed + self.skills @ of_skills))
