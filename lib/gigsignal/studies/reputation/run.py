"""Runs the reputation paper's experiments on a bounded sample of contractors. The searches run on the executors."""

import hashlib
import json
from collections.abc import Iterator, MutableMapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import product

import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from gigsignal.errors import InputError
from gigsignal.inputs.market import Market
from gigsignal.models.results import as_rows
from gigsignal.numerics.digest import digest
from gigsignal.reputation.contracts import Progress
from gigsignal.reputation.embedding import skill_map
from gigsignal.reputation.fit import fit_reputation
from gigsignal.reputation.hmm.emissions import Family
from gigsignal.reputation.hmm.model import Fit
from gigsignal.reputation.hmm.search import Budget, search
from gigsignal.reputation.hmm.sequences import Sequences
from gigsignal.reputation.layout import unpack_estimates
from gigsignal.reputation.model import FORMAT, ReputationModel
from gigsignal.reputation.score import score_reputation
from gigsignal.settings.root import Settings
from gigsignal.spark.work import Store
from gigsignal.studies.reputation import evaluation
from gigsignal.studies.reputation.recipe import Decomposition, Projection, aggregate
from gigsignal.studies.reputation.sample import X, Z, collect_contracts, data_summary, describe, sample_market

Checkpoints = MutableMapping[str, bytes]

_MAPPED_SKILLS = 80
_MIN_TEST_SIZE = 20


def run_study(
    market: Market, settings: Settings, store: Store, checkpoints: Checkpoints, progress: Progress
) -> dict[str, pd.DataFrame]:
    """Returns every table and figure's data. Checkpoints hold only parameters, and are named by their input's hash."""
    seed = settings.seed
    progress("Sampling contractors with two or more tasks")
    sample = sample_market(market, settings.reputation.study.sample_tasks, seed, store)
    default = _default_model(sample, settings, store, checkpoints, progress)
    scored = score_reputation(sample, default, settings, store, progress)
    predictions = unpack_estimates(scored.estimates, as_rows(scored.competencies))["task_predictions"]
    contracts = collect_contracts(sample, predictions, default.scale)
    training = (contracts.split != "test").to_numpy()
    judged = ~training & (contracts.earlier_tasks > 0)
    if judged.sum() < _MIN_TEST_SIZE:
        raise InputError(
            f"The reputation study needs {_MIN_TEST_SIZE} test tasks that follow an earlier one, and the sample has "
            f"{judged.sum()}. Raise the last share of reputation.split, or reputation.study.sample_tasks."
        )

    skills = Decomposition.learn(contracts.skills[training], settings.reputation.competencies, seed)
    projections = [Projection(contracts, weights, training) for weights in skills.weights(contracts.skills).T]
    samples = [projection.sequences(training) for projection in projections]
    grid = _search_grid(market.posts.sparkSession, samples, settings, checkpoints, progress)
    chosen = [min(fits, key=lambda fit: fit.bic) for fits in grid]
    test = contracts.assign(
        paper=aggregate(projections, [fit.hmm for fit in chosen]), default=contracts.expected_rating
    )[judged]

    progress("Comparing the models on the test tasks")
    reputations, ratings = test[["running_mean", "bayesian_average", "paper", "default"]], test.rating.to_numpy()
    stretched = (test.paper - test.paper.min()) / (test.paper.max() - test.paper.min() or 1)
    places, mapped = skill_map(skills.vectors[:_MAPPED_SKILLS], seed), skills.skills.head(_MAPPED_SKILLS)
    configurations = [
        (d, fit.hmm.family, fit.hmm.states, fit.bic, fit.log_likelihood, fit.converged, fit is chosen[d])
        for d, fits in enumerate(grid)
        for fit in fits
    ]
    return {
        "reputation_data": data_summary(sample, contracts),
        "reputation_variables": describe({name: contracts[name] for name in ["rating", *Z, *X]}),
        "reputation_inflation": evaluation.histograms(
            {"running_mean": contracts.groupby("contractor_id").rating.mean()}
        ),
        "reputation_skill_ratings": evaluation.ratings_by_skill(contracts),
        "reputation_skill_map": pd.DataFrame(
            {"skill": mapped.index, "x": places[:, 0], "y": places[:, 1], "tasks": mapped.to_numpy()}
        ),
        "reputation_search": pd.DataFrame(
            configurations, columns=["competency", "family", "states", "bic", "log_likelihood", "converged", "chosen"]
        ),
        "reputation_deflation": evaluation.histograms(dict(reputations.assign(paper=stretched, default=test.score))),
        "reputation_regressions": evaluation.regressions(reputations, ratings),
        "reputation_performance": evaluation.predictive_performance(reputations, ratings, seed).assign(tasks=len(test)),
    }


def _default_model(
    sample: Market, settings: Settings, store: Store, checkpoints: Checkpoints, progress: Progress
) -> ReputationModel:
    """The published kind of model, trained on the same contractors as the paper's."""
    tables = (sample.contracts, sample.bids, sample.posts, sample.contractors)
    contents = [table.select(F.bit_xor(F.xxhash64(*table.columns))).first() for table in tables]
    own = settings.reputation.model_dump(exclude={"study"})
    key = f"reputation-default-{digest(FORMAT, contents, own, settings.ratings.scale, settings.seed)}"
    if key not in checkpoints:
        checkpoints[key] = json.dumps(fit_reputation(sample, settings, store, progress).to_dict()).encode()
    return ReputationModel.from_dict(json.loads(checkpoints[key]))


def _search_grid(
    spark: SparkSession, samples: Sequence[Sequences], settings: Settings, checkpoints: Checkpoints, progress: Progress
) -> list[list[Fit]]:
    """Each competency's best fit for every family and number of states."""
    study, seed = settings.reputation.study, settings.seed
    budget, families = Budget(study.states, study.starts, every_size=True), dict.fromkeys(study.families)
    contents = [hashlib.sha256(b"".join(a.tobytes() for a in vars(s).values())).hexdigest() for s in samples]
    keys = {
        (d, family): f"reputation-search-{digest(contents[d], family, vars(budget), seed)}"
        for d, family in product(range(len(samples)), families)
    }
    missing = {key: unit for unit, key in keys.items() if key not in checkpoints}
    progress(f"Searching {len(missing)} pairs of competency and family, with {study.starts:,} starts for each size")
    # Each pair is its own Spark job, so that its checkpoint is saved as soon as it finishes.
    threads = ThreadPoolExecutor(max(len(missing), 1))
    jobs = {
        threads.submit(_search, spark, samples[d], family, budget, seed): key for key, (d, family) in missing.items()
    }
    threads.shutdown(wait=False)
    for done, job in enumerate(as_completed(jobs), start=1):
        checkpoints[jobs[job]] = job.result()
        progress(f"Searched {done} of {len(missing)} pairs of competency and family")
    return [
        [Fit.from_dict(fit) for family in families for fit in json.loads(checkpoints[keys[d, family]])]
        for d in range(len(samples))
    ]


def _search(spark: SparkSession, sample: Sequences, family: Family, budget: Budget, seed: int) -> bytes:
    def run(_: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        yield pd.DataFrame({"fits": [json.dumps([fit.to_dict() for fit in search(sample, family, budget, seed)])]})

    return spark.range(1, numPartitions=1).mapInPandas(run, "fits string").collect()[0].fits.encode()
