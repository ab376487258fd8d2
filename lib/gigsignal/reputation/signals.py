"""The blend's inputs: a contractor's record overall, in each competency and in each skill, just after each rating.

Every signal is in standard deviations of a rating. None falls when one of the contractor's own ratings rises.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from gigsignal.history.ledger import Ledger
from gigsignal.reputation.competencies import MIN_SPREAD
from gigsignal.reputation.histories import LENIENCY_PRIOR_COUNT, Histories
from gigsignal.reputation.scans import fading, running_sums
from gigsignal.reputation.skill_levels import HALF_LIFE_DAYS, Levels, SkillLevels

PARTS = ("decayed_means", "offsets", "competencies", "skills", "drift", "leniency", "outcomes", "time")
"""The groups of signals, in the order in which the ablation adds them."""
FAILURES = ["unfinished", "late", "over_budget"]
ANY_SKILL = -1


class Memory(NamedTuple):
    """How a mean forgets, and how many contracts' worth of the usual rating it starts with."""

    prior: float
    kept_by_contract: float = 1.0
    half_life_days: float = np.inf

    def kept(self, gaps: np.ndarray) -> np.ndarray:
        return self.kept_by_contract * fading(gaps, self.half_life_days)


MEMORIES = {
    "short": Memory(1, 0.5),
    "medium": Memory(2, 0.85),
    "long": Memory(3, 0.98),
    "career": Memory(12, 0.995),
    "weeks": Memory(1, half_life_days=30),
    "months": Memory(2, half_life_days=180),
}
COMPETENCY_MEMORY = Memory(2, 0.95)
SKILL_MEMORIES = {"short": Memory(1, 0.7), "long": Memory(2, 0.95), "weeks": Memory(1, half_life_days=30)}

# What each contract adds to a mean, and the part that it belongs to. Higher is better, so some are negated.
_SERIES = {
    "rating": "decayed_means",
    "top": "decayed_means",
    "high": "decayed_means",
    "hard_skills": "drift",
    "hard_weeks": "drift",
    "hard_years": "drift",
    "strict_employer": "leniency",
    "details": "outcomes",
    **{f"not_{failure}": "outcomes" for failure in FAILURES},
}
_NARROW_SERIES = list(_SERIES)[:4]  # Competencies and skills have too few contracts for the others.
_EXPERIENCE_PRIOR = 3.0
_HIGH = 0.3  # `high` counts only how far a rating is above this, so that it ignores a rare disaster.


def _declared(prefix: str, part: str, series: Iterable[str], memories: dict[str, Memory]) -> dict[str, set[str]]:
    """Signals' names, each with the parts that it needs. A mean of `practice` says how much evidence there is."""
    return {
        f"{prefix}{name}_{label}": {part, _SERIES.get(name, part), "time" if memory.half_life_days < np.inf else part}
        for label, memory in memories.items()
        for name in series
    }


OVERALL = {
    **_declared("", PARTS[0], _SERIES, MEMORIES),
    **{name: {PARTS[0]} for name in ("bayesian_average", "has_worked", "experience")},
}
IN_COMPETENCY = _declared("competency_", "competencies", _NARROW_SERIES, {"long": COMPETENCY_MEMORY})
IN_SKILL = _declared("skill_", "skills", ["practice", *_NARROW_SERIES], SKILL_MEMORIES)
UNSIGNED = ["has_worked", "experience", *(name for name in OVERALL | IN_COMPETENCY | IN_SKILL if "hard_skills" in name)]
"""These depend on none of the contractor's own ratings, so their weights may be negative."""
OF_MARKET = {f"{scope}_level_{label}": {"drift"} for scope in ("skills", "market") for label in HALF_LIFE_DAYS}
"""These describe the next contract's skills and date, whoever does it."""


@dataclass(frozen=True)
class Usual:
    """What signals are measured from, and shrunk toward. Ratings are on [0, 1]."""

    rating: float
    spread: float
    contracts: float
    """The mean number of rated contracts that a contractor has."""
    top_share: float = 0.0
    high: float = 0.0
    failure_shares: tuple[float, ...] = (0.0,) * len(FAILURES)
    has_details: bool = False

    @classmethod
    def of(cls, contracts: pd.DataFrame) -> "Usual":
        ratings = contracts.rating.to_numpy()
        mean, spread = float(ratings.mean()), max(float(ratings.std()), MIN_SPREAD)
        return cls(
            mean,
            spread,
            len(contracts) / contracts.contractor_id.nunique(),
            float(np.mean(ratings == 1)),
            float(np.maximum((ratings - mean) / spread, _HIGH).mean()),
            tuple(contracts[FAILURES].astype(float).mean().fillna(0)),
            bool(contracts.details.notna().any()),
        )


class SkillEntries(NamedTuple):
    """An entry for each known skill of each contract, sorted by contractor, skill and time.

    Every contract also has an entry for `ANY_SKILL`. That record stands in where no skill is asked for.
    """

    rows: np.ndarray
    skills: np.ndarray
    """Positions in the vocabulary's `names`, or `ANY_SKILL`."""
    first: np.ndarray
    """Whether the entry is its contractor's first in the skill."""
    gaps: np.ndarray
    """The time since the entry before, or 0."""
    earlier: np.ndarray
    """The contractor's last entry in the skill that the contract's prediction may use, or -1."""
    averaging: sparse.csr_array
    """[contracts, entries]: takes the mean over each contract's skills."""


