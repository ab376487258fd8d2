"""Lays a model and its estimates out as the output tables. `competency` counts from 0."""

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.models.results import Rows
from gigsignal.reputation.estimates import PER_COMPETENCY, PER_CONTRACT, PER_CONTRACTOR
from gigsignal.reputation.model import ReputationModel
from gigsignal.reputation.scale import CONSTANTS, score_sql, within_scale_sql


def unpack_estimates(estimates: DataFrame, described: Rows) -> dict[str, DataFrame]:
    """The tables that the stored estimates hold, by name. `described` are the rows of their `competency_table`."""
    scored, competencies = estimates.withColumnRenamed("given_rating", "rating"), range(len(described))
    per_contract, per_contractor = scored.where("post_id IS NOT NULL"), scored.where("post_id IS NULL")
    rows = ", ".join(", ".join([str(d), *(f"{name}_{d}" for name in PER_COMPETENCY)]) for d in competencies)
    by_competency = f"stack({len(competencies)}, {rows}) AS (competency, {', '.join(PER_COMPETENCY)})"
    low, high, margin, center, scale = (f"({float(described[0][name])!r}D)" for name in CONSTANTS)
    finished = {
        "expected_rating": F.expr(within_scale_sql("level", low, high, margin)),
        "score": F.expr(score_sql("level", center, scale)),
    }
    last_task_at = "timestamp_micros(ended) AS last_task_at"
    return {
        "reputations": per_contractor.selectExpr("contractor_id", by_competency, last_task_at, *PER_CONTRACTOR)
        .withColumns(finished)
        .drop("weight"),
        "skill_reputations": per_contractor.select("contractor_id", F.inline("skills")).selectExpr(
            "* EXCEPT (ended)", last_task_at, "size(contract_numbers) AS contracts"
        ),
        "reputation_history": per_contract.selectExpr(
            "post_id", "contractor_id", "timestamp_micros(rated) AS rated_at", "rating", by_competency
        ).withColumns(finished),
        "task_predictions": per_contract.selectExpr(
            "post_id",
            "contractor_id",
            "if(ongoing, NULL, timestamp_micros(ended)) AS ended_at",
            "split",
            "rating",
            *PER_CONTRACT,
        ).withColumn("earlier_tasks", F.col("earlier_tasks").cast("int")),
    }


def competency_table(model: ReputationModel, no_skill_offset: float) -> pd.DataFrame:
    fits, newcomer = [competency.fit for competency in model.competencies], np.array(model.blend.newcomer)
    return pd.DataFrame(
        {
            "competency": range(len(fits)),
            "label": [competency.label for competency in model.competencies],
            "top_skills": [competency.top_skills for competency in model.competencies],
            "states": [fit.hmm.states for fit in fits],
            "family": [fit.hmm.family for fit in fits],
            "bic": [fit.bic for fit in fits],
            "converged": [fit.converged for fit in fits],
            "entry_rating": model.to_scale(model.blend.rating(newcomer)),
            "entry_level": model.to_scale(newcomer),
            "entry_uncertainty": model.span * np.sqrt(model.aggregation.uncertainty.newcomer_variance),
            "share": model.norms.weights[-1],
            "no_skill_offset": model.span * no_skill_offset,
            "rating_min": model.scale[0],
            "rating_max": model.scale[1],
            "end_margin": model.span * model.blend.end_margin,
            "score_center": model.to_scale(model.deflation.center),
            "score_scale": model.span * model.deflation.scale,
        }
    )


def skill_table(model: ReputationModel, offsets: np.ndarray) -> pd.DataFrame:
    vocabulary, count = model.norms.vocabulary, len(model.competencies)
    return pd.DataFrame(
        {
            "skill": vocabulary.names.repeat(count),
            "competency": np.tile(np.arange(count), len(vocabulary.names)),
            "weight": (vocabulary.mixtures[:-1] @ model.norms.weights).ravel(),
            "rating_offset": model.span * offsets.repeat(count),
            "learned": (np.arange(len(vocabulary.names)) < len(vocabulary.learned)).repeat(count),
        }
    )
