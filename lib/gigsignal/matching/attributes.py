"""What the choice model knows of a candidate. Most of it is shares, which mean the same in a market of any size."""

from collections.abc import Iterator

import numpy as np

from gigsignal.hiring.model.scaling import per_bid, per_pool
from gigsignal.matching.candidates import Candidates
from gigsignal.matching.topics import FADING_SUMS, TopicKind

_KINDS_OF_WORK = {"category": TopicKind.CATEGORY, "skill": TopicKind.SKILL, "skill_set": TopicKind.SKILL_SET}
_OF_MARKET = ("hires", "recent_bids", "bids")
ATTRIBUTES = (
    "retrieval_score",
    *(f"{kind}_{name}" for kind in _KINDS_OF_WORK for name in (*FADING_SUMS, "all_hires", "focus", "evidence")),
    *("employer_hires", "employer_bids", "typical_skill", "best_skill", "skills_on_profile"),
    *(f"market_{name}" for name in _OF_MARKET),
    *("week_bids", "days_since_bid", "days_since_hire", "hire_rate", "all_bids", "rating"),
)

_SMALL_SHARE = 0.002
_PRIOR_RATINGS = 2
_NEVER_DAYS = 1000


def candidate_attributes(found: Candidates) -> np.ndarray:
    """[N, attributes], in the order of `ATTRIBUTES`. No value is ever missing."""
    columns = dict([*_in_topics(found), *_in_single_skills(found), *_in_market(found)])
    return np.array([columns[name] for name in ATTRIBUTES], np.float32).T


def retrieval_scores_of(values: np.ndarray) -> np.ndarray:
    """Each candidate's retrieval score, from rows of their attributes."""
    return _SMALL_SHARE * np.expm1(values[:, ATTRIBUTES.index("retrieval_score")].astype(float))


def categories(found: Candidates) -> np.ndarray:
    return found.posts["category_key"].fill_null("").to_numpy()


def _in_topics(found: Candidates) -> Iterator[tuple[str, np.ndarray]]:
    yield "retrieval_score", _on_log_scale(found.retrieval_score)
    shares = {name: found.by_kind(f"{name}_share") for name in FADING_SUMS}
    hires, bids = found.by_kind("all_hires"), found.by_kind("all_bids")
    for label, kind in _KINDS_OF_WORK.items():
        yield from ((f"{label}_{name}", _on_log_scale(own[:, kind])) for name, own in shares.items())
        yield f"{label}_all_hires", np.log1p(hires[:, kind])
        yield f"{label}_focus", bids[:, kind] / (found.overall["market_all_bids"] + 1)
        # It is the same for all of a post's candidates, and tells the network how far to trust their shares.
        yield f"{label}_evidence", per_bid(np.log1p(found.totals["hires"][:, kind]), found.sizes)
    for name in ("hires", "bids"):
        yield f"employer_{name}", _on_log_scale(shares[name][:, TopicKind.EMPLOYER])


def _in_single_skills(found: Candidates) -> Iterator[tuple[str, np.ndarray]]:
    """A mean share cannot tell somebody who has all of the skills from somebody who leads in one."""
    places = found.kind == TopicKind.SKILL
    holder, weight, best = found.holder[places], found.weight[places], np.zeros(len(found.ids))
    share = _on_log_scale((found.in_topic["hires_share"] + found.in_topic["bids_share"])[places] / 2)
    np.maximum.at(best, holder, share)
    yield "best_skill", best
    yield "typical_skill", np.bincount(holder, weight * share, len(best))
    yield "skills_on_profile", np.bincount(holder, weight * found.in_topic["on_profile"][places], len(best))


def _in_market(found: Candidates) -> Iterator[tuple[str, np.ndarray]]:
    own, sizes = found.overall, found.sizes

    def pool_sum(name: str) -> np.ndarray:
        return per_bid(per_pool(np.add, own[name].astype(float), sizes), sizes)

    for name in _OF_MARKET:
        everybody = per_bid(found.totals[name][:, TopicKind.MARKET], sizes)
        yield f"market_{name}", _on_log_scale(own[f"market_{name}"] / (everybody + 1))
    # These three compare the candidates with each other, so that an export which is some days old reads the same.
    yield "week_bids", _on_log_scale(own["week_bids"] / (pool_sum("week_bids") + 1e-6))
    for name in ("days_since_bid", "days_since_hire"):
        days = own[name] - per_bid(per_pool(np.fmin, own[name], sizes), sizes)
        yield name, np.log1p(np.nan_to_num(days, nan=_NEVER_DAYS) / 7)
    yield "hire_rate", (own["market_all_hires"] + 0.5) / (own["market_all_bids"] + 3)
    yield "all_bids", np.log1p(own["market_all_bids"])
    usual = pool_sum("rating_sum") / np.maximum(pool_sum("ratings"), 1e-9)
    yield "rating", (own["rating_sum"] - usual * own["ratings"]) / (own["ratings"] + _PRIOR_RATINGS)


def _on_log_scale(share: np.ndarray) -> np.ndarray:
    return np.log1p(share / _SMALL_SHARE)