class Signals:
    def __init__(self, histories: Histories, usual: Usual) -> None:
        self.histories, self.usual = histories, usual
        self._mixtures = histories.norms.vocabulary.means(histories.contracts.skills)
        self.standard = (histories.ratings - usual.rating) / usual.spread
        self._levels = SkillLevels(histories.calendar, usual.rating)
        series = self._series()
        narrow = series[:, : len(_NARROW_SERIES)]
        self.overall = self._overall(series)
        """[contracts, OVERALL]."""
        memory = COMPETENCY_MEMORY.kept_by_contract, COMPETENCY_MEMORY.prior
        self.in_competencies = np.dstack([histories.competency_means(values, *memory) for values in narrow.T])
        """[contracts, competencies, IN_COMPETENCY]."""
        self.entries = entries = _skill_entries(histories)
        values = np.c_[np.ones(len(histories)), narrow][entries.rows]
        self._skill_sums = [
            running_sums(values, entries.first, memory.kept(entries.gaps)[:, None])
            for memory in SKILL_MEMORIES.values()
        ]

    def in_skills(self, entries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[entries, IN_SKILL]: the record in a skill up to each entry, as it stood at its contractor's later row."""
        since = (self.histories.rated[rows] - self.histories.rated[self.entries.rows[entries]]).clip(min=0)
        means = []
        for memory, sums in zip(SKILL_MEMORIES.values(), self._skill_sums, strict=True):
            faded = sums[entries] * fading(since, memory.half_life_days)[:, None]
            means.append(faded / (faded[:, :1] + memory.prior))
        return np.hstack(means)

    @cached_property
    def record_before(self) -> np.ndarray:
        """[contracts, OVERALL + IN_COMPETENCY + IN_SKILL]: the record that each prediction may use. 0 for a first."""
        histories, entries = self.histories, self.entries
        earlier = histories.earlier
        in_skills = self.in_skills(entries.earlier, earlier[entries.rows]) * (entries.earlier >= 0)[:, None]
        in_competencies = np.einsum("nd,nds->ns", histories.weights, self.in_competencies[earlier])
        return np.c_[self.overall[earlier], in_competencies, entries.averaging @ in_skills] * (earlier >= 0)[:, None]

    @cached_property
    def market_before(self) -> Levels:
        return self._levels.at(self._mixtures, self.histories.contracts.cutoff.to_numpy())

    def _series(self) -> np.ndarray:
        """[contracts, _SERIES]."""
        contracts, usual = self.histories.contracts, self.usual
        others = self._levels.among_others(self._mixtures, contracts, self.histories.contractors)
        leniency = (contracts.peer_ratings - contracts.peers * usual.rating) / (contracts.peers + LENIENCY_PRIOR_COUNT)
        rating = self.standard - others.skills[:, -1] / usual.spread  # An easy skill does not flatter its people.
        details = rating + contracts.details.to_numpy(float, na_value=0) / usual.spread
        failures = contracts[FAILURES].to_numpy(float) - np.array(usual.failure_shares)
        return np.c_[
            rating,
            (self.histories.ratings == 1) - usual.top_share,
            np.maximum(self.standard, _HIGH) - usual.high,
            -np.c_[others.skills[:, -1], others.market[:, 0], others.market[:, -1], leniency] / usual.spread,
            details * usual.has_details,
            -np.nan_to_num(failures),
        ]

    def _overall(self, series: np.ndarray) -> np.ndarray:
        histories, counts = self.histories, self.histories.counts
        return np.hstack(
            [
                *(histories.means(series, m.kept(histories.gaps)[:, None], m.prior) for m in MEMORIES.values()),
                histories.means(self.standard, 1, self.usual.contracts),
                np.ones_like(counts),
                counts / (counts + _EXPERIENCE_PRIOR),
            ]
        )


def _skill_entries(histories: Histories) -> SkillEntries:
    vocabulary = histories.norms.vocabulary
    rows, skills = vocabulary.known(histories.contracts.skills)
    counts = np.bincount(rows, minlength=len(histories))
    shares = np.r_[1 / counts[rows], counts == 0]
    rows, skills = np.r_[rows, np.arange(len(histories))], np.r_[skills, np.full(len(histories), ANY_SKILL)]
    pairs = histories.contractors[rows] * (len(vocabulary.names) + 1) + skills - ANY_SKILL
    order = np.argsort(pairs, kind="stable")
    rows, skills, shares, pairs = rows[order], skills[order], shares[order], pairs[order]
    first, rated = np.diff(pairs, prepend=-1) != 0, histories.rated[rows]
    earlier = Ledger(pairs, rated).latest(pairs, histories.contracts.cutoff.to_numpy()[rows])
    averaging = sparse.csr_array((shares, (rows, np.arange(len(rows)))), (len(histories), len(rows)))
    return SkillEntries(rows, skills, first, np.diff(rated, prepend=0) * ~first, earlier, averaging)
