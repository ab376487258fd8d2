"""Component B on the executors: the search for each competency's HMM, and its fit to all training contracts."""

import io
import json
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd
from pydantic import TypeAdapter
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.inputs.market import Market
from gigsignal.reputation.competencies import Norms
from gigsignal.reputation.contracts import ContractsInContext, Progress, by_bucket, for_each_share
from gigsignal.reputation.histories import Histories, HmmScalers
from gigsignal.reputation.hmm import curvature, newton
from gigsignal.reputation.hmm.model import Fit, Hmm
from gigsignal.reputation.hmm.search import Budget, search
from gigsignal.reputation.hmm.sequences import Sequences
from gigsignal.settings.reputation import ReputationSettings
from gigsignal.spark.work import Store

_SEARCHED_CONTRACTS_PER_PARTITION = 10_000


def fit_hmms(
    context: ContractsInContext,
    market: Market,
    norms: Norms,
    settings: ReputationSettings,
    seed: int,
    store: Store,
    progress: Progress,
) -> tuple[HmmScalers, list[Fit]]:
    """Chooses each competency's HMM by BIC, and fits it to all the training contracts."""
    training, calendar = context.contracts, context.calendar
    sample = context.sample(settings.search_tasks, seed)
    progress("Searching each competency's states and emission family")
    scalers, fits = _search(sample, min(context.size, settings.search_tasks), context, norms, settings, seed)
    if context.size <= settings.search_tasks:
        return scalers, fits

    def pack(bucket: pd.DataFrame) -> pd.DataFrame:
        histories = Histories(bucket, norms, calendar)
        packed = [to_bytes(scalers.training_sequences(histories, d)) for d in range(len(fits))]
        return pd.DataFrame({"competency": range(len(fits)), "sequences": packed})

    # The sequences are stored once, so that Newton's passes need no shuffle.
    buckets = store(by_bucket(training, "contractor_id", market, pack, "competency int, sequences binary"), "sequences")
    progress(f"Fitting {len(fits)} HMMs to {context.size:,} contracts")
    return scalers, newton.finish([fit.hmm for fit in fits], passes_over(buckets), settings.max_passes)


def _search(
    sample: DataFrame, size: int, context: ContractsInContext, norms: Norms, settings: ReputationSettings, seed: int
) -> tuple[HmmScalers, list[Fit]]:
    """Searches in parallel. Every partition gets the whole sample, and some of the (competency, family) pairs."""
    units = list(product(range(norms.competencies), dict.fromkeys(settings.families)))
    shares = min(len(units), 2 + size * len(units) // _SEARCHED_CONTRACTS_PER_PARTITION)
    budget, calendar = Budget(settings.states, settings.starts), context.calendar

    def search_share(contracts: pd.DataFrame) -> pd.DataFrame:
        histories = Histories(contracts, norms, calendar)
        scalers, rows = HmmScalers.fit(histories), []
        for unit in range(contracts.share.iloc[0], len(units), shares):
            competency, family = units[unit]
            fits = search(scalers.training_sequences(histories, competency), family, budget, seed)
            best = min(fits, key=lambda fit: fit.bic)
            rows.append((unit, competency, best.bic, json.dumps(best.to_dict())))
        found = pd.DataFrame(rows, columns=["unit", "competency", "bic", "fit"])
        return found.assign(inputs=TypeAdapter(HmmScalers).dump_json(scalers).decode())

    found = (
        for_each_share(sample, shares, search_share, "unit int, competency int, bic double, fit string, inputs string")
        .sort_values(["competency", "bic", "unit"])
        .drop_duplicates("competency")
    )
    scalers = TypeAdapter(HmmScalers).validate_json(found.inputs.iloc[0])
    return scalers, [Fit.from_dict(json.loads(fit)) for fit in found.fit]


def passes_over(buckets: DataFrame) -> newton.Pass:
    """Each call is one Spark job, which sums the trial models' likelihoods, gradients and Hessians over buckets."""

    def run_pass(trials: list[tuple[int, Hmm]]) -> Sequence[np.ndarray]:
        def summarise(batches: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
            totals: dict[int, np.ndarray] = {}
            for batch in batches:
                for competency, packed in zip(batch.competency, batch.sequences, strict=True):
                    for trial, (index, hmm) in enumerate(trials):
                        if index == competency:
                            totals[trial] = totals.get(trial, 0) + curvature.summarise(hmm, from_bytes(packed))
            if totals:
                yield pd.DataFrame({"trial": list(totals), "sums": [total.tobytes() for total in totals.values()]})

        wanted = buckets.where(F.col("competency").isin([index for index, _ in trials]))
        parts: pd.DataFrame = wanted.mapInPandas(summarise, "trial int, sums binary").toPandas()
        return [np.sum([np.frombuffer(part) for part in sums], axis=0) for _, sums in parts.groupby("trial").sums]

    return run_pass


def to_bytes(sequences: Sequences) -> bytes:
    file = io.BytesIO()
    np.savez(file, **vars(sequences))
    return file.getvalue()


def from_bytes(packed: bytes) -> Sequences:
    return Sequences(**np.load(io.BytesIO(packed)))
