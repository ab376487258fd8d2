"""A week's posts, who bids on them, and what they ask."""

import numpy as np

from gigsignal.simulate.catalogue import BIDDING, CATEGORIES, FAMILY_CATEGORY, FAMILY_SHARE, SKILL_WEIGHTS, WEEK
from gigsignal.simulate.columns import Columns, skill_pairs, take
from gigsignal.simulate.people import FAMILY_EFFORT, draw_skills

NOBODY = -1

_FIXED_BUDGETS = np.array([10, 30, 100, 250, 750, 1500, 3000, 5000, 10_000, 20_000], dtype=float)
_HOURLY_BUDGETS = np.array([3, 8, 15, 25, 50, 100], dtype=float)
_CATEGORY_BUDGET = np.array([category.budget for category in CATEGORIES])


def draw_posts(rng: np.random.Generator, employers: Columns, count: int, week_start: int) -> Columns:
    employer_id = rng.choice(len(employers["share"]), count, p=employers["share"])
    employer = take(employers, employer_id)
    family = np.where(rng.random(count) < 0.6, employer["family"], rng.choice(len(FAMILY_SHARE), count, p=FAMILY_SHARE))
    category = FAMILY_CATEGORY[family]
    hourly = rng.random(count) < 0.2
    worth = _CATEGORY_BUDGET[category] * rng.lognormal(0, 1.2, count)
    budget_min, budget_max = np.where(
        hourly, _bracket(_HOURLY_BUDGETS, 11 * np.sqrt(worth)), _bracket(_FIXED_BUDGETS, 140 * worth)
    )
    return {
        "employer_id": employer_id,
        "employer_country": employer["country"],
        "employer_rating": employer["rating"],
        "leniency": employer["leniency"],
        "family": family,
        "category": category,
        "posted_at": week_start + np.sort(rng.integers(WEEK, size=count)),
        "skills": draw_skills(rng, SKILL_WEIGHTS[family], 1 + np.minimum(rng.negative_binomial(2, 0.588, count), 20)),
        "hourly": hourly,
        "budget_min": budget_min,
        "budget_max": budget_max,
    }


def usual_days(bids: Columns) -> np.ndarray:
    """How long work of this budget tends to take."""
    return np.where(bids["hourly"], 14.0, 0.6 * bids["budget_min"] ** 0.5)


def _bracket(edges: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """(2, amounts): the budget range that holds each amount."""
    above = np.clip(np.searchsorted(edges, amounts), 1, len(edges) - 1)
    return edges[np.stack([above - 1, above])]


class Bidders:
    """Draws pools from the contractors who work in a post's family of skills, and from a few who do not."""

    def __init__(self, contractors: Columns) -> None:
        self._contractors = contractors
        families = contractors["families"].ravel()
        order = np.argsort(families, kind="stable")
        self._members = order // len(FAMILY_EFFORT)
        self._effort = np.outer(contractors["activity"], FAMILY_EFFORT).ravel()[order]
        self._family_starts = np.searchsorted(families[order], np.arange(len(FAMILY_SHARE) + 1))

    def draw_bids(self, rng: np.random.Generator, posts: Columns, last_hire: np.ndarray) -> Columns:
        """Bids by `pool` (the row in `posts`) and contractor, with their post's and their bidder's columns.

        `last_hire` (posts,) is whom each post's employer hired last, or NOBODY. Some ask that person back.
        """
        people = self._contractors
        sizes = np.clip(np.rint(rng.lognormal(2.12, 1.0, len(last_hire))), 1, 500).astype(int)
        pool = np.repeat(np.arange(len(sizes)), sizes)
        contractor = self._draw_bidders(rng, posts["family"][pool], sizes[pool], now=posts["posted_at"][0])
        asked_back = np.where(rng.random(len(sizes)) < 0.03, last_hire, NOBODY)
        contractor[(np.cumsum(sizes) - 1)[asked_back != NOBODY]] = asked_back[asked_back != NOBODY]
        pool, contractor = np.divmod(np.unique(pool * len(people["talent"]) + contractor), len(people["talent"]))

        count = len(pool)
        bids = take(posts, pool) | {"pool": pool, "contractor_id": contractor}
        bids |= {name: people[name][contractor] for name in ("country", "membership", "verification")}
        row, skill = skill_pairs(bids["skills"])
        bids["profile_skill_match"] = np.bincount(row, people["skills"][contractor[row], skill]) / np.bincount(row)
        bids["bid_at"] = bids["posted_at"] + 1 + ((BIDDING - 1) * rng.random(count) ** 4).astype(int)
        bids["invited"] = rng.random(count) < np.where(contractor == asked_back[pool], 0.7, 1.5 / (sizes[pool] + 3))

        undercut = np.where(rng.random(count) < 0.07, rng.uniform(0.5, 1.6, count), 0)
        markup = people["markup"][contractor] + rng.normal(0, 0.3, count) - undercut
        bids["price"] = np.maximum(np.rint(np.sqrt(bids["budget_min"] * bids["budget_max"]) * np.exp(markup)), 2)
        days = usual_days(bids) * rng.lognormal(people["slowness"][contractor], 0.5)
        bids["period_days"] = np.ceil(days).astype(int)
        return bids

    def _draw_bidders(self, rng: np.random.Generator, family: np.ndarray, size: np.ndarray, now: int) -> np.ndarray:
        present = (self._contractors["joined_at"] <= now) & (now < self._contractors["left_at"])
        effort = np.concatenate([[0], np.cumsum(self._effort * present[self._members])])
        low, high = effort[self._family_starts[family]], effort[self._family_starts[family + 1]]
        # Larger pools draw more bidders from outside the post's family of skills.
        outsider = (rng.random(len(family)) < 0.05 + size / (size + 150)) | (low == high)
        spot = rng.uniform(np.where(outsider, 0, low), np.where(outsider, effort[-1], high))
        return self._members[np.searchsorted(effort[1:-1], spot, side="right")]
