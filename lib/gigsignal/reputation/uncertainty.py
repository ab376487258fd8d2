"""The variance of a contractor's level, on [0, 1]: the Kalman filter's in each competency, and each skill's own."""

from dataclasses import dataclass, replace

import numpy as np

from gigsignal.reputation.blend import Blend
from gigsignal.reputation.kalman import Kalman
from gigsignal.reputation.scale import CAUTION
from gigsignal.reputation.scans import running_sums
from gigsignal.reputation.signals import SKILL_MEMORIES, Signals

_RELIABILITIES = (0.02, 0.2)
_OWN_SHARE = 1 / 3  # The rest of a difference between skills is already in the filter's variance for the competency.
_COVERED = 0.8
_CORRECTIONS, _SLOPES = (0.5, 1.3), (0, 0.2)
_FEWEST_TO_CORRECT_ON = 200


@dataclass(frozen=True)
class Uncertainty:
    kalman: Kalman
    spread: float
    """The unit of the filter's ratings."""
    skill_prior: float
    """How many contracts in a skill explain half of the variance that is that skill's own."""
    narrowing: float = 1.0
    """The share of a newcomer's variance that the filter leaves is raised to this power."""

    @classmethod
    def of(cls, kalman: Kalman, spread: float, blend: Blend) -> "Uncertainty":
        """The more weight the blend gives to one rating in a skill, the more people must differ between skills."""
        weights = (blend.weights.get(f"skill_rating_{name}", 0) / (1 + m.prior) for name, m in SKILL_MEMORIES.items())
        return cls(kalman, spread, float(1 / np.clip(sum(weights), *_RELIABILITIES) - 1))

    def calibrated(self, signals: Signals, blend: Blend) -> "Uncertainty":
        """Corrects the variances so that, with the noise added, an 80% interval holds 80% of the next ratings.

        The filter takes ratings to be normal. Real ones have a long lower tail, and crowd at the top among the
        experienced. So the better known half of the contracts is corrected apart from the other.
        """
        variances, known = Variances(signals, self).before(), signals.histories.earlier >= 0
        noise = self.spread**2 * (self.kalman.noise + self.kalman.form)
        errors = np.abs(signals.histories.ratings - blend.predict(signals)) / np.sqrt(variances + noise)
        if known.sum() < _FEWEST_TO_CORRECT_ON:
            return self
        halves = np.array_split(np.flatnonzero(known)[np.argsort(variances[known], kind="stable")], 2)
        corrections = np.clip([np.quantile(errors[half], _COVERED) / CAUTION for half in halves], *_CORRECTIONS)
        left = np.array([np.log(variances[half] / self.newcomer_variance).mean() for half in halves])
        # A line through both halves: the logarithm of the correction against that of the share of variance left.
        slope = np.clip(np.diff(np.log(corrections)).item() / max(np.diff(left).item(), 1e-9), *_SLOPES)
        spread = self.spread * corrections[1] * np.exp(-slope * left[1])
        return replace(self, spread=float(spread), narrowing=float(1 + 2 * slope))

    @property
    def skill_variance(self) -> float:
        return _OWN_SHARE * self.spread**2 * self.kalman.noise / self.skill_prior

    @property
    def newcomer_variance(self) -> float:
        return self.spread**2 * self.kalman.entry_variance + self.skill_variance


class Variances:
    def __init__(self, signals: Signals, uncertainty: Uncertainty) -> None:
        self._histories, self._entries, self._uncertainty = signals.histories, signals.entries, uncertainty
        kalman, entries = uncertainty.kalman, signals.entries
        self._explained = kalman.follow(signals.histories)[0] / kalman.entry_variance
        counts = running_sums(np.ones((len(entries.rows), 1)), entries.first, kalman.remaining(entries.gaps)[:, None])
        self._in_skills = uncertainty.skill_variance * counts[:, 0] / (counts[:, 0] + uncertainty.skill_prior)

    def in_competencies(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """[rows, competencies]: the variance in a skill that the contractor has not been rated in."""
        own, left = self._uncertainty, 1 - self._explained[rows] * self._remaining(rows, times)[:, None]
        return own.spread**2 * own.kalman.entry_variance * left**own.narrowing + own.skill_variance

    def explained_by_skill(self, entries: np.ndarray, times: np.ndarray | int) -> np.ndarray:
        """[entries]: how much the record in a skill, up to each entry, takes off that."""
        return self._in_skills[entries] * self._remaining(self._entries.rows[entries], times)

    def before(self) -> np.ndarray:
        """[contracts]: the variance in each contract's skills, at its cutoff."""
        histories, entries = self._histories, self._entries
        cutoffs = histories.contracts.cutoff.to_numpy()
        explained = self.explained_by_skill(entries.earlier, cutoffs[entries.rows]) * (entries.earlier >= 0)
        known = (histories.weights * self.in_competencies(histories.earlier, cutoffs)).sum(axis=1)
        known -= entries.averaging @ explained
        return np.where(histories.earlier >= 0, known, self._uncertainty.newcomer_variance)

    def _remaining(self, rows: np.ndarray, times: np.ndarray | int) -> np.ndarray:
        return self._uncertainty.kalman.remaining((times - self._histories.rated[rows]).clip(min=0))
