"""The true hiring model: a softmax, within each pool, of a utility that reads only what the tables show."""

import numpy as np

from gigsignal.simulate.bidding import usual_days
from gigsignal.simulate.catalogue import CATEGORIES, COUNTRY_GROUP
from gigsignal.simulate.columns import Columns, sigmoid, take

HIRE_RATE = 0.605
"""The share of posts that hire. It is drawn independently, so whether a post hires says nothing about who wins."""

_TASTES = {
    name: np.array([getattr(category, name) for category in CATEGORIES])
    for name in ("price", "ratings", "skills", "nearness", "haste")
}


def appraise(bids: Columns) -> Columns:
    """Computes what does not depend on the price: `merit`, `price_sensitivity` and `suspicion` of a very low price."""
    taste = take(_TASTES, bids["category"])
    trust = bids["review_count"] / (bids["review_count"] + 2)
    acclaim = trust * np.nan_to_num(sigmoid((bids["overall_reputation"] - 4.55) / 0.12))
    stakes = sigmoid(np.log(bids["budget_min"] / np.where(bids["hourly"], 15, 200)) / 0.5)
    merit = (
        taste["ratings"] * _standing(bids, trust, acclaim)
        + _track_record(bids, stakes)
        + taste["skills"] * _skill_match(bids)
        + taste["nearness"] * _nearness(bids, trust)
        + taste["haste"] * _pace(bids)
        + 0.15 * (bids["membership"] >= 4)
        + 0.5 * (1 - trust) * (bids["verification"] > 0.6)
        + bids["invited"] * (1.5 - 0.6 * trust)
        + 1.4 * (1 - 0.4 ** bids["rehires"])
    )
    return {
        "merit": merit,
        "price_sensitivity": taste["price"] * (1.1 - 0.8 * acclaim) * (1.2 - 0.5 * stakes),
        "suspicion": (0.9 + 0.9 * stakes) * (1.2 - 0.6 * trust),
    }


def probabilities(bids: Columns, pool: np.ndarray) -> np.ndarray:
    """Each appraised bid's chance at its `price`, given that its pool hires. Pools are numbered from 0."""
    price, low, high = np.log(bids["price"]), np.log(bids["budget_min"]), np.log(bids["budget_max"])
    # Savings stop counting below the budget's minimum, and further below they raise doubts.
    dearness = np.logaddexp(0, 6 * (price - low)) / 6
    over_budget = sigmoid((price - high - 0.05) / 0.04)
    too_cheap = sigmoid((low - price - 0.15) / 0.12)
    utility = bids["merit"] - bids["price_sensitivity"] * dearness - 0.5 * over_budget - bids["suspicion"] * too_cheap
    weight = np.exp(utility)
    return weight / np.bincount(pool, weight)[pool]


def draw_hires(rng: np.random.Generator, probability: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """(bids,) booleans: in each pool that hires, the first arrival of an exponential race."""
    arrival = rng.standard_exponential(len(pool)) / probability
    first = np.minimum.reduceat(arrival, np.flatnonzero(np.diff(pool, prepend=-1)))
    return (arrival == first[pool]) & (rng.random(len(first)) < HIRE_RATE)[pool]


def _standing(bids: Columns, trust: np.ndarray, acclaim: np.ndarray) -> np.ndarray:
    """Stars count once there are reviews behind them, and only near the top or well below it."""
    poor = sigmoid((3.9 - bids["overall_reputation"]) / 0.2)
    weakest = np.minimum(bids["mean_communication"], bids["mean_quality"])
    return 1.0 * acclaim + np.sqrt(trust) * np.nan_to_num(0.3 * np.tanh(weakest - 4.3) - 0.5 * poor)


def _track_record(bids: Columns, stakes: np.ndarray) -> np.ndarray:
    """Experience saturates, and matters more on a large budget. Unreliability counts past a threshold."""
    experience = 0.5 * np.tanh(bids["job_count"] / 8) + 0.4 * np.tanh(bids["earning_score"] / 7)
    gives_up = (bids["job_count"] >= 3) * np.nan_to_num(sigmoid((0.75 - bids["completion_rate"]) / 0.04))
    overruns = np.nan_to_num(1 - bids["on_time_rate"] * bids["on_budget_rate"])
    return (0.5 + stakes) * experience - 0.6 * gives_up - 0.4 * overruns


def _skill_match(bids: Columns) -> np.ndarray:
    """A claimed skill is worth most when past work bears it out."""
    claimed, shown = bids["profile_skill_match"], bids["history_skill_match"]
    return 0.5 * np.sqrt(claimed) + 0.1 * shown + 0.4 * claimed * shown


def _nearness(bids: Columns, trust: np.ndarray) -> np.ndarray:
    """Employers favour their own country and its group, most of all for bidders with few reviews."""
    here, there = bids["employer_country"], bids["country"]
    return (0.35 * (here == there) + 0.35 * (COUNTRY_GROUP[here] == COUNTRY_GROUP[there])) * (1.25 - 0.5 * trust)


def _pace(bids: Columns) -> np.ndarray:
    """A little faster than usual is best: much faster is not believed."""
    return -0.7 * np.tanh(0.5 * np.log(bids["period_days"] / (0.8 * usual_days(bids))) ** 2)
