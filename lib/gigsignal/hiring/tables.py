"""The hiring model's output tables."""

from gigsignal.hiring.serving_tables import SERVING_TABLES
from gigsignal.inputs.tables import OWN_COLUMN
from gigsignal.models.tables import CATEGORY, CONTRACTOR_ID, MODEL_ID, POOL_SPLIT, POOLS, POST_ID, POSTED_AT, RUN_ID
from gigsignal.settings.attributes import BEYOND_THE_PAPER, PAPER_ATTRIBUTES, TRACK_RECORD
from gigsignal.spark.tables import Table

BID_FEATURES = Table(
    "bid_features",
    "bid",
    {
        **POST_ID,
        **CONTRACTOR_ID,
        **{name: ("double", about.meaning) for name, about in (PAPER_ATTRIBUTES | BEYOND_THE_PAPER).items()},
        **RUN_ID,
        **POSTED_AT,
        "bid_at": ("timestamp", "When the bid was made"),
        **{name: ("double", about.meaning) for name, about in TRACK_RECORD.items()},
    },
    other_columns=OWN_COLUMN,
)
BID_SCORES = Table(
    "bid_scores",
    "bid",
    {
        **POST_ID,
        **CONTRACTOR_ID,
        **CATEGORY,
        "hired": ("boolean", "Whether the bid was hired. Null where the input does not say"),
        **POOL_SPLIT,
        "pool_size": ("int", "Bids in the pool"),
        "probability": ("double", "The chance of being chosen, given that one of the pool's bidders is hired"),
        "rank": ("int", "By probability: 1 is best. A hash breaks ties"),
        "clm_probability": ("double", "The same chance under the conditional logit"),
        **RUN_ID,
        **POSTED_AT,
        "hire_probability": ("double", "The overall chance of a hire: the post may hire nobody, or a later bidder"),
    },
)
PREDICTIONS = Table(
    "predictions",
    "run and bid in a pool that was then open",
    {
        "run_id": ("string", "The run that published it"),
        "as_of": ("timestamp", "That run's today"),
        **MODEL_ID,
        **BID_SCORES.described("post_id", "contractor_id", "probability", "hire_probability", "clm_probability"),
        **POOLS.described("fill_probability"),
        **BID_FEATURES.described("price", "overall_reputation"),
    },
    key=("run_id", "post_id", "contractor_id"),
    statistics=("as_of",),
)
COEFFICIENTS = Table(
    "coefficients",
    "category and attribute",
    {
        "category": ("string", "(all) for the fit to every category together"),
        "attribute": ("string", "The attribute, or its flag for a missing value"),
        "estimate": ("double", "The conditional logit's coefficient. Null where the note says that there is none"),
        "std_error": ("double", "Its classical standard error"),
        "robust_std_error": ("double", "Its sandwich standard error, clustered as hiring.cluster_by says"),
        "marginal_effect": ("double", "The mean change in a bid's own probability for one unit more"),
        "willingness_to_pay": ("double", "The extra price that offsets one unit more. Only with hiring.scaling: none"),
        "note": ("string", "Why the estimate is missing, or should be read with care"),
        **RUN_ID,
        "elasticity": (
            "double",
            "The mean percent change in a bid's own probability when its raw attribute grows by 1%",
        ),
    },
    key=("category", "attribute"),
)
COUNTRY_AUDIT = Table(
    "country_audit",
    "category and country",
    {
        **CATEGORY,
        "country": ("string", "The bidders' country, in upper case"),
        "bids": ("bigint", "Their bids, in pools with a rival and exactly one hire"),
        "hires": ("bigint", "Their hires in those pools"),
        "expected_hires": ("double", "The sum of their probabilities"),
        "expected_hires_without_match": ("double", "The same with country_match and same_country set to 0"),
        "impact_ratio": ("double", "expected_hires / expected_hires_without_match. Null for tiny groups"),
        **RUN_ID,
    },
    key=("category", "country"),
)
TABLES = (BID_FEATURES, BID_SCORES, PREDICTIONS, COEFFICIENTS, COUNTRY_AUDIT, *SERVING_TABLES)
