"""The output tables, each column declared once. Schemas, column comments and the manual all come from here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gigsignal.settings.attributes import ATTRIBUTES

FORMAT = 1
"""The version of the tables' layout, recorded in each table's properties and with every model and run."""


@dataclass(frozen=True)
class Table:
    name: str
    row: str
    """What one row stands for."""
    columns: dict[str, tuple[str, str]]
    """Each column's SQL type and comment."""
    kept_by: str | None = None
    """Publishing replaces only the rows with its own value of this column. Without one, it replaces them all."""

    def with_extras(self, names: Sequence[str]) -> "Table":
        return replace(self, columns=self.columns | dict.fromkeys(names, ("double", "From hiring.extra_features")))


_RUN = {"run_id": ("string", "The run that published the row")}
_POST = {"post_id": ("string", "The post")}
_CONTRACTOR = {"contractor_id": ("string", "The contractor")}
_CATEGORY = {"category": ("string", "The post's category, in its commonest spelling")}
_MODEL = {"model_id": ("string", "The model: a hash of its parameters")}
_COMPETENCY = {"competency_id": ("string", "The competency. Unique across models")}
_HIRING_SPLIT = {"split": ("string", "train, validation or test. Null if the model's training did not use the pool")}
_SCORE = {"score": ("double", "The deflated reputation, from 0 to 1")}
_UNCERTAINTY = {"uncertainty": ("double", "The standard error of the expertise, in the ratings' scale")}
_RATING = {"rating": ("double", "The rating that was given")}
_ESTIMATE = {
    "expected_rating": ("double", "The rating to expect in this competency, before any skill's offset"),
    **_SCORE,
    **_UNCERTAINTY,
    "state": ("int", "The HMM's likeliest state: 0 is the entry state, and the others rise by their mean"),
    "evidence": ("double", "Rated contracts behind the estimate, each counted by its weight in the competency"),
}

