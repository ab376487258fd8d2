"""The attributes of a bid, and the input that each needs. The hiring paper's come first, in its Table 2's order."""

from dataclasses import dataclass

from gigsignal.settings.input_tables import BIDS, FROM_POOL, FROM_POST, SUB_RATINGS


@dataclass(frozen=True)
class Attribute:
    meaning: str
    needs: tuple[str, ...]
    """Input columns, as `table.column`."""
    from_history: bool = False
    in_words: str | None = None
    """What `explain` calls it, if its name would not do."""


def _history(meaning: str, *needs: str, in_words: str | None = None) -> Attribute:
    return Attribute(meaning, ("contracts.ended_at", *needs), True, in_words)


def _earlier_bids(meaning: str, *needs: str, in_words: str) -> Attribute:
    return Attribute(meaning, ("bids.hired", *needs), True, in_words)


PAPER_ATTRIBUTES = {
    "membership": Attribute("The bidder's plan at the time, from 1 (free) to 6", ("contractors.membership",)),
    "verification": Attribute("Share of identity checks passed", ("contractors.verification",)),
    "earning_score": _history(
        "log(1 + earlier earnings in the post's category), at most 10. A typical contract counts as 100",
        "contracts.amount",
    ),
    "on_time_rate": _history("Share of completed contracts that were on time", "contracts.on_time"),
    "on_budget_rate": _history("Share of completed contracts that were within budget", "contracts.on_budget"),
    "job_count": _history("Contracts that had ended"),
    "completed_job_count": _history("Ended contracts that were completed", "contracts.completed"),
    "completion_rate": _history("Share of ended contracts that were completed, where known", "contracts.completed"),
    "uncompleted_job_count": _history("Ended contracts that were not completed", "contracts.completed"),
    **{name: _history(f"Mean rating received for {name}", f"contracts.{name}") for name in SUB_RATINGS},
    "overall_reputation": _history("Mean rating received", "contracts.rating"),
    "review_count": _history("Ratings received", "contracts.rating"),
    "uncompleted_review_count": _history(
        "Ratings received for uncompleted contracts", "contracts.rating", "contracts.completed"
    ),
    "period_days": Attribute("Working period offered, in days", ("bids.period_days",)),
    "price": Attribute("Price asked, in the common currency if a rate converts it", ("bids.price",)),
    "profile_skill_match": Attribute(
        "Share of the post's skills that the profile lists", ("posts.skills", "contractors.skills")
    ),
    "history_skill_match": _history("Share of the post's skills that ended contracts had", "posts.skills"),
    "country_match": Attribute(
        "Log of how much more often than by chance employers from this country hire bidders from that one",
        ("posts.employer_country", "contractors.country"),
    ),
    "price_budget": Attribute("(price - budget_min) / budget_min", ("bids.price", "posts.budget_min")),
}
BEYOND_THE_PAPER = {
    "invited": Attribute("1 if the employer invited the bid", ("bids.invited",)),
    "rehires": _history("Ended contracts with this employer", "posts.employer_id"),
    "same_country": Attribute(
        "1 if bidder and employer share a country", ("posts.employer_country", "contractors.country")
    ),
}
TRACK_RECORD = {
    "hire_record": _earlier_bids(
        "log((hires + 1) / (hires expected by chance + 1)), over the bidder's pools that had closed",
        in_words="hires against chance",
    ),
    "recent_hire_record": _earlier_bids("The same, fading over 90 days", in_words="recent hires against chance"),
    "category_hire_record": _earlier_bids(
        "The same in the post's category, fading over a year", "posts.category", in_words="hires in this category"
    ),
    "skill_hire_record": _earlier_bids(
        "The same in the post's skills, fading over a year", "posts.skills", in_words="hires in these skills"
    ),
    "skill_set_hire_record": _earlier_bids(
        "The same on posts with exactly these skills, fading over a year",
        "posts.skills",
        in_words="hires on posts like this",
    ),
    "pools_entered": _earlier_bids("The bidder's pools that had closed", in_words="earlier bids"),
    "days_since_hire": _earlier_bids("Days since the bidder's latest hire became known", in_words="days since a hire"),
    "hours_after_post": Attribute(
        "Hours from the post to the bid", ("bids.bid_at", "posts.posted_at"), in_words="hours after the post"
    ),
    "recent_rating": _history(
        "Mean rating received, fading over 90 days toward overall_reputation",
        "contracts.rating",
        in_words="recent ratings",
    ),
    "category_rating": _history(
        "The same in the post's category, fading over a year",
        "contracts.rating",
        "posts.category",
        in_words="ratings in this category",
    ),
    "skill_rating": _history(
        "The same in the post's skills, fading over a year",
        "contracts.rating",
        "posts.skills",
        in_words="ratings in these skills",
    ),
}
ATTRIBUTES = PAPER_ATTRIBUTES | BEYOND_THE_PAPER | TRACK_RECORD
BY_COUNTRY = ("country_match", "same_country")
"""Excluding country_match also excludes same_country. The country audit sets both to 0."""

DROPPED = "Dropped attributes"
"""The opening words of the note on attributes that the input cannot give. The report gives it a section of its own."""

RESERVED_NAMES = frozenset([*ATTRIBUTES, *BIDS.names, *FROM_POST, *FROM_POOL, "posted_at", "closed_at", "run_id"])
"""Names that an extra feature cannot take."""


def in_words(attribute: str) -> str:
    """What to call an attribute where people read of it."""
    return (attribute in ATTRIBUTES and ATTRIBUTES[attribute].in_words) or attribute


def is_from_profile(attribute: str) -> bool:
    sources = ATTRIBUTES[attribute].needs if attribute in ATTRIBUTES else (attribute,)
    return any(source.startswith("contractors.") for source in sources)
