"""Component C: a ridge regression of the next rating on each competency's signals and on the contract's skills.

A prediction is `offset + sum(weight * expertise)`, so SQL can finish it for any set of skills. Everything here is in
standard deviations of a rating.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from gigsignal.reputation.arrays import Array, Scaler
from gigsignal.reputation.ridge import Moments, Prior, cross_validate
from gigsignal.reputation.signals import PARTS, Signals

PUBLISHED = "hmm_w2v"
VARIANTS = {
    PUBLISHED: PARTS,
    PARTS[0]: PARTS[:1],
    **{f"plus_{part}": PARTS[: index + 2] for index, part in enumerate(PARTS[1:-1])},
    "hmm_alone": ("hmm",),
}
"""Which parts' signals the published blend and each ablation may use. Only `decayed_means` has no skill offsets."""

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
_PAIRS = list(combinations_with_replacement(_INTERACTING, 2))
_ANCHORS = ("kalman_mean", "rating_long")  # The prior centres the blend on the mean of these signals.
# Ridge penalties on (intercept, signal, product): for the shared coefficients, and for each competency's deviation.
_SHARED_PENALTIES, _OWN_PENALTIES = (1e-3, 400.0, 5000.0), (100.0, 3000.0, 100_000.0)
_STRENGTHS = (1.0, 0.3, 3.0, 10.0, 100.0, 0.05)
_OFFSET_PENALTIES = (12.0, 3.0, 50.0, 300.0)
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


def fit_blend(signals: Signals) -> Blend:
    """Fits every variant to the contracts that have a history. Penalties are cross-validated within them."""
    parts = {signal.name: {signal.part} for signal in signals.declared()}
    # Each term (the intercept, a signal or a product) needs some parts, and a variant uses it only if it has them all.
    names, needs = list(parts), [set(), *parts.values(), *(parts[a] | parts[b] for a, b in _PAIRS)]
    norms, scaler = signals.histories.norms, _fit_scaler(signals)
    folds = [_moments(signals, scaler, names, fold) for fold in range(_FOLDS)]
    prior = _prior(norms.competencies, names, scaler)
    strength, offset_penalty = cross_validate(folds, prior, _STRENGTHS, _OFFSET_PENALTIES)

    total = sum(folds[1:], folds[0])
    reduced = {True: total.reduced(offset_penalty), False: total.reduced(None)}
    fits = []
    for allowed in VARIANTS.values():
        used = np.array([need <= set(allowed) for need in needs] * norms.competencies)
        fits.append(reduced[allowed != PARTS[:1]].solve(prior, strength, used))
    coefficients, offsets = (np.column_stack(part) for part in zip(*fits, strict=True))
    coefficients = coefficients.reshape(norms.competencies, len(needs), -1)

    # A higher-rated competency has easier contracts, not better people, so its mean level moves to the skill offsets.
    sums = total.terms[: -1 : len(needs), :-1].sum(axis=0).reshape(norms.competencies, -1)
    levels = np.einsum("dt,dtv->dv", sums, coefficients) / (sums[:, :1] + 1)
    coefficients[:, 0] -= levels
    return Blend(names, scaler, coefficients, offsets + norms.weights @ levels)


def _fit_scaler(signals: Signals) -> Scaler:
    """Fits the scaler to the signals at the next contract's cutoff, or at the rating's own time if none follows."""
    histories = signals.histories
    times, follows = histories.rated.copy(), histories.earlier >= 0
    times[histories.earlier[follows]] = histories.contracts.cutoff[follows]
    rows = np.arange(0, len(times), 1 + len(times) // _SCALER_ROWS)
    return Scaler.fit(np.concatenate([np.concatenate(values) for _, values in signals.at(rows, times[rows])]))


def _moments(signals: Signals, scaler: Scaler, names: list[str], fold: int) -> Moments:
    histories = signals.histories
    contracts = np.flatnonzero((histories.earlier >= 0) & (histories.contractors % _FOLDS == fold))
    skills = histories.norms.vocabulary.means(histories.contracts.skills.to_numpy()[contracts])
    width = histories.norms.competencies * (1 + len(names) + len(_PAIRS))
    moments = Moments.of(np.empty((0, width)), skills[:0], np.empty(0))
    for part, values in signals.at(histories.earlier[contracts], histories.contracts.cutoff.to_numpy()[contracts]):
        terms = _terms(scaler(values), names) * histories.weights[contracts[part]].T[:, :, None]
        moments += Moments.of(np.hstack(list(terms)), skills[part], histories.standard[contracts[part]])
    return moments


def _terms(values: np.ndarray, names: list[str]) -> np.ndarray:
    """[competencies, rows, terms], laid out with the rows along the fast axis."""
    signals = values.transpose(0, 2, 1)
    terms = np.empty((len(signals), 1 + len(names) + len(_PAIRS), signals.shape[2]))
    terms[:, 0], terms[:, 1 : 1 + len(names)] = 1, signals
    for column, (a, b) in enumerate(_PAIRS, start=1 + len(names)):
        np.multiply(signals[:, names.index(a)], signals[:, names.index(b)], out=terms[:, column])
    return terms.transpose(0, 2, 1)


def _prior(competencies: int, names: list[str], scaler: Scaler) -> Prior:
    """Each competency's coefficient is a shared one plus a small deviation of its own."""
    shared, own = (np.repeat(each, [1, len(names), len(_PAIRS)]) for each in (_SHARED_PENALTIES, _OWN_PENALTIES))
    together = np.kron(np.ones((competencies, competencies)), np.diag(own**2 / (shared + competencies * own)))
    mean = np.zeros(len(own))
    for anchor in map(names.index, _ANCHORS):
        if scaler.factors[anchor]:
            mean[[0, 1 + anchor]] += np.array([scaler.means[anchor], 1 / scaler.factors[anchor]]) / len(_ANCHORS)
    return Prior(np.tile(mean, competencies), np.diag(np.tile(own, competencies)) - together)
