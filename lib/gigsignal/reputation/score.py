"""Scores every contractor with a trained model, on the executors."""

from dataclasses import dataclass, replace

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.errors import SettingsError
from gigsignal.inputs.market import Market
from gigsignal.models.splits import uniform
from gigsignal.models.tables import METRICS
from gigsignal.numerics.bootstrap import GROUPS
from gigsignal.reputation.contracts import (
    BLEND_CONTRACTS,
    ContractsInContext,
    Progress,
    contract_buckets,
    for_each_share,
    prepared_contracts,
    with_companions,
    with_context,
    with_skills,
)
from gigsignal.reputation.estimates import PER_COMPETENCY, PER_CONTRACT, PER_CONTRACTOR, estimate
from gigsignal.reputation.layout import competency_table, skill_table
from gigsignal.reputation.metrics import COLUMNS, measure
from gigsignal.reputation.model import ReputationModel
from gigsignal.reputation.tables import SKILL_REPUTATIONS
from gigsignal.reputation.trial import after_trial, forward_trial
from gigsignal.settings.root import Settings
from gigsignal.spark.buckets import hash_bucket, map_arrow_buckets
from gigsignal.spark.sql_text import ddl, list_of
from gigsignal.spark.work import Store

ESTIMATES = "estimates"
MAX_MEASURED_CONTRACTS = 2_000_000
METRICS_SCHEMA = ddl(METRICS.types(*COLUMNS))
_IN_A_SKILL = ("expected_rating", "cautious_rating", "score", "uncertainty", "level_shift", "variance_explained")


@dataclass(frozen=True)
class Scored:
    """Ratings are in the user's scale, and `competency` counts from 0."""

    model: ReputationModel
    estimates: DataFrame
    """`unpack_estimates` makes the large tables from this."""
    competencies: pd.DataFrame
    skills: pd.DataFrame
    metrics: pd.DataFrame


def score_reputation(
    market: Market, model: ReputationModel, settings: Settings, store: Store, progress: Progress, *, trial: bool = False
) -> Scored:
    """With `trial`, a forward trial first decides whether the model or the Bayesian average gives the figures."""
    if settings.ratings.scale != model.scale:
        raise SettingsError(
            f"ratings.scale is {list(settings.ratings.scale)}, but the reputation model was trained on "
            f"{list(model.scale)}. Use that scale, or train a new model with `gigsignal run`."
        )
    progress("Reading each rating against its context")
    model = replace(model, norms=replace(model.norms, vocabulary=with_companions(model.norms.vocabulary, market)))
    contracts = prepared_contracts(market, model.scale, model.split)
    context = with_context(contracts, market, model.norms, store, "scored_contracts")
    if trial:
        progress("Making the forward trial")
        model = after_trial(model, _forward_trial(context, model))
    progress("Scoring every contractor's history")
    estimates = store(_estimates(context, market, model), ESTIMATES)
    metrics = pd.DataFrame([*_metrics(estimates, market, model).to_dict("records"), *model.trial], columns=COLUMNS)
    metrics = metrics.sort_values(["model", "split", "metric"], ignore_index=True)
    offsets = model.offsets(context.calendar)
    return Scored(model, estimates, competency_table(model, offsets[-1]), skill_table(model, offsets[:-1]), metrics)


def _forward_trial(context: ContractsInContext, model: ReputationModel) -> pd.DataFrame:
    sample, calendar = context.sample(BLEND_CONTRACTS, model.split.seed), context.calendar
    sample = sample.withColumn("group", bootstrap_group(model))
    return for_each_share(sample, 1, lambda rows: forward_trial(rows, calendar, model), METRICS_SCHEMA)


def _estimates(context: ContractsInContext, market: Market, model: ReputationModel) -> DataFrame:
    doubles = ["given_rating", *PER_CONTRACT, *model.compared, *PER_CONTRACTOR]
    record = {"skill": "string", "ended": "long", **SKILL_REPUTATIONS.types(*_IN_A_SKILL, "contract_numbers")}
    types = {
        **{"contractor_id": "string", "rated": "long", "ended": "long", "ongoing": "boolean"},
        **dict.fromkeys(["post_id", "split"], "string"),
        **dict.fromkeys(doubles, "double"),
        **{
            f"{name}_{d}": "int" if name == "state" else "double"
            for name in PER_COMPETENCY
            for d in range(len(model.competencies))
        },
    }
    calendar, count = context.calendar, contract_buckets(market)

    def of_bucket(contracts: pa.Table) -> pa.Table:
        rows, skills = estimate(with_skills(contracts.to_pandas()), calendar, model)
        columns = {
            name: pa.array(rows[name], pa.string() if kind == "string" else None) for name, kind in types.items()
        }
        return pa.table(columns | {"skills": skills})

    schema = ddl(types | {"skills": list_of(record)})
    return map_arrow_buckets(of_bucket, schema, context.contracts, hash_bucket("contractor_id", count), count)


def _metrics(estimates: DataFrame, market: Market, model: ReputationModel) -> pd.DataFrame:
    compared, baselines, scale = model.compared, model.aggregation.baselines, model.scale

    def of_split(contracts: pd.DataFrame) -> pd.DataFrame:
        return measure(contracts, compared, baselines, scale)

    # Ranks need a split's contracts in one place, so a very large market is measured on a sample of its contractors.
    share = MAX_MEASURED_CONTRACTS / max(market.rows["contracts"], 1)
    return (
        estimates.where((F.col("earlier_tasks") > 0) & (uniform("contractor_id", model.split.seed, "metrics") < share))
        .select("split", F.col("given_rating").alias("rating"), *PER_CONTRACT, *compared, bootstrap_group(model))
        .groupBy("split")
        .applyInPandas(of_split, METRICS_SCHEMA)
        .toPandas()
    )


def bootstrap_group(model: ReputationModel) -> Column:
    return F.floor(uniform("contractor_id", model.split.seed, "bootstrap") * GROUPS).alias("group")
