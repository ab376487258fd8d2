"""Fits the blend. Its parts and penalties are chosen on later ratings than they are fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import sparse, special, stats

from gigsignal.reputation.blend import BAYESIAN, END_MARGIN, IDLE_POWER, PUBLISHED, RECORD, Blend, idle_factor
from gigsignal.reputation.ridge import Moments, Prior, Reduced
from gigsignal.reputation.scale import within_scale
from gigsignal.reputation.signals import OF_MARKET, PARTS, UNSIGNED, Signals

ABLATIONS = {PARTS[0]: PARTS[:1], **{f"plus_{part}": PARTS[: index + 2] for index, part in enumerate(PARTS[1:])}}

_TERMS = {"newcomer": {PARTS[0]}, **RECORD, **OF_MARKET}
# With little data, the blend stays near a shrunk mean of ratings, plus the level of the next contract's skills.
_PRIOR_WEIGHTS = {"rating_long": 0.4, "rating_medium": 0.2, "skills_level_months": 0.4, "skills_level_years": 0.5}
_LEAST_WEIGHTS = {"rating_long": 0.05, **dict.fromkeys(("newcomer", *UNSIGNED), -np.inf)}
_FIRST_CONTRACT_WEIGHT = 0.2  # First contracts are many and noisy, and reputations are about people with a record.
_FLATTEST_SLOPE = 0.05
_STEPS = 3
_SKILL_PENALTIES = (2.0, 200.0)
_PERIOD_ENDS = np.arange(8, 16) / 16  # The earlier half of the ratings, and then eight periods.
_PERIODS_PER_FIT = 4
_FEWEST_TO_CHOOSE_ON = 200
_OPTIONAL_PARTS = PARTS[PARTS.index("drift") :]  # The earlier ones are what the tables are for.
_CLEAR_GAIN = 2.0  # standard errors
_STRONGER = (3, 10, 30)


@dataclass(frozen=True)
class _Choice:
    parts: tuple[str, ...] = PARTS
    penalty: float = 10.0
    skill_penalty: float = 10.0

    def solve(self, reduced: Reduced) -> tuple[np.ndarray, np.ndarray]:
        used = np.array([needs <= set(self.parts) and name != BAYESIAN for name, needs in _TERMS.items()])
        means, least = (np.array([given.get(name, 0) for name in _TERMS]) for given in (_PRIOR_WEIGHTS, _LEAST_WEIGHTS))
        return reduced.solve(Prior(means, np.r_[1.0, np.full(len(_TERMS) - 1, self.penalty)], least), used)


def fit_blends(signals: Signals, rows: np.ndarray) -> dict[str, Blend]:
    """The published blend and the ablations, fitted to the ratings of these contracts."""
    problem, choice = _Problem(signals, rows), _Choice()
    for _ in range(_STEPS):
        choice = replace(choice, skill_penalty=problem.improve(choice))
    choice = _choose(problem, choice)
    problem.improve(choice)
    reduced = cache(problem.moments().reduced)
    choices = {PUBLISHED: choice, **{name: replace(choice, parts=parts) for name, parts in ABLATIONS.items()}}
    return {
        name: problem.blend(*each.solve(reduced(each.skill_penalty if "offsets" in each.parts else None)))
        for name, each in choices.items()
    }


class _Problem:
    """Least squares through the curve that keeps ratings within the scale, as a series of weighted linear problems."""

    def __init__(self, signals: Signals, rows: np.ndarray) -> None:
        histories, self._usual = signals.histories, signals.usual
        self.rated, self.has_record = histories.rated[rows], histories.earlier[rows] >= 0
        record = idle_factor(histories.idle_before, IDLE_POWER)[:, None] * signals.record_before
        self._terms = np.c_[np.ones(len(record)), record, signals.market_before.stacked / self._usual.spread][rows]
        self._mixtures = signals.market_before.unseen[rows]
        self._ratings = self._targets = signals.standard[rows]
        self._slopes = np.ones(len(rows))

    def moments(self, among: np.ndarray | slice = slice(None)) -> Moments:
        weights = (self._slopes * np.where(self.has_record, 1, np.sqrt(_FIRST_CONTRACT_WEIGHT)))[among]
        terms, mixtures = self._terms[among], sparse.diags_array(weights) @ self._mixtures[among]
        return Moments.of(weights[:, None] * terms, mixtures, weights * self._targets[among])

    def improve(self, choice: _Choice) -> float:
        """Fits, and replaces the curve by its tangent there, as Gauss-Newton does. Returns a likelier skill penalty."""
        moments, (low, high) = self.moments(), (np.array([0, 1]) - self._usual.rating) / self._usual.spread
        weights, offsets = choice.solve(moments.reduced(choice.skill_penalty))
        levels = self._terms @ weights + self._mixtures @ offsets
        slopes = special.expit((levels - low) / END_MARGIN) - special.expit((levels - high) / END_MARGIN)
        errors = self._ratings - within_scale(levels, low, high, END_MARGIN)
        self._slopes = slopes.clip(min=_FLATTEST_SLOPE)
        self._targets = levels + errors / self._slopes
        likelier = moments.likelier_penalty(choice.skill_penalty, offsets, float(np.mean(errors**2)))
        return float(np.clip(likelier, *_SKILL_PENALTIES))

    def blend(self, weights: np.ndarray, offsets: np.ndarray) -> Blend:
        usual, named = self._usual, {name: float(w) for name, w in zip(_TERMS, weights, strict=True) if w}
        newcomer = usual.rating + usual.spread * named.pop("newcomer", 0)
        return Blend(usual, newcomer, named, usual.spread * offsets, IDLE_POWER, usual.spread * END_MARGIN)


def _choose(problem: _Problem, choice: _Choice) -> _Choice:
    """Tries one change at a time, and keeps it if later periods are then clearly better predicted from earlier ones."""
    periods = np.searchsorted(np.quantile(problem.rated, _PERIOD_ENDS), problem.rated)
    if np.count_nonzero(problem.has_record & (periods > 0)) < _FEWEST_TO_CHOOSE_ON:
        return choice

    first, *later = (problem.moments(np.flatnonzero(periods == at)) for at in range(len(_PERIOD_ENDS) + 1))

    @cache
    def before_each(skill_penalty: float) -> list[Reduced]:
        return [sum(later[:start], first).reduced(skill_penalty) for start in range(0, len(later), _PERIODS_PER_FIT)]

    def errors(tried: _Choice) -> np.ndarray:
        fits = [tried.solve(earlier) for earlier in before_each(tried.skill_penalty)]
        return np.array([period.squared_error(*fits[at // _PERIODS_PER_FIT]) for at, period in enumerate(later)])

    def changes() -> Iterator[_Choice]:
        for name in ("penalty", "skill_penalty"):
            start = getattr(choice, name)
            yield from (replace(choice, **{name: factor * start}) for factor in _STRONGER)
        for part in reversed(_OPTIONAL_PARTS):
            yield replace(choice, parts=tuple(other for other in choice.parts if other != part))

    least = errors(choice)
    for changed in changes():
        found = errors(changed)
        if (gains := least - found).mean() > _CLEAR_GAIN * stats.sem(gains):
            choice, least = changed, found
    return choice
