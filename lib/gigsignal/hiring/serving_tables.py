"""The tables that let a bid be scored without a run. The outcomes of earlier bids are in `bid_scores` and `pools`."""

from gigsignal.inputs.tables import CLEAN_TABLES, OWN_COLUMN
from gigsignal.models.tables import CONTRACTOR_ID, POST_ID, RUN_ID
from gigsignal.settings.input_tables import SUB_RATINGS
from gigsignal.spark.tables import Table

SERVING_CONTRACTS = Table(
    "serving_contracts",
    "contract",
    {
        **POST_ID,
        **CONTRACTOR_ID,
        "ended_at": ("timestamp", "When the contract ended"),
        "rated_at": ("timestamp", "When its ratings count from"),
        "rating": ("double", "The overall rating"),
        "completed": ("boolean", "Whether the job was completed"),
        "on_time": ("boolean", "Whether it was on time"),
        "on_budget": ("boolean", "Whether it was within budget"),
        "amount": ("double", "What it adds to earning_score's earnings, where a typical contract counts as 100"),
        **{name: ("double", f"The rating for {name}") for name in SUB_RATINGS},
        **RUN_ID,
    },
)
SERVING_PROFILES = Table(
    "serving_profiles",
    "version of a profile",
    {
        **CONTRACTOR_ID,
        "valid_from": ("timestamp", "When this version came into force. Null if it always was"),
        "country": ("string", "In upper case"),
        "skills": ("array<string>", "The skills listed, in lower case"),
        "membership": ("double", "The plan, from 1 (free) to 6"),
        "verification": ("double", "The share of identity checks passed"),
        **RUN_ID,
    },
    other_columns=OWN_COLUMN,
    key=("contractor_id", "valid_from"),
)
# Only this table names employers, so forgetting one removes no post and nobody's contract.
SERVING_EMPLOYERS = Table(
    "serving_employers",
    "post that has an employer or an employer's country",
    {**CLEAN_TABLES["pools"].described("post_id", "employer_id", "employer_country", "settled_at"), **RUN_ID},
)
SERVING_TABLES = (SERVING_CONTRACTS, SERVING_PROFILES, SERVING_EMPLOYERS)
