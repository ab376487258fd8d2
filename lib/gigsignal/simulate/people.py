"""The contractors and employers of a market, with the traits that its tables never show."""

import numpy as np

from gigsignal.simulate import catalogue
from gigsignal.simulate.catalogue import FAMILY_SHARE, SKILL_WEIGHTS, SNAPSHOT, YEAR
from gigsignal.simulate.columns import Columns, sigmoid

FAMILY_EFFORT = np.array([0.6, 0.25, 0.15], dtype=np.float32)
"""How a contractor's bids divide among their three families of skills."""

_ONE_AGENCY_IN = 40_000


def draw_contractors(rng: np.random.Generator, count: int) -> Columns:
    talent = rng.standard_normal(count)
    activity = rng.standard_normal(count)
    families = _families_of_work(rng, count)
    profile_sizes = np.clip(np.rint(rng.lognormal(2.1, 0.57, count)), 1, 61).astype(int)
    profile_weights = sum(effort * SKILL_WEIGHTS[families[:, i]] for i, effort in enumerate(FAMILY_EFFORT))
    # Careers begin before the market opens too, so that it is as full in its first week as in its last.
    joined_at = rng.uniform(-2 * YEAR, SNAPSHOT, count)
    career = YEAR * (0.3 + rng.exponential(2.0, count) * np.exp(0.3 * activity + 0.2 * talent))
    keenness = 0.6 * activity + 0.2 * talent + 0.8 * rng.standard_normal(count)
    # A large market supports a few agencies, which bid from first to last and collect thousands of jobs.
    agency = np.arange(1, count + 1) % _ONE_AGENCY_IN == 0
    return {
        "country": _draw_from(rng, catalogue.CONTRACTOR_COUNTRY_SHARE, count),
        "skills": draw_skills(rng, np.asarray(profile_weights), profile_sizes),
        "membership": 1 + np.searchsorted([0.2, 0.5, 0.9, 1.5, 2.1], keenness),
        "verification": np.round(rng.binomial(6, sigmoid(0.6 + 0.7 * keenness)) / 6, 3),
        "families": families,
        "talent": talent,
        "activity": np.where(agency, 1000, np.exp(1.35 * activity)),
        "joined_at": np.where(agency, 0, joined_at),
        "left_at": np.where(agency, SNAPSHOT, np.maximum(joined_at, 0) + career),
        "markup": 0.08 * talent + rng.normal(0, 0.22, count),
        "slowness": rng.normal(0, 0.3, count),
    }


def draw_employers(rng: np.random.Generator, count: int) -> Columns:
    leniency = rng.standard_normal(count)
    rating = np.clip(np.round(5.05 + 0.2 * leniency - rng.exponential(0.3, count), 1), 0, 5)
    activity = rng.lognormal(0, 1.2, count)
    return {
        "country": _draw_from(rng, catalogue.EMPLOYER_COUNTRY_SHARE, count),
        "rating": np.where(rng.random(count) < 0.12, np.nan, rating),
        "family": _draw_from(rng, FAMILY_SHARE, count),
        "leniency": leniency,
        "share": activity / activity.sum(),
    }


def draw_skills(rng: np.random.Generator, weights: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(rows, skills) booleans: weighted draws without replacement, as the first arrivals of an exponential race."""
    arrivals = rng.standard_exponential(weights.shape, dtype=np.float32) / weights
    return arrivals <= np.take_along_axis(np.sort(arrivals), sizes[:, None] - 1, axis=1)


def _draw_from(rng: np.random.Generator, shares: np.ndarray, count: int) -> np.ndarray:
    return rng.choice(len(shares), count, p=shares)


def _families_of_work(rng: np.random.Generator, count: int) -> np.ndarray:
    """(contractors, 3): a main family, and two that mostly share its category."""
    main = _draw_from(rng, FAMILY_SHARE, count)
    same_category = catalogue.FAMILY_CATEGORY[:, None] == catalogue.FAMILY_CATEGORY
    nearby = FAMILY_SHARE * same_category
    shares = 0.7 * nearby / nearby.sum(1, keepdims=True) + 0.3 * FAMILY_SHARE
    others = rng.multinomial(1, shares[main], size=(2, count)).argmax(-1)
    return np.column_stack([main, *others])
