"""Each contractor's contracts, and the attributes that they give as of any time."""

import numpy as np
import pyarrow as pa

from gigsignal.history import formulas
from gigsignal.history.columns import numbers, times
from gigsignal.history.ledger import NEVER
from gigsignal.numerics.compiled import compiled
from gigsignal.numerics.time_units import DAY
from gigsignal.serving.earlier_posts import EarlierPosts, Subject
from gigsignal.serving.groups import Groups
from gigsignal.serving.numbering import Numbering

_FADING = ("recent_rating", "category_rating", "skill_rating")
_RATES = 1 / (DAY * np.array([formulas.RECENT_DAYS, formulas.YEAR_DAYS]))
_CONTRACT = np.dtype(
    [
        *((name, "i8") for name in ("ended_at", "rated_at")),
        *((name, "f8") for name in ("amount", "rating")),
        *((name, "i4") for name in ("post", "category", "skill_set", "employer")),
    ]
)


class Contracts:
    def __init__(
        self, contracts: pa.Table, contractors: Numbering, posts: EarlierPosts, employer_of: np.ndarray
    ) -> None:
        """`employer_of` has a number for each row of `posts`."""
        post = posts.ids.column(contracts["post_id"])
        groups = Groups(contractors.column(contracts["contractor_id"]), len(contractors))
        contracts, post = contracts.drop_columns(["post_id", "contractor_id"]).take(groups.rows), post[groups.rows]
        self._bounds, self._sets = groups.bounds, (posts.set_bounds, posts.set_skills)
        self._jobs = np.column_stack(formulas.job_facts(contracts)).astype(np.uint8)
        self._reviews = np.column_stack(formulas.review_facts(contracts))
        self._contracts = np.empty(len(post), _CONTRACT)
        fields = {name: times(contracts[name], NEVER) for name in ("ended_at", "rated_at")}
        fields |= {"amount": np.nan_to_num(numbers(contracts["amount"])), "rating": numbers(contracts["rating"])}
        fields |= {"post": post, "category": posts.category[post], "skill_set": posts.skill_set[post]}
        for name, values in (fields | {"employer": employer_of[post]}).items():
            self._contracts[name] = values

    def attributes(self, bidders: np.ndarray, times: np.ndarray, post: Subject, employer: int) -> dict[str, np.ndarray]:
        """`rehires` is 0 for an employer who is `ABSENT`."""
        held = self._contracts, self._bounds, bidders, times, post.row
        jobs, earned, rehires, practised = _add_up_jobs(
            *held, self._jobs, post.category, employer, post.skills, post.shared_skills, *self._sets
        )
        reviews, faded = _add_up_reviews(*held, self._reviews, post.category, post.shared_skills, _RATES)
        found = dict([*formulas.job_attributes(jobs.T), *formulas.review_attributes(reviews.T)])
        faded[:, 2] /= max(len(post.skills), 1)
        found |= zip(_FADING, formulas.fading_rating(faded[0], faded[1], found["overall_reputation"]), strict=True)
        match = practised.sum(axis=1) / len(post.skills)
        return found | {
            "earning_score": formulas.earning_score(earned),
            "rehires": rehires,
            "history_skill_match": match,
        }


@compiled()
def _add_up_jobs(
    contracts: np.ndarray,
    bounds: np.ndarray,
    bidders: np.ndarray,
    times: np.ndarray,
    own_post: int,
    facts: np.ndarray,
    category: int,
    employer: int,
    skills: np.ndarray,
    shared_skills: np.ndarray,
    set_bounds: np.ndarray,
    set_skills: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Over the contracts that had ended: the facts, the earnings in the category, the jobs for the employer, and
    which of the skills were asked for."""
    totals, practised = np.zeros((len(bidders), facts.shape[1])), np.zeros((len(bidders), len(skills)))
    earned, rehires = np.zeros(len(bidders)), np.zeros(len(bidders))
    for bid, bidder in enumerate(bidders):
        for row in range(bounds[bidder + 1], bounds[bidder + 2]):
            contract = contracts[row]
            if contract["ended_at"] >= times[bid] or contract["post"] == own_post:
                continue
            for fact in range(facts.shape[1]):
                totals[bid, fact] += facts[row, fact]
            earned[bid] += contract["amount"] * (contract["category"] == category)
            rehires[bid] += employer >= 0 and contract["employer"] == employer
            if shared_skills[contract["skill_set"]]:
                for slot in range(set_bounds[contract["skill_set"]], set_bounds[contract["skill_set"] + 1]):
                    for position in range(len(skills)):
                        if skills[position] == set_skills[slot]:
                            practised[bid, position] = 1
    return totals, earned, rehires, practised


@compiled()
def _add_up_reviews(
    contracts: np.ndarray,
    bounds: np.ndarray,
    bidders: np.ndarray,
    times: np.ndarray,
    own_post: int,
    facts: np.ndarray,
    category: int,
    shared_skills: np.ndarray,
    rates: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Over the contracts that had been rated: the facts, and the faded ratings and weights [2, scopes, bidders]."""
    totals, faded = np.zeros((len(bidders), facts.shape[1])), np.zeros((2, 3, len(bidders)))
    for bid, bidder in enumerate(bidders):
        for row in range(bounds[bidder + 1], bounds[bidder + 2]):
            contract = contracts[row]
            if contract["rated_at"] >= times[bid] or contract["post"] == own_post:
                continue
            for fact in range(facts.shape[1]):
                totals[bid, fact] += facts[row, fact]
            if not np.isnan(contract["rating"]):
                age = times[bid] - contract["rated_at"]
                recent, year = np.exp(-age * rates[0]), np.exp(-age * rates[1])
                weights = (
                    recent,
                    year * (contract["category"] == category),
                    year * shared_skills[contract["skill_set"]],
                )
                for scope in range(3):
                    faded[0, scope, bid] += weights[scope] * contract["rating"]
                    faded[1, scope, bid] += weights[scope]
    return totals, faded
