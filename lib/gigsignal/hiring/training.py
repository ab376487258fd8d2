"""Trains the hiring models from the Petastorm dataset. The networks train on an executor if that has the GPU."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from pyspark.sql import SparkSession

from gigsignal.hiring.dataset import Dataset
from gigsignal.hiring.model.bidding import Posts, Use
from gigsignal.hiring.model.model import HiringModel
from gigsignal.hiring.model.pools import PoolSource
from gigsignal.hiring.models import Models
from gigsignal.hiring.no_bids import fill_rates
from gigsignal.hiring.splits import FEWEST_TRIAL_POOLS
from gigsignal.hiring.trial import as_in_trial
from gigsignal.settings.recipe import Recipe
from gigsignal.settings.root import Settings
from gigsignal.spark.one_executor import run_on_one_executor
from gigsignal.spark.session import read_option

Progress = Callable[[str], None]
Sources = Sequence[tuple[PoolSource, PoolSource]]
"""The training and the validation pools of the model to publish, and then of the forward trial's if there is one."""

_FILL_BUCKETS = 6
"""Whether posts hire is learned from at most this many buckets, which hold about 250,000 bids each."""


def train_hiring(dataset: Dataset, settings: Settings, progress: Progress) -> Models:
    from gigsignal.hiring.model.fit_fill import fit_fill

    attributes, by_employer = dataset.design.attributes, settings.hiring.cluster_by == "employer"
    read_trial = dataset.reader(lambda listed: listed.in_trial)

    def in_trial(use: int) -> PoolSource:
        return lambda epoch: (
            as_in_trial(posts, posts.bidding.trial_use == use, attributes).choices(by_employer=False)
            for posts in read_trial(epoch)
        )

    sources = [(dataset.choices("train", by_employer=by_employer), dataset.choices("validation", by_employer=False))]
    if sum((posts.bidding.trial_use == Use.TRAIN).sum() for posts in read_trial(0)) >= FEWEST_TRIAL_POOLS:
        sources.append((in_trial(Use.TRAIN), in_trial(Use.VALIDATION)))
    choice, *tried = map(
        HiringModel.from_dict, _fit_somewhere(dataset.work.spark, sources, attributes, settings, progress)
    )

    progress("whether posts hire")
    fill, trial = fit_fill(_fill_sample(dataset)), None
    if tried:
        earlier = (as_in_trial(posts, posts.bidding.trial_fill_use == Use.TRAIN, attributes) for posts in read_trial(0))
        trial = Models(replace(tried[0], chosen=choice.chosen), fit_fill(earlier))
    return Models(choice, fill, fill_rates(dataset.pools) if fill else None, trial)


def _fill_sample(dataset: Dataset) -> Iterator[Posts]:
    """Training posts from evenly spaced buckets. Single blocks would not do, because they are sorted by outcome."""
    buckets = sorted({listed.bucket for listed in dataset.listed})
    sampled = buckets[:: -math.ceil(len(buckets) / _FILL_BUCKETS)]
    for posts in dataset.reader(lambda listed: listed.bucket in sampled and listed.part != "test")(0):
        yield posts.take(posts.bidding.fill_use == Use.TRAIN)


def _fit_somewhere(
    spark: SparkSession, sources: Sources, attributes: list[str], settings: Settings, progress: Progress
) -> list[dict[str, Any]]:
    import torch

    recipe = settings.hiring.recipe(settings.seed)
    executors_have_gpus = float(read_option(spark, "spark.task.resource.gpu.amount") or 0) > 0
    needs_executor = executors_have_gpus and recipe.device != "cpu" and not torch.cuda.is_available()
    if settings.train_on == "driver" or (settings.train_on == "auto" and not needs_executor):
        return _fit(sources, attributes, recipe, progress)
    progress("training on an executor")
    return run_on_one_executor(spark, lambda: _fit(sources, attributes, recipe, print))


def _fit(sources: Sources, attributes: list[str], recipe: Recipe, progress: Progress) -> list[dict[str, Any]]:
    from gigsignal.hiring.model.fit import fit_hiring

    def trial_progress(doing: str) -> None:
        progress(f"forward trial, {doing}")

    published, *trials = sources
    models = [fit_hiring(*published, attributes, recipe, progress)]
    models += [fit_hiring(*pools, attributes, recipe, trial_progress, for_advice=False) for pools in trials]
    return [model.to_dict() for model in models]
