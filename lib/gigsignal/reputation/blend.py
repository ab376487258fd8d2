"""Component C: turns a contractor's signals into a level, and a level into a rating and a score.

    level = newcomer + idle factor * (weighted sum of the contractor's signals)
    expected rating = within_scale(level + the skills' offset)

No weight on a rating is negative, and idle time is one factor on the whole gap from a newcomer. So a better rating
never lowers a reputation, and idle time only moves it toward a newcomer's. The sum splits into a term for each
competency and one for each skill, so SQL can finish it for any set of skills. Results are on [0, 1].
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import special

from gigsignal.numerics.time_units import DAY
from gigsignal.reputation.arrays import Array
from gigsignal.reputation.scale import NO_MARGIN, within_scale
from gigsignal.reputation.signals import IN_COMPETENCY, IN_SKILL, OF_MARKET, OVERALL, Signals, Usual
from gigsignal.reputation.skill_levels import Levels

PUBLISHED, BAYESIAN = "hmm_w2v", "bayesian_average"
RECORD = OVERALL | IN_COMPETENCY | IN_SKILL
END_MARGIN = 0.35
"""In standard deviations of a rating: how near the ends of the scale the expected rating begins to flatten."""
IDLE_POWER = 0.25
"""A year without work leaves 84% of the gap from a newcomer, and five years leave 64%."""

_IDLE_DAYS = 365


def idle_factor(idle: np.ndarray, power: float) -> np.ndarray:
    return (1 + idle / (_IDLE_DAYS * DAY)) ** -power


@dataclass(frozen=True)
class Blend:
    usual: Usual
    newcomer: float
    """A newcomer's level."""
    weights: dict[str, float]
    """By the signal's name. A signal that is not named has no weight."""
    skill_offsets: Array
    """[learned skills + 1]: each skill's offset while it has no recent ratings."""
    idle_power: float
    end_margin: float

    @classmethod
    def bayesian_average(cls, usual: Usual, learned_skills: int) -> "Blend":
        return cls(usual, usual.rating, {BAYESIAN: 1.0}, np.zeros(learned_skills + 1), 0.0, NO_MARGIN)

    def levels(self, signals: Signals, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """[rows, competencies]: the level in a skill that the contractor has not been rated in."""
        overall = signals.overall @ self._weights(OVERALL)
        gaps = overall[:, None] + signals.in_competencies @ self._weights(IN_COMPETENCY)
        return self.newcomer + gaps[rows] * idle_factor(times - signals.histories.rated[rows], self.idle_power)[:, None]

    def skill_shifts(self, signals: Signals, entries: np.ndarray, rows: np.ndarray, time: int) -> np.ndarray:
        """[entries]: what the record in a skill adds to the level. `rows` are the contractors' latest."""
        factor = idle_factor(time - signals.histories.rated[rows], self.idle_power)
        return factor * (signals.in_skills(entries, rows) @ self._weights(IN_SKILL))

    def offsets(self, market: Levels) -> np.ndarray:
        """How much higher than usual each set of skills is rated, at the time of the market's levels."""
        return market.unseen @ self.skill_offsets + market.stacked @ self._weights(OF_MARKET) / self.usual.spread

    def levels_before(self, signals: Signals) -> np.ndarray:
        """[contracts]: the contractor's level in each contract's skills, from what was known before its cutoff."""
        factor = idle_factor(signals.histories.idle_before, self.idle_power)
        return self.newcomer + factor * (signals.record_before @ self._weights(RECORD))

    def predict(self, signals: Signals) -> np.ndarray:
        return self.rating(self.levels_before(signals) + self.offsets(signals.market_before))

    def rating(self, levels: np.ndarray) -> np.ndarray:
        return within_scale(levels, 0, 1, self.end_margin)

    def _weights(self, names: Iterable[str]) -> np.ndarray:
        return self.usual.spread * np.array([self.weights.get(name, 0.0) for name in names])


@dataclass(frozen=True)
class Deflation:
    """The logistic curve from a level to `score`."""

    center: float
    scale: float

    def __call__(self, levels: np.ndarray) -> np.ndarray:
        return special.expit((levels - self.center) / self.scale)
