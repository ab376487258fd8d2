"""Scores every contractor with a trained model, on the executors, and lays the result out as tables."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.errors import SettingsError
from gigsignal.inputs.market import Market
from gigsignal.models.splits import uniform
from gigsignal.models.tables import METRICS
from gigsignal.numerics.bootstrap import GROUPS
from gigsignal.reputation.contracts import Progress, by_bucket, prepared_contracts, with_companions, with_context
from gigsignal.reputation.estimates import ABLATIONS, PER_COMPETENCY, PER_CONTRACT, estimate
from gigsignal.reputation.metrics import COLUMNS, measure
from gigsignal.reputation.model import ReputationModel
from gigsignal.settings.root import Settings
from gigsignal.spark.sql_text import ddl
from gigsignal.spark.work import Store

ESTIMATES = "estimates"
_MAX_MEASURED_CONTRACTS = 2_000_000


@dataclass(frozen=True)
class ReputationTables:
    """Ratings are in the user's scale, and `competency` counts from 0."""

    reputations: DataFrame
    history: DataFrame
    predictions: DataFrame
    competencies: pd.DataFrame
    skills: pd.DataFrame
    metrics: pd.DataFrame


def score_reputation(
    market: Market, model: ReputationModel, settings: Settings, store: Store, progress: Progress
) -> ReputationTables:
    if settings.ratings.scale != model.scale:
        raise SettingsError(
            f"ratings.scale is {list(settings.ratings.scale)}, but the reputation model was trained on "
            f"{list(model.scale)}. Use that scale, or train a new model with `gigsignal run`."
        )
    progress("Scoring every contractor's history")
    model = replace(model, norms=replace(model.norms, vocabulary=with_companions(model.norms.vocabulary, market)))
    contracts = prepared_contracts(market, model.scale, model.split)
    contracts, calendar, _ = with_context(contracts, market, model.norms, store, "scored_contracts")
    competencies = range(len(model.competencies))
    schema = ", ".join(
        [
            "contractor_id string, rated long, ended long, ongoing boolean",
            "post_id string, split string, given_rating double",
            *(f"{name} double" for name in [*PER_CONTRACT, *ABLATIONS]),
            *(f"{name}_{d} {kind}" for name, kind in PER_COMPETENCY.items() for d in competencies),
        ]
    )
    scored = by_bucket(contracts, "contractor_id", market, lambda bucket: estimate(bucket, calendar, model), schema)
    frames, measured = unpack_estimates(store(scored, ESTIMATES), model)
    metrics = _metrics(measured, market, model)
    return ReputationTables(
        frames["reputations"],
        frames["reputation_history"],
        frames["task_predictions"],
        competency_table(model),
        skill_table(model),
        metrics,
    )


def unpack_estimates(estimates: DataFrame, model: ReputationModel) -> tuple[dict[str, DataFrame], DataFrame]:
    """The output tables that the stored estimates hold, by name, and each contract's row with all its columns."""
    scored, competencies = estimates.withColumnRenamed("given_rating", "rating"), range(len(model.competencies))
    per_contract, per_contractor = scored.where("post_id IS NOT NULL"), scored.where("post_id IS NULL")
    rows = ", ".join(", ".join([str(d), *(f"{name}_{d}" for name in PER_COMPETENCY)]) for d in competencies)
    by_competency = f"stack({len(competencies)}, {rows}) AS (competency, {', '.join(PER_COMPETENCY)})"
    tables = {
        "reputations": per_contractor.selectExpr(
            "contractor_id", by_competency, "timestamp_micros(ended) AS last_task_at"
        ).drop("weight"),
        "reputation_history": per_contract.selectExpr(
            "post_id", "contractor_id", "timestamp_micros(rated) AS rated_at", "rating", by_competency
        ),
        "task_predictions": per_contract.selectExpr(
            "post_id",
            "contractor_id",
            "if(ongoing, NULL, timestamp_micros(ended)) AS ended_at",
            "split",
            "rating",
            *PER_CONTRACT,
        ).withColumn("earlier_tasks", F.col("earlier_tasks").cast("int")),
    }
    return tables, per_contract


def competency_table(model: ReputationModel) -> pd.DataFrame:
    norms, aggregation, fits = model.norms, model.aggregation, [competency.fit for competency in model.competencies]
    return pd.DataFrame(
        {
            "competency": range(len(fits)),
            "label": [competency.label for competency in model.competencies],
            "top_skills": [competency.top_skills for competency in model.competencies],
            "states": [fit.hmm.states for fit in fits],
            "family": [fit.hmm.family for fit in fits],
            "bic": [fit.bic for fit in fits],
            "converged": [fit.converged for fit in fits],
            "entry_rating": model.to_scale(aggregation.entry),
            "entry_uncertainty": model.span * norms.spread * np.sqrt(aggregation.kalman.entry_variance),
            "score_center": model.to_scale(model.deflation.center),
            "score_scale": model.span * model.deflation.scale,
            "share": norms.weights[-1],
            "no_skill_offset": model.span * norms.spread * aggregation.blend.offsets[-1, 0],
        }
    )


def skill_table(model: ReputationModel) -> pd.DataFrame:
    norms, count = model.norms, len(model.competencies)
    names, mixtures = norms.vocabulary.names, norms.vocabulary.mixtures[:-1]
    offsets = model.span * norms.spread * (mixtures @ model.aggregation.blend.offsets[:, 0])
    return pd.DataFrame(
        {
            "skill": names.repeat(count),
            "competency": np.tile(np.arange(count), len(names)),
            "weight": (mixtures @ norms.weights).ravel(),
            "rating_offset": offsets.repeat(count),
            "learned": (np.arange(len(names)) < len(norms.vocabulary.learned)).repeat(count),
        }
    )


def _metrics(predictions: DataFrame, market: Market, model: ReputationModel) -> pd.DataFrame:
    def of_split(contracts: pd.DataFrame) -> pd.DataFrame:
        return measure(contracts, model)

    # Ranks need a split's contracts in one place, so a very large market is measured on a sample of its contractors.
    share = _MAX_MEASURED_CONTRACTS / max(market.rows["contracts"], 1)
    group = F.floor(uniform("contractor_id", model.split.seed, "bootstrap") * GROUPS).alias("group")
    metrics: pd.DataFrame = (
        predictions.where(
            (F.col("earlier_tasks") > 0) & (uniform("contractor_id", model.split.seed, "metrics") < share)
        )
        .select("split", "rating", *PER_CONTRACT, *ABLATIONS, group)
        .groupBy("split")
        .applyInPandas(of_split, ddl(METRICS.types(*COLUMNS)))
        .toPandas()
    )
    metrics.insert(1, "category", None)
    return metrics.sort_values(["model", "split", "metric"], ignore_index=True)
