"""What the choice model knows of a candidate. Most of it is shares, which mean the same in a market of any size."""

from collections.abc import Iterator

import numpy as np

from gigsignal.hiring.model.scaling import per_bid, per_pool
from gigsignal.matching.candidates import Candidates
from gigsignal.matching.topics import TopicKind

_SHARES = ("hires", "recent_bids", "bids")
ATTRIBUTES = (
    "promise",
    *(f"{kind}_{name}" for kind in ("market", "category", "skill", "skill_set") for name in _SHARES),
    *("employer_hires", "employer_bids", "skills_on_profile"),
    *("week_bids", "days_since_bid", "days_since_hire", "hire_rate", "all_bids", "rating"),
)

_SMALL_SHARE = 0.002
_PRIOR_RATINGS = 2
_NEVER_DAYS = 1000


def candidate_attributes(found: Candidates) -> np.ndarray:
    """[N, attributes], in the order of `ATTRIBUTES`. No value is ever missing."""
    columns = dict([*_shares(found), *_record(found)])
    return np.column_stack([columns[name] for name in ATTRIBUTES])


def promise_of(values: np.ndarray) -> np.ndarray:
    """Each candidate's promise, from rows of their attributes."""
    return _SMALL_SHARE * np.expm1(values[:, ATTRIBUTES.index("promise")].astype(float))


def categories(found: Candidates) -> np.ndarray:
    return found.posts["category_key"].fill_null("").to_numpy()


def _shares(found: Candidates) -> Iterator[tuple[str, np.ndarray]]:
    yield "promise", _on_log_scale(found.promise)
    for name in _SHARES:
        shares = found.by_kind(f"{name}_share")
        everybody = per_bid(found.totals[name][:, TopicKind.MARKET], found.sizes)
        yield f"market_{name}", _on_log_scale(found.overall[f"market_{name}"] / (everybody + 1))
        for kind in set(TopicKind) - {TopicKind.MARKET}:
            yield f"{kind.name.lower()}_{name}", _on_log_scale(shares[:, kind])
    yield "skills_on_profile", found.by_kind("on_profile")[:, TopicKind.SKILL]


def _record(found: Candidates) -> Iterator[tuple[str, np.ndarray]]:
    own, sizes = found.overall, found.sizes

    def pool_sum(name: str) -> np.ndarray:
        return per_bid(per_pool(np.add, own[name].astype(float), sizes), sizes)

    yield "week_bids", _on_log_scale(own["week_bids"] / (pool_sum("week_bids") + 1e-6))
    # Idle days count from the latest event among the candidates, so an export that is some days old reads the same.
    for name in ("days_since_bid", "days_since_hire"):
        days = own[name] - per_bid(per_pool(np.fmin, own[name], sizes), sizes)
        yield name, np.log1p(np.nan_to_num(days, nan=_NEVER_DAYS) / 7)
    yield "hire_rate", (own["market_all_hires"] + 0.5) / (own["market_all_bids"] + 3)
    yield "all_bids", np.log1p(own["market_all_bids"])
    usual = pool_sum("rating_sum") / np.maximum(pool_sum("ratings"), 1e-9)
    yield "rating", (own["rating_sum"] - usual * own["ratings"]) / (own["ratings"] + _PRIOR_RATINGS)


def _on_log_scale(share: np.ndarray) -> np.ndarray:
    return np.log1p(share / _SMALL_SHARE)
