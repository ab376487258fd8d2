"""The attributes of a bid, in the order of the hiring paper's Table 2, and the input that each needs."""

from dataclasses import dataclass

from gigsignal.settings.input_tables import BIDS, FROM_POST, SUB_RATINGS


@dataclass(frozen=True)
class Attribute:
    meaning: str
    needs: tuple[str, ...]
    """Input columns, as `table.column`."""
    from_history: bool = False


def _history(meaning: str, *needs: str) -> Attribute:
    return Attribute(meaning, ("contracts.ended_at", *needs), from_history=True)


ATTRIBUTES = {
    "membership": Attribute("The plan in force, from 1 (free) to 6", ("contractors.membership",)),
    "verification": Attribute("Share of identity checks passed", ("contractors.verification",)),
    "earning_score": _history(
        "log(1 + earlier earnings in the post's category), at most 10. A typical contract counts as 100",
        "contracts.amount",
    ),
    "on_time_rate": _history("Share of completed jobs that were on time", "contracts.on_time"),
    "on_budget_rate": _history("Share of completed jobs that were within budget", "contracts.on_budget"),
    "job_count": _history("Contracts that had ended"),
    "completed_job_count": _history("Ended contracts that were completed", "contracts.completed"),
    "completion_rate": _history("Share completed, of the ended contracts that say", "contracts.completed"),
    "uncompleted_job_count": _history("Ended contracts that were not completed", "contracts.completed"),
    **{name: _history(f"Mean rating received for {name}", f"contracts.{name}") for name in SUB_RATINGS},
    "overall_reputation": _history("Mean rating received", "contracts.rating"),
    "review_count": _history("Ratings received", "contracts.rating"),
    "uncompleted_review_count": _history(
        "Ratings received for uncompleted jobs", "contracts.rating", "contracts.completed"
    ),
    "period_days": Attribute("Working period offered, in days", ("bids.period_days",)),
    "price": Attribute("Price asked, in the common currency if a rate converts it", ("bids.price",)),
    "profile_skill_match": Attribute(
        "Share of the post's skills that the profile lists", ("posts.skills", "contractors.skills")
    ),
    "history_skill_match": _history("Share of the post's skills that ended contracts had", "posts.skills"),
    "country_match": Attribute(
        "Log of how much more often than by chance these two countries meet in the category's hires",
        ("posts.employer_country", "contractors.country"),
    ),
    "price_budget": Attribute("(price - budget_min) / budget_min", ("bids.price", "posts.budget_min")),
    "invited": Attribute("1 if the employer invited the bid", ("bids.invited",)),
    "rehires": _history("Ended contracts with this employer", "posts.employer_id"),
    "same_country": Attribute(
        "1 if bidder and employer share a country", ("posts.employer_country", "contractors.country")
    ),
}
BY_COUNTRY = ("country_match", "same_country")
"""Excluding country_match also excludes same_country. The country audit sets both to 0."""
FROM_PROFILE = [
    name for name, each in ATTRIBUTES.items() if any(need.startswith("contractors.") for need in each.needs)
]

DROPPED = "Dropped attributes"
"""The opening words of the note on attributes that the input cannot give. The report gives it a section of its own."""

RESERVED_NAMES = frozenset([*ATTRIBUTES, *BIDS.names, *FROM_POST, "posted_at", "run_id"])
"""Names that an extra feature cannot take."""
