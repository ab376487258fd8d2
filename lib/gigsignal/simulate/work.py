"""The true model of ratings: expertise that drifts continuously, and the inflated ratings that it earns."""

import math

import numpy as np

from gigsignal.simulate.catalogue import (
    BIDDING,
    DAY,
    FAMILY_CATEGORY,
    FAMILY_SHARE,
    SKILL_FAMILY,
    SKILL_WEIGHTS,
    SKILLS,
    SNAPSHOT,
    WEEK,
    YEAR,
)
from gigsignal.simulate.columns import Columns, sigmoid, skill_pairs

SUB_RATINGS = ("communication", "expertise", "rehiring", "professionalism", "quality")

_FORM_KEPT_WEEKLY = math.exp(-1 / 52)
# A sub-rating loses one of its five stars for each of these that the employer's impression falls below.
_STAR_CUTS = np.array([-0.3, -0.95, -1.45, -1.9, -2.7])
_IMPRESSION_NOISE, _SUB_RATING_NOISE = 0.8, 0.25
_FAILURE_PENALTY = 1.1
_RATED_IF_COMPLETED, _RATED_IF_FAILED = 0.88, 0.55
_erf = np.vectorize(math.erf, otypes=[float])


class ContractSimulator:
    """Turns hires into contracts."""

    def __init__(self, rng: np.random.Generator, contractors: Columns) -> None:
        count, families = len(contractors["talent"]), len(FAMILY_CATEGORY)
        by_category = rng.normal(0, 0.2, (count, FAMILY_CATEGORY.max() + 1))[:, FAMILY_CATEGORY]
        self._aptitude = 0.42 * contractors["talent"][:, None] + by_category + rng.normal(0, 0.22, (count, families))
        self._aptitude[np.arange(count), contractors["families"][:, 0]] += 0.15
        self._yearly_trend = rng.normal(0, 0.08, (count, families))
        self._form = rng.standard_normal(count)
        self._skill_offset = rng.normal(0, 0.18, families)[SKILL_FAMILY] + rng.normal(0, 0.22, len(SKILLS))
        # The offsets average 0 over the skills in demand, so that the mean rating does not depend on the seed.
        self._skill_offset -= FAMILY_SHARE @ SKILL_WEIGHTS @ self._skill_offset

    def pass_week(self, rng: np.random.Generator) -> None:
        """Everybody's form takes a step of an Ornstein-Uhlenbeck process."""
        shock = rng.standard_normal(len(self._form))
        self._form = _FORM_KEPT_WEEKLY * self._form + math.sqrt(1 - _FORM_KEPT_WEEKLY**2) * shock

    def draw_contracts(self, rng: np.random.Generator, hires: Columns) -> Columns:
        """The hires, with their outcomes and truth. What happens after the snapshot is NaN."""
        count = len(hires["pool"])
        expertise, impression = self._expertise_and_impression(hires)
        completion = sigmoid(2.15 + 0.9 * expertise)
        completed = rng.random(count) < completion
        on_time = rng.random(count) < sigmoid(1.8 + 0.9 * expertise)
        on_budget = rng.random(count) < sigmoid(2.6 + 0.7 * expertise)

        days = hires["period_days"] * np.where(on_time, rng.uniform(0.5, 1, count), rng.uniform(1.1, 3, count))
        # Work starts after the last bid of the post's week, so no hire can change a pool that is drawn with it.
        ended_at = hires["posted_at"] + WEEK + BIDDING + np.ceil(days * DAY)
        rated_at = ended_at + np.floor(14 * DAY * rng.random(count) ** 4)
        ended = ended_at <= SNAPSHOT
        rated = (rated_at <= SNAPSHOT) & (
            rng.random(count) < np.where(completed, _RATED_IF_COMPLETED, _RATED_IF_FAILED)
        )

        agreed = hires["price"] * np.where(hires["hourly"], np.ceil(days * rng.lognormal(0.3, 0.6, count)), 1)
        paid = np.where(completed, np.where(on_budget, 1, rng.uniform(1.1, 1.6, count)), rng.choice([0, 0.25], count))
        felt = rng.normal(impression - _FAILURE_PENALTY * ~completed, _IMPRESSION_NOISE)
        stars = (rng.normal(felt, _SUB_RATING_NOISE, (len(SUB_RATINGS), count))[..., None] >= _STAR_CUTS).sum(-1)
        return hires | {
            **_only_if(ended, ended_at=ended_at, completed=completed, amount=np.round(agreed * paid, 2)),
            **_only_if(ended & completed, on_time=on_time, on_budget=on_budget),
            **_only_if(rated, rated_at=rated_at, rating=stars.mean(0), **dict(zip(SUB_RATINGS, stars, strict=True))),
            "true_expertise": expertise,
            "expected_rating": _expected_rating(impression, completion),
        }

    def _expertise_and_impression(self, hires: Columns) -> tuple[np.ndarray, np.ndarray]:
        """Expertise at the post's skills, and the mean impression that it leaves on this employer at this date."""
        who, years = hires["contractor_id"], (hires["posted_at"] - SNAPSHOT / 2) / YEAR
        row, skill = skill_pairs(hires["skills"])
        place, skill_count = (who[row], SKILL_FAMILY[skill]), np.bincount(row)
        at_skills = np.bincount(row, self._aptitude[place] + self._yearly_trend[place] * years[row]) / skill_count
        expertise = at_skills + 0.38 * self._form[who] + 0.2 * np.tanh(hires["job_count"] / 10) - 0.25
        offset = np.bincount(row, self._skill_offset[skill]) / skill_count
        return expertise, expertise + offset + 0.3 * hires["leniency"] + 0.07 * years


def _only_if(known: np.ndarray, **columns: np.ndarray) -> Columns:
    return {name: np.where(known, column, np.nan) for name, column in columns.items()}


def _expected_rating(impression: np.ndarray, completion: np.ndarray) -> np.ndarray:
    """The mean rating, given that there is one, before it is known whether the job gets done."""
    spread = math.hypot(_IMPRESSION_NOISE, _SUB_RATING_NOISE)
    means = np.stack([impression, impression - _FAILURE_PENALTY])
    stars = (0.5 + 0.5 * _erf((means[..., None] - _STAR_CUTS) / (spread * math.sqrt(2)))).sum(-1)
    weights = np.stack([completion * _RATED_IF_COMPLETED, (1 - completion) * _RATED_IF_FAILED])
    return (stars * weights).sum(0) / weights.sum(0)
