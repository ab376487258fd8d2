"""The last step of training, on a sample of whole contractors: the blend, uncertainty, `score` and the baselines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from gigsignal.numerics.time_units import DAY
from gigsignal.reputation.arrays import Array
from gigsignal.reputation.baselines import HMM_ALONE, Baselines, hmm_expectations
from gigsignal.reputation.blend import BAYESIAN, PUBLISHED, Blend, Deflation
from gigsignal.reputation.competencies import Norms
from gigsignal.reputation.context import Calendar
from gigsignal.reputation.fit_blend import fit_blends
from gigsignal.reputation.histories import Histories, HmmScalers
from gigsignal.reputation.hmm.likelihood import Track, track
from gigsignal.reputation.hmm.model import Hmm
from gigsignal.reputation.hmm.sequences import Sequences
from gigsignal.reputation.kalman import Kalman
from gigsignal.reputation.model import Aggregation
from gigsignal.reputation.signals import Signals, Usual
from gigsignal.reputation.uncertainty import Uncertainty

_SMALL_SAMPLE = 40_000  # This many contracts are enough for the estimates that have only a few parameters.
_ACTIVE_DAYS = 365
_SCORE_SCALE = 1.2  # in standard deviations of active contractors' levels. Their scores then have one of about 0.18.
_LEAST_SCORE_SCALE = 0.05  # in standard deviations of a rating, for a market whose people hardly differ


@dataclass(frozen=True)
class Calibration:
    aggregation: Aggregation
    transitions: list[Array]
    occupancy: list[Array]
    informative: int
    """How many of the contracts had a history."""


def calibrate(
    contracts: pd.DataFrame, norms: Norms, calendar: Calendar, scalers: HmmScalers, hmms: Sequence[Hmm]
) -> Calibration:
    histories, usual = Histories(contracts, norms, calendar), Usual.of(contracts)
    signals, rows = Signals(histories, usual), np.arange(len(histories))
    blends = fit_blends(signals, rows) | {BAYESIAN: Blend.bayesian_average(usual, len(norms.vocabulary.learned))}
    some = histories.contracts[histories.contractors % (1 + len(histories) // _SMALL_SAMPLE) == 0]
    uncertainty = Uncertainty.of(Kalman.fit(Histories(some, norms, calendar)), norms.spread, blends[PUBLISHED])

    sequences = [scalers.sequences(histories, d) for d in range(len(hmms))]
    tracks = list(map(track, hmms, sequences))
    aggregation = Aggregation(
        blends,
        {name: _fit_deflation(signals, blends[name]) for name in (PUBLISHED, BAYESIAN)},
        uncertainty.calibrated(signals, blends[PUBLISHED]),
        Baselines.fit(histories, rows, usual, {HMM_ALONE: hmm_expectations(histories, hmms, tracks)}),
    )
    transitions, occupancy = map(list, zip(*map(_average_moves, sequences, tracks, hmms), strict=True))
    return Calibration(aggregation, transitions, occupancy, int((histories.earlier >= 0).sum()))


def _fit_deflation(signals: Signals, blend: Blend) -> Deflation:
    """Gives a score of 0.5 to the median contractor among those who were rated in the last year of training."""
    histories, now = signals.histories, signals.histories.rated.max()
    active = histories.last[histories.rated[histories.last] >= now - _ACTIVE_DAYS * DAY]
    levels = blend.levels(signals, active, np.full(len(active), now))
    return Deflation(
        float(np.median(levels)), max(_SCORE_SCALE * float(levels.std()), _LEAST_SCORE_SCALE * signals.usual.spread)
    )


def _average_moves(sequences: Sequences, tracked: Track, hmm: Hmm) -> tuple[np.ndarray, np.ndarray]:
    """Averages the transition matrix and the states' shares over contracts, by their weight in the competency."""
    rows = slice(None, None, 1 + len(sequences) // _SMALL_SAMPLE)
    presence = tracked.predicted[rows] * sequences.weights[rows, None] + 1e-12
    moves = special.softmax(hmm.parts.moves[..., :1] + hmm.parts.moves[..., 1:] @ sequences.z[rows].T, axis=1)
    averaged = np.einsum("kln,nk->kl", moves, presence / presence.sum(axis=0))
    return np.pad(averaged, ((0, 0), (1, 0))), presence.sum(axis=0) / presence.sum()
