"""Trains the hiring model from the Petastorm dataset: on the driver, or on an executor that has the GPU."""

from collections.abc import Callable
from typing import Any

from pyspark.sql import SparkSession

from gigsignal.hiring.model.model import HiringModel
from gigsignal.hiring.model.pools import PoolSource
from gigsignal.settings.recipe import Recipe
from gigsignal.settings.root import Settings


def train_hiring(
    spark: SparkSession,
    train: PoolSource,
    validation: PoolSource,
    attributes: list[str],
    settings: Settings,
    progress: Callable[[str], None],
) -> HiringModel:
    import torch

    recipe = settings.hiring.recipe(settings.seed)
    executors_have_gpus = float(spark.conf.get("spark.task.resource.gpu.amount", None) or 0) > 0
    use_their_gpu = executors_have_gpus and recipe.device != "cpu"
    needs_executor = use_their_gpu and not torch.cuda.is_available()
    if settings.train_on == "driver" or (settings.train_on == "auto" and not needs_executor):
        return HiringModel.from_dict(_fit(train, validation, attributes, recipe, progress))

    from pyspark.ml.torch.distributor import TorchDistributor

    progress("training on an executor")
    distributor = TorchDistributor(num_processes=1, local_mode=False, use_gpu=use_their_gpu)
    return HiringModel.from_dict(distributor.run(_fit, train, validation, attributes, recipe, print))  # type: ignore[arg-type]


def _fit(
    train: PoolSource, validation: PoolSource, attributes: list[str], recipe: Recipe, progress: Callable[[str], None]
) -> dict[str, Any]:
    from gigsignal.hiring.model.fit import fit_hiring

    return fit_hiring(train, validation, attributes, recipe, progress).to_dict()
