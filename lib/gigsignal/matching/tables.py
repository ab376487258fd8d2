"""The matching model's output table, and the names under which it appears in `models` and `metrics`."""

from gigsignal.models.tables import CONTRACTOR_ID, POST_ID, RUN_ID
from gigsignal.spark.tables import Table

RANKER, RULE = "candidate_ranker", "topic_shares"
"""The two families."""
BASELINES = (RULE, "most_hired", "top_rated")
SAME_TEN = "same_ten"
"""The live baseline: for every post, the ten contractors who had the most probability over all posts."""
PLACEMENTS = "placements"
"""The metric that counts the posts whose hire was looked for."""
TOP_N = (1, 5, 10)
OPEN = "open"
"""The split, in `metrics`, of figures on the published invitations themselves."""

INVITATIONS = Table(
    "invitations",
    "open post and suggested contractor",
    {
        **POST_ID,
        **CONTRACTOR_ID,
        "rank": ("int", "1 for the post's likeliest hire among those who have not bid"),
        "probability": ("double", "The chance of being the post's hire if it hires, judged without its present bids"),
        "expected_rating": ("double", "The rating to expect on the post's skills. Null without a reputation model"),
        "reason": ("string", "The part of their record that speaks most for them, and when they last bid"),
        **RUN_ID,
    },
)