_TABLES = [
    Table(
        "models",
        "model",
        {
            **_MODEL,
            "kind": ("string", "hiring or reputation"),
            "family": ("string", "What gives the published figure: dcm, clm or hmm_w2v"),
            "merit": ("double", "On validation: log-likelihood gained on chance, or share of squared error saved"),
            "format_version": ("int", "The version of the layout"),
            "parameters": ("string", "Everything that scoring needs, as JSON"),
        },
        kept_by="model_id",
    ),
    Table(
        "competencies",
        "competency",
        {
            **_COMPETENCY,
            **_MODEL,
            "label": ("string", "Its most typical skills"),
            "top_skills": ("array<string>", "Its skills, the most typical first"),
            "states": ("int", "The HMM's states, the entry state included"),
            "family": ("string", "The HMM's emission family"),
            "bic": ("double", "The HMM's Bayesian information criterion on the training tasks"),
            "converged": ("boolean", "Whether the HMM's fit reached a maximum"),
            "entry_rating": ("double", "A newcomer's expected_rating"),
            "entry_uncertainty": ("double", "A newcomer's uncertainty"),
            "score_center": ("double", "score = 1 / (1 + exp((score_center - expertise) / score_scale))"),
            "score_scale": ("double", "See score_center"),
            "share": ("double", "Its weight in a skill set with no known skill"),
            "no_skill_offset": ("double", "The rating offset of a skill set with no known skill"),
            "rating_min": ("double", "The lowest rating of the scale"),
            "rating_max": ("double", "The highest rating of the scale"),
        },
        kept_by="model_id",
    ),
    Table(
        "skills",
        "skill and competency",
        {
            "skill": ("string", "The skill, in lower case"),
            **_COMPETENCY,
            "weight": ("double", "The skill's weight in the competency. A skill's weights add up to 1"),
            "rating_offset": ("double", "How much higher than others this skill is rated"),
            "learned": ("boolean", "False where the figures come from the skills that it appears with"),
            **_MODEL,
        },
        kept_by="model_id",
    ),
    Table(
        "metrics",
        "figure",
        {
            **_RUN,
            "model": ("string", "A model or a baseline"),
            "category": ("string", "Null for all categories together"),
            "split": ("string", "train, validation, test, or new for pools that training did not see"),
            "metric": ("string", "What is measured"),
            "value": ("double", "The figure"),
            "low": ("double", "The lower end of its 95% bootstrap interval"),
            "high": ("double", "The upper end of its 95% bootstrap interval"),
        },
        kept_by="run_id",
    ),
    Table(
        "pools",
        "post",
        {
            **_POST,
            **_CATEGORY,
            "skills": ("array<string>", "The skills asked for, in lower case"),
            "budget": ("double", "The middle of the budget, in the common currency"),
            "budget_min": ("double", "The budget's lower end"),
            "price_type": ("string", "fixed or hourly"),
            "size": ("int", "Bids in the pool"),
            "hires": ("int", "Bids that were hired"),
            "status": ("string", "trains, or why not: no bids, one bid, no hire, several hires or a refused bid"),
            **_HIRING_SPLIT,
            "is_new": ("boolean", "Whether the post arrived after the hiring model was trained"),
            **_RUN,
        },
    ),
    Table(
        "bid_scores",
        "bid",
        {
            **_POST,
            **_CONTRACTOR,
            **_CATEGORY,
            "hired": ("boolean", "Whether the bid was hired. Null where the input does not say"),
            **_HIRING_SPLIT,
            "pool_size": ("int", "Bids in the pool"),
            "probability": ("double", "The chance of being chosen, given that one of the pool's bidders is hired"),
            "rank": ("int", "By probability: 1 is best. A hash breaks ties"),
            "clm_probability": ("double", "The same chance under the conditional logit"),
            **_RUN,
        },
    ),
    Table(
        "bid_features",
        "bid",
        {**_POST, **_CONTRACTOR, **{name: ("double", about.meaning) for name, about in ATTRIBUTES.items()}, **_RUN},
    ),
    Table(
        "reputations",
        "rated contractor and competency",
        {
            **_CONTRACTOR,
            **_COMPETENCY,
            **_ESTIMATE,
            "last_task_at": ("timestamp", "When the contractor's latest rated contract ended"),
            **_RUN,
        },
    ),
    Table(
        "reputation_history",
        "rated contract and competency",
        {
            **_POST,
            **_CONTRACTOR,
            **_COMPETENCY,
            "rated_at": ("timestamp", "When the rating came. The estimates are those just after it"),
            **_RATING,
            "weight": ("double", "The contract's weight in the competency"),
            **_ESTIMATE,
            **_RUN,
        },
    ),
    Table(
        "task_predictions",
        "rated contract",
        {
            **_POST,
            **_CONTRACTOR,
            "ended_at": ("timestamp", "When the contract ended"),
            "split": ("string", "train, validation or test"),
            **_RATING,
            "expected_rating": ("double", "The rating to expect, from earlier contracts and the post's skills alone"),
            **_SCORE,
            **_UNCERTAINTY,
            "earlier_tasks": ("int", "Ratings that the contractor had by then"),
            "running_mean": ("double", "Their mean"),
            "bayesian_average": ("double", "Their mean, drawn toward the market's"),
            **_RUN,
        },
    ),
    Table(
        "coefficients",
        "category and attribute",
        {
            "category": ("string", "(all) for the fit to every category together"),
            "attribute": ("string", "The attribute, or its flag for a missing value"),
            "estimate": ("double", "The conditional logit's coefficient. Null where the note says that there is none"),
            "std_error": ("double", "Its classical standard error"),
            "robust_std_error": ("double", "Its sandwich standard error"),
            "marginal_effect": ("double", "The mean change in a bid's own probability for one unit more"),
            "willingness_to_pay": ("double", "The price worth one unit more. Only with hiring.scaling: none"),
            "note": ("string", "Why the estimate is missing, or should be read with care"),
            **_RUN,
        },
    ),
    Table(
        "rejects",
        "refused input row",
        {
            "source": ("string", "The input table"),
            "reason": ("string", "The first rule that the row broke"),
            "row": ("string", "The row's values as JSON, or the text of a broken line"),
            "contractor_id": ("string", "Whose row it is, where that could be read"),
            **_RUN,
        },
    ),
    Table(
        "country_audit",
        "category and country",
        {
            **_CATEGORY,
            "country": ("string", "The bidders' country, in upper case"),
            "bids": ("bigint", "Their bids, in pools with a rival and exactly one hire"),
            "hires": ("bigint", "Their hires in those pools"),
            "expected_hires": ("double", "The sum of their probabilities"),
            "expected_hires_without_match": ("double", "The same with country_match and same_country set to 0"),
            "impact_ratio": ("double", "Expected hires with over without. Null for tiny groups"),
            **_RUN,
        },
    ),
    Table(
        "skill_market",
        "skill",
        {
            "skill": ("string", "The skill, in lower case"),
            "demand": ("bigint", "Posts that ask for it"),
            "supply": ("bigint", "Contractors with a rated contract in it"),
            "experts": ("bigint", "Those of them whose score for it is 0.75 or more"),
            "posts_per_expert": ("double", "demand / experts. Null where there is no expert"),
            "score_p10": ("double", "The 10th percentile of their scores for it"),
            "score_median": ("double", "The median of their scores for it"),
            "score_p90": ("double", "The 90th percentile of their scores for it"),
            **_RUN,
        },
    ),
]
RESULTS = {table.name: table for table in _TABLES}
"""What a run publishes, the tables that describe models first."""

RUNS = Table(
    "runs",
    "run",
    {
        **_RUN,
        "command": ("string", "run or score"),
        "status": ("string", "published (one run at most), superseded, rolled_back, publishing or abandoned"),
        "started_at": ("timestamp", "When it started"),
        "published_at": ("timestamp", "When it was first published"),
        "hiring_model_id": ("string", "The hiring model that it scored with"),
        "reputation_model_id": ("string", "The reputation model that it scored with"),
        "notes": ("array<string>", "What it dropped, kept or warned of"),
        "audit": ("array<string>", "The checks that it passed before publishing"),
        "settings": ("string", "JSON"),
        "versions": ("string", "JSON: the version of each package"),
        "row_counts": ("string", "JSON: what became of each input table's rows, and of the pools"),
        "stage_seconds": ("string", "JSON"),
        "table_versions": ("string", "JSON: the Delta version of each table. Empty if it can no longer be restored"),
        "format_version": ("int", "The version of the layout"),
        "revision": ("bigint", "Counts the changes to this table, which is how two runs at once are noticed"),
    },
)
FORGOTTEN = Table(
    "forgotten",
    "forgotten person",
    {"salt": ("string", "Random text"), "hash": ("string", "SHA-256 of the salt followed by the contractor's id")},
)
TABLES = RESULTS | {table.name: table for table in (RUNS, FORGOTTEN)}
