"""The attributes of a bid that has not been made, as far as the published tables tell them."""

import pandas as pd

from gigsignal.answers.pool import Pool, as_attributes, skills_of
from gigsignal.answers.text import amount
from gigsignal.errors import GigsignalError
from gigsignal.hiring.labels import feature_types
from gigsignal.lake.published import Published
from gigsignal.settings.attributes import BY_COUNTRY

_COUNTS = ["job_count", "review_count", "pools_entered"]
"""These counts never fall, so the bid with the highest is the contractor's latest."""
_SKILL_MATCHES = ["profile_skill_match", "history_skill_match", "skill_hire_record", "skill_set_hire_record"]
_IN_CATEGORY = ["earning_score", "category_hire_record"]
_ASSUMED_OVERALL_RATING = ["category_rating", "skill_rating"]
_ASSUMED_POOL_MEDIAN = ["period_days", "hours_after_post", *BY_COUNTRY]
_ASSUMED_ZERO = ["invited", "rehires"]


def unmade_bid(published: Published, pool: Pool, contractor_id: str) -> tuple[pd.Series, str]:
    """Returns the bid's attributes, and a note on what was assumed. The caller sets the price attributes."""
    attributes = pool.attributes.columns
    # A busy bidder appears in every Parquet row group, so only a few columns are read for all their bids.
    scanned = attributes.intersection([*_COUNTS, *_SKILL_MATCHES, *_IN_CATEGORY])
    bids = published.table("bid_features", ["post_id", *scanned], contractor_id=[contractor_id])
    if bids.empty:
        raise GigsignalError(
            f"Contractor {contractor_id!r} has no bid on any post in {published.place}, so their profile is unknown."
        )
    posts = published.table("pools", ["post_id", "category", "skills"], post_id=list(bids.post_id))
    bids = bids.sort_values([*attributes.intersection(_COUNTS), "post_id"], na_position="first", ignore_index=True)
    posts = posts.set_index("post_id").loc[bids.post_id].reset_index()

    latest = {"post_id": [bids.post_id.iloc[-1]], "contractor_id": [contractor_id]}
    bid = (
        as_attributes(published.table("bid_features", list(feature_types(attributes)), **latest), list(attributes))
        .iloc[0]
        .copy()
    )
    assumed = ["the profile and history of their latest bid"]
    in_category = posts.category.fillna("") == (pool.post.category or "")
    for name in attributes.intersection(_IN_CATEGORY):
        bid[name] = [0, *bids[name][in_category].dropna()][-1]
    for name in attributes.intersection(_ASSUMED_OVERALL_RATING):
        bid[name] = bid.get("overall_reputation", bid[name])
    of_post = attributes[attributes.str.startswith("posts.")]
    bid[of_post] = pool.attributes[of_post].iloc[0]
    if matches := list(attributes.intersection(_SKILL_MATCHES)):
        bid[matches] = _skill_matches(bids[matches], posts, skills_of(pool.post))
        assumed.append(f"{_listed(bid[matches])}, from their bids on posts with these skills")
    if typical := list(attributes.intersection(_ASSUMED_POOL_MEDIAN)):
        bid[typical] = pool.attributes[typical].median()
        assumed.append(f"{_listed(bid[typical])}, the pool's median")
    if zeros := list(attributes.intersection(_ASSUMED_ZERO)):
        bid[zeros] = 0 * pool.attributes[zeros].median()  # 0, or missing where all the rivals' values are
        assumed.append(_listed(bid[zeros]))
    return bid, f"This bid has not been made. Assumed: {'; '.join(assumed)}."


def _skill_matches(matches: pd.DataFrame, posts: pd.DataFrame, skills: list[str]) -> pd.Series:
    """Averages over `skills` the contractor's mean match on posts with that skill, or 0 if they bid on none."""
    asked = posts.skills.explode()
    by_skill = matches.loc[asked.index].groupby(asked.to_numpy()).mean()
    return by_skill.reindex(skills).fillna(0).mean()


def _listed(values: pd.Series) -> str:
    return ", ".join(f"{name} {'unknown' if pd.isna(value) else amount(value)}" for name, value in values.items())
