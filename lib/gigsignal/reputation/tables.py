"""The reputation model's output tables."""

from gigsignal.models.tables import CONTRACTOR_ID, MODEL_ID, POST_ID, RUN_ID
from gigsignal.spark.tables import Table

_COMPETENCY = {"competency_id": ("string", "The competency. Unique across models")}
_SCORE = {"score": ("double", "The reputation, spread out from 0 to 1. A typical active contractor has 0.5")}
_UNCERTAINTY = {"uncertainty": ("double", "The standard error of the contractor's level, in the ratings' scale")}
_RATING = {"rating": ("double", "The rating that was given")}
_ESTIMATE = {
    "expected_rating": ("double", "The rating to expect in this competency, before any skill's offset"),
    **_SCORE,
    **_UNCERTAINTY,
    "state": ("int", "The HMM's likeliest state: 0 is the entry state, and the others rise by their mean"),
    "evidence": ("double", "Rated contracts behind the estimate, each counted by its weight in the competency"),
}

REPUTATIONS = Table(
    "reputations",
    "rated contractor and competency",
    {
        **CONTRACTOR_ID,
        **_COMPETENCY,
        **_ESTIMATE,
        "last_task_at": ("timestamp", "When the contractor's latest rated contract ended"),
        **RUN_ID,
        "level": ("double", "The contractor's level: expected_rating before it is kept within the scale"),
        "overall_shift": ("double", "Replaces skill_reputations.level_shift when no skill is asked for"),
        "overall_variance_explained": ("double", "Replaces skill_reputations.variance_explained in that case"),
    },
)
SKILL_REPUTATIONS = Table(
    "skill_reputations",
    "contractor and skill that they have been rated in",
    {
        **CONTRACTOR_ID,
        "skill": ("string", "The skill, in lower case"),
        "contracts": ("int", "Their rated contracts that asked for it"),
        "last_task_at": ("timestamp", "When the latest of those ended"),
        "expected_rating": ("double", "The rating to expect today on a contract with this skill alone"),
        "cautious_rating": ("double", "The lower end of an 80% interval for that"),
        **_SCORE,
        **_UNCERTAINTY,
        "level_shift": ("double", "What their record in the skill adds to their level in its competencies"),
        "variance_explained": ("double", "What that record takes off the square of their uncertainty"),
        "contract_numbers": ("array<int>", "Which of their rated contracts those are, counted from 1"),
        **RUN_ID,
    },
)
REPUTATION_HISTORY = Table(
    "reputation_history",
    "rated contract and competency",
    {
        **POST_ID,
        **CONTRACTOR_ID,
        **_COMPETENCY,
        "rated_at": ("timestamp", "When the rating came. The estimates are those just after it"),
        **_RATING,
        "weight": ("double", "The contract's weight in the competency"),
        **_ESTIMATE,
        **RUN_ID,
    },
)
TASK_PREDICTIONS = Table(
    "task_predictions",
    "rated contract",
    {
        **POST_ID,
        **CONTRACTOR_ID,
        "ended_at": ("timestamp", "When the contract ended"),
        "split": ("string", "train, validation or test"),
        **_RATING,
        "expected_rating": ("double", "The rating to expect, from earlier contracts and the post's skills alone"),
        **_SCORE,
        **_UNCERTAINTY,
        "earlier_tasks": ("int", "Ratings that the contractor had by then"),
        "running_mean": ("double", "Their mean"),
        "bayesian_average": ("double", "Their mean, shrunk toward the market's"),
        **RUN_ID,
    },
)
COMPETENCIES = Table(
    "competencies",
    "competency",
    {
        **_COMPETENCY,
        **MODEL_ID,
        "label": ("string", "Its most typical skills"),
        "top_skills": ("array<string>", "Its skills, the most typical first"),
        "states": ("int", "The HMM's states, the entry state included"),
        "family": ("string", "The HMM's emission family"),
        "bic": ("double", "The HMM's Bayesian information criterion on the training contracts"),
        "converged": ("boolean", "Whether the HMM's fit reached a maximum"),
        "entry_rating": ("double", "A newcomer's expected_rating"),
        "entry_uncertainty": ("double", "A newcomer's uncertainty"),
        "score_center": ("double", "score = 1 / (1 + exp((score_center - level) / score_scale))"),
        "score_scale": ("double", "See score_center"),
        "share": ("double", "Its weight in a skill set with no known skill"),
        "no_skill_offset": ("double", "The rating offset of a skill set with no known skill"),
        "rating_min": ("double", "The lowest rating of the scale"),
        "rating_max": ("double", "The highest rating of the scale"),
        "entry_level": ("double", "A newcomer's level"),
        "end_margin": ("double", "Within about this distance of an end of the scale, expected_rating flattens out"),
    },
    kept_by="model_id",
)
SKILLS = Table(
    "skills",
    "skill and competency",
    {
        "skill": ("string", "The skill, in lower case"),
        **_COMPETENCY,
        "weight": ("double", "The skill's weight in the competency. A skill's weights add up to 1"),
        "rating_offset": ("double", "How much higher than usual this skill is rated today"),
        "learned": (
            "boolean",
            "False for a rare or new skill, whose figures come from the skills that it appears with",
        ),
        **MODEL_ID,
    },
    kept_by="model_id",
)
SKILL_MARKET = Table(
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
        **RUN_ID,
    },
)
TABLES = (REPUTATIONS, SKILL_REPUTATIONS, REPUTATION_HISTORY, TASK_PREDICTIONS, COMPETENCIES, SKILLS, SKILL_MARKET)
