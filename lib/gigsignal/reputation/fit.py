"""Trains the reputation model. The driver sees counts of skill sets, daily sums and parameters, never the contracts."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pandas as pd
from pydantic import TypeAdapter
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.errors import InputError
from gigsignal.inputs.market import Market
from gigsignal.models.splits import Split
from gigsignal.reputation.calibration import Calibration, calibrate
from gigsignal.reputation.competencies import MIN_SPREAD, Norms, Vocabulary
from gigsignal.reputation.contracts import (
    BLEND_CONTRACTS,
    ContractsInContext,
    Progress,
    exact_sum,
    for_each_share,
    prepared_contracts,
    rated_contracts,
    with_companions,
    with_context,
    with_skills,
)
from gigsignal.reputation.distributed import fit_hmms
from gigsignal.reputation.embedding import common_skills, learn_norms
from gigsignal.reputation.histories import HmmScalers
from gigsignal.reputation.hmm.model import Hmm
from gigsignal.reputation.model import Competency, ReputationModel
from gigsignal.reputation.scans import SUM_UNIT
from gigsignal.settings.root import Settings
from gigsignal.spark.work import Store

_MAX_SKILL_SETS = 200_000
_FEW_CONTRACTS = 200


def fit_reputation(market: Market, settings: Settings, store: Store, progress: Progress) -> ReputationModel:
    own, seed, scale = settings.reputation, settings.seed, settings.ratings.scale
    split = Split.plan(rated_contracts(market), "ended_at", own.split_by, own.split, seed)
    contracts = prepared_contracts(market, scale, split).where("trains")

    progress("Learning competencies from the skills that are asked for together")
    sets = count_skill_sets(contracts)
    with ThreadPoolExecutor(1) as background:
        vocabulary = background.submit(with_companions, Vocabulary(list(common_skills(sets).index), {}), market)
        norms, top_skills, skill_map = learn_norms(sets, own.competencies, seed)
    norms = replace(norms, vocabulary=vocabulary.result())
    context = with_context(contracts, market, norms, store, "training_contracts")
    if split.by == "hash":
        context = context._replace(calendar=replace(context.calendar, coverage=split.train_end))
    scalers, fits = fit_hmms(context, market, norms, own, seed, store, progress)

    progress("Learning how to aggregate the competencies")
    learned = _calibrate(context, norms, scalers, [fit.hmm for fit in fits], seed)
    model = ReputationModel(
        scale=scale,
        split=split,
        norms=norms,
        inputs=scalers,
        competencies=list(map(Competency, top_skills, fits, learned.transitions, learned.occupancy)),
        aggregation=learned.aggregation,
        skill_map=skill_map,
        warnings=[],
    )
    return replace(model, warnings=_warnings(model, own.competencies, context.size, learned.informative))


def count_skill_sets(contracts: DataFrame) -> pd.DataFrame:
    """The commonest combinations of skills and category among the training contracts, as `learn_norms` takes them."""
    sets: pd.DataFrame = (
        contracts.groupBy("post_skills", "category")
        .agg(
            F.count("*").alias("contracts"),
            (F.expr(exact_sum("rating")) * SUM_UNIT).alias("total"),
            (F.expr(exact_sum("rating * rating")) * SUM_UNIT).alias("squares"),
        )
        .orderBy(F.desc("contracts"), F.xxhash64("post_skills", "category"), "post_skills", "category")
        .limit(_MAX_SKILL_SETS)
        .toPandas()
    )
    if sets.empty:
        raise InputError(
            "No rated contract falls in the training split, so no reputation can be learned. "
            "With very few contractors, train on all of them: --set 'reputation.split=[1,0,0]'."
        )
    return with_skills(sets)


def _calibrate(
    context: ContractsInContext, norms: Norms, scalers: HmmScalers, hmms: list[Hmm], seed: int
) -> Calibration:
    """Runs `calibrate` as one Spark task on an executor."""
    sample, calendar = context.sample(BLEND_CONTRACTS, seed), context.calendar

    def learn(rows: pd.DataFrame) -> pd.DataFrame:
        learned = calibrate(rows, norms, calendar, scalers, hmms)
        return pd.DataFrame({"learned": [TypeAdapter(Calibration).dump_json(learned).decode()]})

    return TypeAdapter(Calibration).validate_json(for_each_share(sample, 1, learn, "learned string").learned.iloc[0])


def _warnings(model: ReputationModel, wanted: int, training_count: int, informative: int) -> list[str]:
    warnings = [
        f"The HMM of the competency '{competency.label}' did not converge. Raise reputation.max_passes."
        for competency in model.competencies
        if not competency.fit.converged
    ]
    if (found := len(model.competencies)) < wanted:
        skills = len(model.norms.vocabulary.learned)
        warnings.append(f"Training has {skills} common skills, so competencies number {found}, not {wanted}.")
    if model.norms.spread <= MIN_SPREAD:
        warnings.append("The training ratings are all but equal, so reputations cannot tell contractors apart.")
    elif informative < _FEW_CONTRACTS:
        warnings.append(
            f"Only {informative:,} of {training_count:,} training contracts follow an earlier rating of their "
            "contractor, so reputations rest on little evidence."
        )
    return warnings
