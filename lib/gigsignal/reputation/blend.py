"""Component C: a ridge regression of the next rating on each competency's signals and on the task's skills.

A prediction is `offset + sum(weight * expertise)`, so SQL can finish it for any set of skills. Everything here is in
standard deviations of a rating.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from gigsignal.reputation.arrays import Array, Scaler
from gigsignal.reputation.signals import PARTS, Signals

PUBLISHED = "hmm_w2v"
VARIANTS = {
    PUBLISHED: PARTS,
    PARTS[0]: PARTS[:1],
    **{f"plus_{part}": PARTS[: index + 2] for index, part in enumerate(PARTS[1:-1])},
    "hmm_alone": ("hmm",),
}
"""The published blend and the ablation's, by the parts whose signals each may use. All but one have offsets."""

_INTERACTING = (
    "rating_medium",
    "top_medium",
    "category_ease_medium",
    "spread",
    "tasks",
    "own_long",
    "idle",
    "rating_days",
    "kalman_mean",
    "hmm_mean",
)
# Penalties count tasks: so many are needed to halve a coefficient's shrinkage.
_SIGNAL_PENALTY, _PRODUCT_PENALTY, _INTERCEPT_PENALTY = 500.0, 3000.0, 1e-3
_COMPETENCY_PENALTY, _COMPETENCY_PRODUCT_PENALTY, _COMPETENCY_INTERCEPT_PENALTY = 3000.0, 30_000.0, 100.0
_STRENGTHS = (1.0, 0.3, 3.0, 10.0)
_OFFSET_PENALTIES = (12.0, 3.0, 50.0)
_FOLDS = 3
_SCALER_ROWS = 20_000


