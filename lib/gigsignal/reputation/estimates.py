"""Scores a bucket of whole contractors: before each contract, after each rating, and now."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gigsignal.reputation.blend import VARIANTS
from gigsignal.reputation.context import Calendar
from gigsignal.reputation.histories import Histories
from gigsignal.reputation.model import Aggregation, ReputationModel
from gigsignal.reputation.scans import DAY
from gigsignal.reputation.signals import Signals

PER_COMPETENCY = {
    "weight": "double",
    "expected_rating": "double",
    "score": "double",
    "uncertainty": "double",
    "state": "int",
    "evidence": "double",
}
"""`estimate` returns each of these once for each competency, as `weight_0`, `weight_1` and so on."""
PER_CONTRACT = ["expected_rating", "score", "uncertainty", "earlier_tasks", "running_mean", "bayesian_average"]
ABLATIONS = list(VARIANTS)[1:]


class Predictions(NamedTuple):
    """Predictions of each contract's rating on [0, 1], from what was known before its cutoff."""

    ratings: np.ndarray
    """[contracts, variants]."""
    expertise: np.ndarray
    uncertainty: np.ndarray


def expertise_at(signals: Signals, aggregation: Aggregation, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
    """[competencies, rows, variants], on [0, 1]."""
    norms = signals.histories.norms
    return (norms.mean + norms.spread * aggregation.blend.expertise(signals, rows, times)).clip(0, 1)


def uncertainty_at(signals: Signals, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
    """[rows, competencies]: the standard error of expertise on [0, 1]."""
    _, variance = signals.kalman.forecast(signals.beliefs, rows, times - signals.histories.rated[rows])
    return signals.histories.norms.spread * np.sqrt(variance)


def rows_for_today(histories: Histories, now: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows and times for today's estimates: each contractor's last row, and the end of `now`'s day."""
    return histories.last, np.full(len(histories.last), (now // DAY + 1) * DAY)


def predict(signals: Signals, aggregation: Aggregation) -> Predictions:
    histories, norms = signals.histories, signals.histories.norms
    earlier = histories.earlier
    known = earlier >= 0
    rows, times, weights = earlier[known], histories.contracts.cutoff.to_numpy()[known], histories.weights[known]
    expertise = np.repeat((histories.weights @ aggregation.entry)[:, None], len(VARIANTS), axis=1)
    expertise[known] = np.einsum("nd,dnv->nv", weights, expertise_at(signals, aggregation, rows, times))
    uncertainty = np.full(len(histories), norms.spread * np.sqrt(aggregation.kalman.entry_variance))
    uncertainty[known] = (weights * uncertainty_at(signals, rows, times)).sum(axis=1)
    offsets = norms.spread * (norms.vocabulary.means(histories.contracts.skills) @ aggregation.blend.offsets)
    return Predictions((expertise + offsets).clip(0, 1), expertise[:, 0], uncertainty)


def estimate(contracts: pd.DataFrame, calendar: Calendar, model: ReputationModel) -> pd.DataFrame:
    """Returns a row per contract, then today's row (no `post_id`) for each contractor, in the user's scale."""
    histories = Histories(contracts, model.norms, calendar)
    signals = Signals(histories, model.inputs, [c.fit.hmm for c in model.competencies], model.aggregation.kalman)
    predictions = predict(signals, model.aggregation)
    counts, totals = histories.earlier_ratings()
    before = histories.contracts[["post_id", "split", "given_rating"]].assign(
        **dict(zip(["expected_rating", *ABLATIONS], model.to_scale(predictions.ratings).T, strict=True)),
        **{name: model.to_scale(values) for name, values in model.baselines.raw(counts, totals).items()},
        score=model.deflation(predictions.expertise),
        uncertainty=model.span * predictions.uncertainty,
        earlier_tasks=counts,
    )

    last, now = rows_for_today(histories, calendar.now)
    rows, times = np.r_[np.arange(len(histories)), last], np.r_[histories.rated, now]
    expertise = expertise_at(signals, model.aggregation, rows, times)[:, :, 0]
    after = {
        "weight": histories.weights[rows].T,
        "expected_rating": model.to_scale(expertise),
        "score": model.deflation(expertise),
        "uncertainty": model.span * uncertainty_at(signals, rows, times).T,
        "state": [tracked.following.argmax(axis=1)[rows] for tracked in signals.tracks],
        "evidence": histories.sums(histories.weights)[rows].T,
    }
    columns = {f"{name}_{d}": column for name, values in after.items() for d, column in enumerate(values)}
    keys = histories.contracts[["contractor_id", "rated", "ended", "ongoing"]].iloc[rows].reset_index(drop=True)
    keys.loc[len(histories) :, "ended"] = np.maximum.reduceat(
        histories.contracts.ended.to_numpy(), np.flatnonzero(histories.first)
    )
    return pd.concat([keys, before, pd.DataFrame(columns)], axis=1)
