"""The last step of training, on a sample of whole contractors: the blend, the score's curve and the baselines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import optimize, special

from gigsignal.reputation.arrays import Array
from gigsignal.reputation.blend import PUBLISHED, fit_blend
from gigsignal.reputation.competencies import Norms
from gigsignal.reputation.context import Calendar
from gigsignal.reputation.estimates import expertise_at, predict, rows_for_today
from gigsignal.reputation.histories import Histories, HmmScalers
from gigsignal.reputation.hmm.model import Hmm
from gigsignal.reputation.kalman import Kalman
from gigsignal.reputation.model import Aggregation, Baselines, Deflation
from gigsignal.reputation.signals import Signals

_SMALL_SAMPLE = 40_000  # This many contracts are enough for the estimates that have only a few parameters.
_ENTRY_PRIOR_COUNT = 50.0
_SCORE_DEVIATION = 0.18
_SCORE_SCALES = (1e-4, 1.0)


@dataclass(frozen=True)
class Calibration:
    aggregation: Aggregation
    deflation: Deflation
    baselines: Baselines
    transitions: list[Array]
    occupancy: list[Array]
    errors: dict[str, float]
    """Mean squared errors on validation, for ratings on [0, 1]."""
    informative: int
    """How many of the contracts had a history."""


def calibrate(
    contracts: pd.DataFrame,
    validation: pd.DataFrame,
    norms: Norms,
    calendar: Calendar,
    scalers: HmmScalers,
    hmms: Sequence[Hmm],
) -> Calibration:
    """Fits to `contracts`. The histories in `validation` serve only to measure errors on their validation rows."""
    training = Histories(contracts, norms, calendar)
    some = training.contracts[training.contractors % (1 + len(training) // _SMALL_SAMPLE) == 0]
    kalman = Kalman.fit(Histories(some, norms, calendar))
    signals = Signals(training, scalers, hmms, kalman)
    aggregation = _with_entry(training, Aggregation(kalman, fit_blend(signals), np.zeros(len(hmms))))
    reputations = expertise_at(signals, aggregation, *rows_for_today(training, training.rated.max()))[:, :, 0]
    expertise, experienced = predict(signals, aggregation).expertise, training.earlier >= 0
    deflation = fit_deflation([expertise, expertise[experienced]], [reputations.ravel()])
    baselines = _fit_baselines(training)

    errors = {}
    if (validation.split == "validation").any():
        held_out = Signals(Histories(validation, norms, calendar), scalers, hmms, kalman)
        errors = _validate(held_out, aggregation, baselines)
    moves = [_average_moves(signals, scalers, hmm, d) for d, hmm in enumerate(hmms)]
    transitions, occupancy = map(list, zip(*moves, strict=True))
    return Calibration(aggregation, deflation, baselines, transitions, occupancy, errors, int(experienced.sum()))


def fit_deflation(centred: Sequence[np.ndarray], others: Sequence[np.ndarray]) -> Deflation:
    """Finds the flattest curve that gives every population's scores the target spread, and `centred` a mean of 0.5."""
    levels = np.linspace(0.001, 0.999, 500)
    contracts, people = (np.array([np.quantile(p, levels) for p in group if len(p)]) for group in (centred, others))

    def curve(scale: float) -> Deflation:
        return Deflation(optimize.brentq(lambda center: Deflation(center, scale)(contracts).mean() - 0.5, -1, 2), scale)

    def surplus(scale: float) -> float:
        return curve(scale)(np.vstack([contracts, people])).std(axis=1).min() - _SCORE_DEVIATION

    if surplus(_SCORE_SCALES[0]) <= 0:  # Expertise varies too little to reach the target spread.
        return curve(max(float(people.std()), _SCORE_SCALES[0]))
    return curve(optimize.brentq(surplus, *_SCORE_SCALES))


def _with_entry(histories: Histories, aggregation: Aggregation) -> Aggregation:
    """Estimates a newcomer's expertise from the ratings of first contracts, less their skill offsets."""
    norms, first = histories.norms, histories.earlier < 0
    offsets = norms.vocabulary.means(histories.contracts.skills[first]) @ aggregation.blend.offsets[:, 0]
    excess, weights = histories.standard[first] - offsets, histories.weights[first]
    shared = excess.sum() / (len(excess) + _ENTRY_PRIOR_COUNT)
    gram = weights.T @ weights + _ENTRY_PRIOR_COUNT * np.eye(norms.competencies)
    entry = shared + np.linalg.solve(gram, weights.T @ (excess - shared))
    return replace(aggregation, entry=(norms.mean + norms.spread * entry).clip(0, 1))


def _fit_baselines(histories: Histories) -> Baselines:
    mean = histories.norms.mean
    baselines = Baselines(len(histories) / len(histories.last), mean, {})
    counts, totals = histories.earlier_ratings()
    curves = {
        name: np.linalg.lstsq(np.vander(raw[counts > 0] - mean, 3), histories.ratings[counts > 0] - mean)[0]
        for name, raw in baselines.raw(counts, totals).items()
    }
    return replace(baselines, curves={name: curve + np.array([0, 0, mean]) for name, curve in curves.items()})


def _validate(signals: Signals, aggregation: Aggregation, baselines: Baselines) -> dict[str, float]:
    histories = signals.histories
    counts, totals = histories.earlier_ratings()
    measured = (histories.contracts.split == "validation").to_numpy() & (counts > 0)
    if not measured.any():
        return {}
    predictions = {
        PUBLISHED: predict(signals, aggregation).ratings[:, 0],
        **{name: baselines.calibrated(name, raw) for name, raw in baselines.raw(counts, totals).items()},
        "constant": baselines.prior_rating,
    }
    return {name: float(np.mean((values - histories.ratings)[measured] ** 2)) for name, values in predictions.items()}


def _average_moves(signals: Signals, scalers: HmmScalers, hmm: Hmm, competency: int) -> tuple[np.ndarray, np.ndarray]:
    """Averages the transition matrix and the states' shares over contracts, by their weight in the competency."""
    rows = slice(None, None, 1 + len(signals.histories) // _SMALL_SAMPLE)
    sequences = scalers.sequences(signals.histories, competency)
    presence = signals.tracks[competency].predicted[rows] * sequences.weights[rows, None] + 1e-12
    moves = special.softmax(hmm.parts.moves[..., :1] + hmm.parts.moves[..., 1:] @ sequences.z[rows].T, axis=1)
    averaged = np.einsum("kln,nk->kl", moves, presence / presence.sum(axis=0))
    return np.pad(averaged, ((0, 0), (1, 0))), presence.sum(axis=0) / presence.sum()
