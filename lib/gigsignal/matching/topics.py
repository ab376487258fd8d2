"""A topic is something that posts can have in common. Each topic has a list of its leading contractors."""

from enum import IntEnum


class TopicKind(IntEnum):
    MARKET = 0
    """The one topic that every post has."""
    CATEGORY = 1
    SKILL = 2
    SKILL_SET = 3
    """A post's exact skills. Posts without skills share one."""
    EMPLOYER = 4


LIST_LENGTHS = {
    TopicKind.MARKET: 120,
    TopicKind.CATEGORY: 120,
    TopicKind.SKILL: 120,
    TopicKind.SKILL_SET: 60,
    TopicKind.EMPLOYER: 20,
}

FADING_DAYS = {"recent_": 30.0, "": 150.0, "all_": float("inf")}
"""The prefix of each sum's name, and the days in which an event's weight falls by a factor of e."""
FADING_SUMS = ("recent_hires", "hires", "recent_bids", "bids")
IN_TOPIC = (*FADING_SUMS, "all_hires", "all_bids", "on_profile")
"""What a list says of a contractor's record in its topic."""
OVERALL = (
    *(f"market_{name}" for name in ("hires", "recent_bids", "bids", "all_hires", "all_bids")),
    *("week_bids", "days_since_bid", "days_since_hire", "contracts", "ratings", "rating_sum"),
)
"""What every list repeats of a contractor's whole record, so that a candidate needs no further lookup."""
