"""What is added up over a contractor's history, and the attributes that the totals give.

A run and the scorer find the totals in different ways, and share everything else.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from gigsignal.history.columns import numbers
from gigsignal.settings.input_tables import SUB_RATINGS

RECENT_DAYS, YEAR_DAYS = 90, 365
_TOP_EARNING_SCORE = 10
_PRIOR_RATINGS = 0.5
"""A fading mean rating counts the bidder's overall mean as this many fresh ratings."""


def job_facts(contracts: pa.Table) -> list[np.ndarray]:
    """What each contract adds to the totals of `job_attributes`, once it has ended."""
    completed, on_time, on_budget = (numbers(contracts[name]) for name in ("completed", "on_time", "on_budget"))
    delivered = completed != 0
    facts = [np.ones(len(completed)), completed == 1, completed == 0]
    return facts + [delivered & fact for flag in (on_time, on_budget) for fact in (flag == 1, flag >= 0)]


def job_attributes(totals: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    jobs, done, undone, timely, timed, within, budgeted = totals
    yield "job_count", jobs
    yield "completed_job_count", done
    yield "uncompleted_job_count", undone
    yield "completion_rate", done / (done + undone)
    yield "on_time_rate", timely / timed
    yield "on_budget_rate", within / budgeted


def review_facts(contracts: pa.Table) -> list[np.ndarray]:
    """What each contract adds to the totals of `review_attributes`, once it has been rated."""
    ratings = [numbers(contracts[name]) for name in ("rating", *SUB_RATINGS)]
    given = [~np.isnan(rating) for rating in ratings]
    for_uncompleted = given[0] & (numbers(contracts["completed"]) == 0)
    return [for_uncompleted, *given, *map(np.nan_to_num, ratings)]


def review_attributes(totals: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    counts, sums = np.split(totals[1:], 2)
    yield "uncompleted_review_count", totals[0]
    yield "review_count", counts[0]
    yield from zip(("overall_reputation", *SUB_RATINGS), np.where(counts > 0, sums / counts, np.nan), strict=True)


def earning_score(earned: np.ndarray) -> np.ndarray:
    return np.clip(np.log1p(earned), 0, _TOP_EARNING_SCORE)


def hire_record(hires: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.log((hires + 1) / (expected + 1))


def fading_rating(ratings: np.ndarray, weights: np.ndarray, overall: np.ndarray) -> np.ndarray:
    """From the faded sum of the ratings, and the sum of their weights."""
    return (ratings + _PRIOR_RATINGS * overall) / (weights + _PRIOR_RATINGS)
