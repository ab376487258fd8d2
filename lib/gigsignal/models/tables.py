"""The output tables, and the columns, that all kinds of model share."""

from gigsignal.inputs.tables import CLEAN_TABLES
from gigsignal.spark.tables import Table

RUN_ID = {"run_id": ("string", "The run that last wrote the row")}
CONTRACTOR_ID = {"contractor_id": ("string", "The contractor")}
MODEL_ID = {"model_id": ("string", "The model: a hash of its parameters")}
POST_ID, CATEGORY, POSTED_AT = (CLEAN_TABLES["pools"].described(name) for name in ("post_id", "category", "posted_at"))
POOL_SPLIT = {"split": ("string", "train, validation or test. Null if the model of who is hired did not use it")}

MODELS = Table(
    "models",
    "model",
    {
        **MODEL_ID,
        "kind": ("string", "hiring, reputation or matching"),
        "family": (
            "string",
            "The method behind the published figures: dcm or clm for hiring, hmm_w2v (the blend) or bayesian_average "
            "for reputation, and candidate_ranker or topic_shares for matching",
        ),
        "merit": (
            "double",
            "How well it did on held-out data. For hiring, its log-likelihood minus a random pick's. For reputation, "
            "the share of the best baseline's squared error that it saves. For matching, hire_in_10",
        ),
        "format_version": ("int", "The version of the layout"),
        "parameters": ("string", "Everything that scoring needs, as JSON"),
        "trained_as_of": ("timestamp", "The as_of of the run that trained it"),
    },
    kept_by="model_id",
)
METRICS = Table(
    "metrics",
    "figure",
    {
        "run_id": ("string", "The run that published the figure"),
        "model": ("string", "A model or a baseline"),
        "category": ("string", "Null for all categories together"),
        "split": (
            "string",
            "train, validation or test, forward for the forward trial, live for published predictions, new for pools "
            "that training did not see, latest for what came since the previous run, or all",
        ),
        "metric": ("string", "What is measured"),
        "value": ("double", "The figure"),
        "low": ("double", "The lower end of its 95% bootstrap interval"),
        "high": ("double", "The upper end of its 95% bootstrap interval"),
    },
    kept_by="run_id",
    key=("run_id", "model", "category", "split", "metric"),
)
POOLS = Table(
    "pools",
    "post",
    {
        **CLEAN_TABLES["pools"].described(
            "post_id", "category", "skills", "budget", "budget_min", "price_type", "size", "hires", "status"
        ),
        **POOL_SPLIT,
        "is_new": ("boolean", "Whether the post arrived after the hiring model was trained"),
        **RUN_ID,
        **POSTED_AT,
        **CLEAN_TABLES["pools"].described("is_open"),
        "fill_probability": ("double", "The chance that the post hires anybody, by the time that it closes"),
        "fill_split": (
            "string",
            "train or test, for the model behind fill_probability. Null if it did not use the post",
        ),
        **CLEAN_TABLES["pools"].described("decided_at"),
    },
)
REJECTS = Table(
    "rejects",
    "refused input row",
    {
        "source": ("string", "The input table"),
        "reason": ("string", "The first rule that the row broke"),
        "row": ("string", "The row's values as JSON, or the text of a broken line"),
        "contractor_id": ("string", "Whose row it is, where that could be read"),
        **RUN_ID,
    },
    key=("source", "reason", "row"),
)
TABLES = (MODELS, METRICS, POOLS, REJECTS)
