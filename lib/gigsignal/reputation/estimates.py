"""Scores a bucket of whole contractors: before each contract, after each rating, and today. In the user's scale."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from gigsignal.reputation.baselines import BASELINES, HMM_ALONE, hmm_expectations
from gigsignal.reputation.context import Calendar
from gigsignal.reputation.histories import Histories
from gigsignal.reputation.hmm.likelihood import track
from gigsignal.reputation.model import ReputationModel
from gigsignal.reputation.scale import CAUTION
from gigsignal.reputation.signals import ANY_SKILL, Signals
from gigsignal.reputation.uncertainty import Variances

PER_COMPETENCY = ["weight", "level", "uncertainty", "state", "evidence"]
"""`Estimates.rows` has each of these once for each competency, as `weight_0`, `weight_1` and so on."""
PER_CONTRACT = ["expected_rating", "score", "uncertainty", "earlier_tasks", *BASELINES]
PER_CONTRACTOR = ["overall_shift", "overall_variance_explained"]


class Estimates(NamedTuple):
    rows: pd.DataFrame
    """A row for each contract, and then today's row, with no `post_id`, for each contractor."""
    skills: pa.ListArray
    """For each of those rows, a list of the contractor's records in skills. Only today's rows have any."""


def estimate(contracts: pd.DataFrame, calendar: Calendar, model: ReputationModel) -> Estimates:
    histories = Histories(contracts, model.norms, calendar)
    signals = Signals(histories, model.blend.usual)
    variances = Variances(signals, model.aggregation.uncertainty)
    hmms = [competency.fit.hmm for competency in model.competencies]
    tracks = [track(hmm, model.inputs.sequences(histories, d)) for d, hmm in enumerate(hmms)]
    before = _before(signals, variances, model, hmm_expectations(histories, hmms, tracks))

    count, last = len(histories), histories.last
    rows, times = np.r_[np.arange(count), last], np.r_[histories.rated, np.full(len(last), calendar.now)]
    levels, variance = model.blend.levels(signals, rows, times), variances.in_competencies(rows, times)
    after = {
        "weight": histories.weights[rows].T,
        "level": model.to_scale(levels.T),
        "uncertainty": model.span * np.sqrt(variance.T),
        "state": [tracked.following.argmax(axis=1)[rows].astype(np.int32) for tracked in tracks],
        "evidence": histories.sums(histories.weights)[rows].T,
    }
    columns = {f"{name}_{d}": column for name, values in after.items() for d, column in enumerate(values)}
    keys = histories.contracts[["contractor_id", "rated", "ended", "ongoing"]].iloc[rows].reset_index(drop=True)
    keys.loc[count:, "ended"] = np.maximum.reduceat(keys.ended.to_numpy()[:count], np.flatnonzero(histories.first))
    overall, skills = _today_in_skills(signals, variances, model, levels[count:], variance[count:])
    return Estimates(
        pd.concat([keys, before, overall.set_axis(keys.index[count:]), pd.DataFrame(columns)], axis=1), skills
    )


def _before(signals: Signals, variances: Variances, model: ReputationModel, of_hmms: np.ndarray) -> pd.DataFrame:
    """Each contract's predictions, from what was known before its cutoff."""
    histories, blends, baselines = signals.histories, model.aggregation.blends, model.aggregation.baselines
    ratings = {
        name: baselines.calibrated(name, of_hmms) if name == HMM_ALONE else blends[name].predict(signals)
        for name in model.compared
    }
    ratings |= baselines.raw(histories) | {"expected_rating": model.blend.predict(signals)}
    return histories.contracts[["post_id", "split", "given_rating"]].assign(
        **{name: model.to_scale(values) for name, values in ratings.items()},
        score=model.deflation(model.blend.levels_before(signals)),
        uncertainty=model.span * np.sqrt(variances.before()),
        earlier_tasks=histories.earlier_ratings()[0],
    )


def _today_in_skills(
    signals: Signals, variances: Variances, model: ReputationModel, levels: np.ndarray, variance: np.ndarray
) -> tuple[pd.DataFrame, pa.ListArray]:
    """Each contractor's `PER_CONTRACTOR`, and `Estimates.skills`. The arrays are [contractors, competencies]."""
    histories, entries, blend, now = signals.histories, signals.entries, model.blend, signals.histories.calendar.now
    starts, ends = np.flatnonzero(entries.first), np.flatnonzero(np.roll(entries.first, -1))
    owners, skills = histories.contractors[entries.rows[ends]], entries.skills[ends]
    shifts = blend.skill_shifts(signals, ends, histories.last[owners], now)
    explained, named = variances.explained_by_skill(ends, now), skills != ANY_SKILL

    vocabulary = model.norms.vocabulary
    weights = (vocabulary.mixtures @ model.norms.weights)[skills]
    offsets = model.offsets(histories.calendar)[skills]
    level = (weights * levels[owners]).sum(axis=1) + shifts
    error = np.sqrt((weights * variance[owners]).sum(axis=1) - explained)
    numbers = histories.counts[entries.rows, 0].astype(np.int32)
    records = {
        "skill": pa.array(vocabulary.names, pa.string()).take(pa.array(skills, mask=~named)),
        "ended": np.maximum.reduceat(histories.contracts.ended.to_numpy()[entries.rows], starts),
        "expected_rating": model.to_scale(blend.rating(level + offsets)),
        "cautious_rating": model.to_scale(blend.rating(level + offsets - CAUTION * error)),
        "score": model.deflation(level),
        "uncertainty": model.span * error,
        "level_shift": model.span * shifts,
        "variance_explained": model.span**2 * explained,
        "contract_numbers": pa.ListArray.from_arrays(np.r_[starts, len(numbers)], numbers),
    }
    sizes = np.r_[np.zeros(len(histories) + 1, int), np.bincount(owners[named], minlength=len(histories.last))]
    nested = pa.StructArray.from_arrays(list(records.values()), list(records)).filter(named)
    overall = np.c_[model.span * shifts, model.span**2 * explained][~named]
    return pd.DataFrame(overall, columns=PER_CONTRACTOR), pa.ListArray.from_arrays(sizes.cumsum(), nested)