@dataclass(frozen=True)
class Blend:
    signals: list[str]
    scaler: Scaler
    coefficients: Array
    """[competencies, terms, variants]. The terms are 1, the signals, and products of some of them."""
    offsets: Array
    """[learned skills + 1, variants]."""

    def expertise(self, signals: Signals, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """[competencies, rows, variants]."""
        result = np.empty((len(self.coefficients), len(rows), len(VARIANTS)))
        for part, values in signals.at(rows, times):
            result[:, part] = _terms(self.scaler(values), self.signals) @ self.coefficients
        return result


class _Moments(NamedTuple):
    """Cross products of the terms with the rating as their last column, and of the skills."""

    terms: np.ndarray
    mixed: np.ndarray
    skills: sparse.csr_array

    def __add__(self, other: "_Moments") -> "_Moments":  # type: ignore[override]
        return _Moments(self.terms + other.terms, self.mixed + other.mixed, self.skills + other.skills)

    def without_offsets(self, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """Each column's ridge regression on the skills, and the cross products of what that leaves."""
        slopes = linalg.solve(self.skills.toarray() + penalty * np.eye(len(self.mixed)), self.mixed, assume_a="pos")
        return slopes, self.terms - self.mixed.T @ slopes

    def squared_error(self, coefficients: np.ndarray, offsets: np.ndarray) -> float:
        signed = np.r_[coefficients, -1]
        return float(signed @ self.terms @ signed + offsets @ (2 * self.mixed @ signed + self.skills @ offsets))


def fit_blend(signals: Signals) -> Blend:
    """Fits every variant to the tasks that have a history. Penalties are cross-validated within them."""
    histories, declared = signals.histories, signals.declared()
    names, count = [signal.name for signal in declared], histories.norms.competencies
    earlier = histories.earlier
    tasks = np.flatnonzero(earlier >= 0)
    rows, times = earlier[tasks], histories.tasks.cutoff.to_numpy()[tasks]
    step = 1 + len(tasks) // _SCALER_ROWS
    seen = [values.reshape(-1, len(names)) for _, values in signals.at(rows[::step], times[::step])]
    scaler = Scaler.fit(np.concatenate([np.empty((0, len(names))), *seen]))

    parts = {signal.name: {signal.part} for signal in declared}
    needs = [set(), *parts.values(), *(parts[a] | parts[b] for a, b in combinations_with_replacement(_INTERACTING, 2))]
    skills = histories.norms.vocabulary.means(histories.tasks.skills.to_numpy()[tasks])
    size, learned = count * len(needs) + 1, skills.shape[1]
    empty = _Moments(np.zeros((size, size)), np.zeros((learned, size)), sparse.csr_array((learned, learned)))
    folds, fold_of = [empty] * _FOLDS, histories.contractors[tasks] % _FOLDS
    for fold in range(_FOLDS):
        chosen = np.flatnonzero(fold_of == fold)
        for part, values in signals.at(rows[chosen], times[chosen]):
            here, mixtures = tasks[chosen[part]], skills[chosen[part]]
            terms = _terms(scaler(values), names) * histories.weights[here].T[:, :, None]
            design = np.c_[np.hstack(list(terms)), histories.standard[here]]
            folds[fold] += _Moments(design.T @ design, mixtures.T @ design, mixtures.T @ mixtures)

    prior = _precision(count, len(names), len(needs))
    strength, offset_penalty = _cross_validate(folds, prior)
    total = sum(folds[1:], folds[0])
    slopes, reduced = total.without_offsets(offset_penalty)
    coefficients, offsets = np.zeros((size - 1, len(VARIANTS))), np.zeros((learned, len(VARIANTS)))
    for variant, allowed in enumerate(VARIANTS.values()):
        used = np.flatnonzero([need <= set(allowed) for need in needs] * count)
        with_offsets = allowed != PARTS[:1]
        moments = reduced if with_offsets else total.terms
        coefficients[used, variant] = linalg.solve(
            (moments[:-1, :-1] + strength * prior)[np.ix_(used, used)], moments[used, -1], assume_a="sym"
        )
        offsets[:, variant] = with_offsets * (slopes[:, -1] - slopes[:, :-1] @ coefficients[:, variant])
    coefficients = coefficients.reshape(count, len(needs), -1)

    # A competency that is rated higher has easier tasks, not better people: its level belongs to the offsets.
    intercepts = np.arange(count) * len(needs)
    sums = total.terms[intercepts].sum(axis=0)[:-1].reshape(count, -1)
    levels = np.einsum("dt,dtv->dv", sums, coefficients) / (sums[:, :1] + 1)
    coefficients[:, 0] -= levels
    return Blend(names, scaler, coefficients, offsets + histories.norms.weights @ levels)


def _terms(values: np.ndarray, names: list[str]) -> np.ndarray:
    """[competencies, rows, terms], laid out with the rows along the fast axis."""
    signals = values.transpose(0, 2, 1)
    pairs = list(combinations_with_replacement(map(names.index, _INTERACTING), 2))
    terms = np.empty((len(signals), 1 + len(names) + len(pairs), signals.shape[2]))
    terms[:, 0], terms[:, 1 : 1 + len(names)] = 1, signals
    for column, (a, b) in enumerate(pairs, start=1 + len(names)):
        np.multiply(signals[:, a], signals[:, b], out=terms[:, column])
    return terms.transpose(0, 2, 1)


def _precision(competencies: int, signals: int, terms: int) -> np.ndarray:
    """Of a prior under which each competency's coefficient is a shared one plus a small deviation of its own."""
    repeats = [1, signals, terms - signals - 1]
    shared = np.repeat([_INTERCEPT_PENALTY, _SIGNAL_PENALTY, _PRODUCT_PENALTY], repeats)
    own = np.repeat([_COMPETENCY_INTERCEPT_PENALTY, _COMPETENCY_PENALTY, _COMPETENCY_PRODUCT_PENALTY], repeats)
    together = own**2 / (shared + competencies * own)
    return np.kron(np.eye(competencies), np.diag(own)) - np.kron(np.ones((competencies,) * 2), np.diag(together))


def _cross_validate(folds: list[_Moments], prior: np.ndarray) -> tuple[float, float]:
    """The strength of the prior and the offsets' penalty that best predict contractors who were left out."""
    errors = dict.fromkeys(product(_STRENGTHS, _OFFSET_PENALTIES), 0.0)
    for held_out, penalty in product(range(len(folds)), _OFFSET_PENALTIES):
        rest = folds[:held_out] + folds[held_out + 1 :]
        slopes, reduced = sum(rest[1:], rest[0]).without_offsets(penalty)
        for strength in _STRENGTHS:
            coefficients = np.linalg.solve(reduced[:-1, :-1] + strength * prior, reduced[:-1, -1])
            offsets = slopes[:, -1] - slopes[:, :-1] @ coefficients
            errors[strength, penalty] += folds[held_out].squared_error(coefficients, offsets)
    return min(errors, key=errors.__getitem__)
