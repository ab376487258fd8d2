"""The blend's inputs: what is known of a contractor in each competency, at any time after one of their ratings."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gigsignal.reputation.histories import DRIFT_HALF_LIFE_DAYS, Histories, HmmScalers
from gigsignal.reputation.hmm.likelihood import track
from gigsignal.reputation.hmm.model import Hmm
from gigsignal.reputation.kalman import Kalman
from gigsignal.reputation.scans import DAY, fading

PARTS = ("decayed_means", "offsets", "competencies", "drift", "leniency", "outcomes", "time", "hmm")
"""The groups of signals, in the order in which the ablation adds them. No signal depends on a later group."""

OUTCOMES = ["details", "unfinished", "late", "over_budget"]
"""What else a contract says of the work: its detailed ratings less the overall one, and three kinds of failure."""

# For each memory: the share of the past that is kept at each contract, and the prior's weight in contracts.
_MEMORIES = {"short": (0.5, 1.0), "medium": (0.85, 2.0), "long": (0.98, 3.0)}
_HALF_LIVES = {"days": 10, "weeks": 60, "months": 365}
_ROWS_AT_ONCE = 2048


class Signal(NamedTuple):
    part: str
    name: str
    values: np.ndarray
    """[rows, competencies], or [rows, 1] where the competency makes no difference."""


class Signals:
    def __init__(self, histories: Histories, scalers: HmmScalers, hmms: Sequence[Hmm], kalman: Kalman) -> None:
        self.histories, self.kalman = histories, kalman
        self.tracks = [track(hmm, scalers.sequences(histories, d)) for d, hmm in enumerate(hmms)]
        self.beliefs = kalman.follow(histories)
        self._lasting = [*_averages(histories), *self._from_hmms(hmms)]
        self._recent = {}
        for name, days in _HALF_LIVES.items():
            values = np.c_[np.ones(len(histories)), histories.residual]
            self._recent[name] = histories.sums(values, fading(histories.gaps, days)[:, None])
        level = histories.calendar.level
        self._levels = {"weeks": level(14), "months": level(DRIFT_HALF_LIFE_DAYS), "all": level(30, pooled=True)}

    def declared(self) -> list[Signal]:
        """Lists the signals with empty values, for their names and parts."""
        return list(self._signals(np.empty(0, dtype=int), np.empty(0, dtype=int)))

    def at(self, rows: np.ndarray, times: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Yields (slice of `rows`, [competencies, rows, signals]): each history up to its row, seen at its time."""
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            signals = list(self._signals(rows[part], times[part]))
            stacked = np.empty((len(self.tracks), len(signals), len(rows[part])))
            for column, signal in enumerate(signals):
                stacked[:, column] = signal.values.T
            yield part, stacked.transpose(0, 2, 1)

    def _signals(self, rows: np.ndarray, times: np.ndarray) -> Iterator[Signal]:
        for signal in self._lasting:
            yield signal._replace(values=signal.values[rows])
        for name, level in self._levels.items():
            yield Signal("drift", f"market_{name}", level.at(times))
        idle = times - self.histories.rated[rows]
        yield Signal("time", "idle", np.log1p(idle / DAY)[:, None])
        for name, days in _HALF_LIVES.items():
            sums = self._recent[name][rows] * fading(idle, days)[:, None]
            yield Signal("time", f"rating_{name}", sums[:, 1:] / (sums[:, :1] + 1))
        mean, variance = self.kalman.forecast(self.beliefs, rows, idle)
        yield Signal("time", "kalman_mean", mean)
        yield Signal("time", "kalman_variance", variance)

    def _from_hmms(self, hmms: Sequence[Hmm]) -> Iterator[Signal]:
        states = [(tracked.following, hmm) for tracked, hmm in zip(self.tracks, hmms, strict=True)]
        means = np.column_stack([chances @ hmm.means for chances, hmm in states])
        squares = np.column_stack([chances @ (hmm.variances + hmm.means**2) for chances, hmm in states])
        yield Signal("hmm", "hmm_mean", means)
        yield Signal("hmm", "hmm_overall", means.mean(axis=1, keepdims=True))
        yield Signal("hmm", "hmm_spread", np.sqrt((squares - means**2).clip(min=0)))
        yield Signal("hmm", "hmm_lowest", np.column_stack([chances[:, 1] for chances, _ in states]))


def _averages(histories: Histories) -> Iterator[Signal]:
    h = histories
    series = [
        ("decayed_means", "rating", h.standard),
        ("decayed_means", "top", (h.ratings == 1) - 0.5),
        ("offsets", "skill_ease", h.standard - h.residual),
        ("offsets", "category_ease", h.contracts.category.map(h.norms.category_ease).to_numpy(float, na_value=0)),
        ("drift", "drift", h.drift),
        ("leniency", "leniency", h.leniency),
    ]
    values = np.column_stack([values for *_, values in series])
    for memory, (keep, prior) in _MEMORIES.items():
        means = h.means(values, keep, prior)
        for column, (part, name, _) in enumerate(series):
            yield Signal(part, f"{name}_{memory}", means[:, [column]])
    outcomes = h.contracts[OUTCOMES].to_numpy(float, na_value=0)
    for memory in ("medium", "long"):
        for name, means in zip(OUTCOMES, h.means(outcomes, *_MEMORIES[memory]).T, strict=True):
            yield Signal("outcomes", f"{name}_{memory}", means[:, None])
    moments = h.means(np.c_[h.standard, h.standard**2], 0.9)
    yield Signal("decayed_means", "spread", np.sqrt((moments[:, 1:] - moments[:, :1] ** 2).clip(min=0)))
    yield Signal("decayed_means", "tasks", np.log(h.counts))
    yield Signal("decayed_means", "newness", 1 / (1 + h.counts))
    yield Signal("competencies", "own_short", h.competency_means(h.residual, 0.7, 1))
    yield Signal("competencies", "own_long", h.competency_means(h.residual, 0.95, 2))
    yield Signal("competencies", "own_newness", 1 / (1 + h.sums(h.weights, 0.95**h.weights)))
    yield Signal("competencies", "own_share", h.means(h.weights, 0.8))
