"""Trains and measures the paper's models on one category, resuming whatever a checkpoint already holds."""

import hashlib
import io
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from gigsignal.hiring.model.fit_logit import fit_logit
from gigsignal.hiring.model.fit_paper import Member, PaperRecipe, fit_paper
from gigsignal.hiring.model.logit import Logit
from gigsignal.hiring.model.metrics import TOP_N, log_likelihood, pool_metrics
from gigsignal.hiring.model.pools import Pools, PoolSource, regroup
from gigsignal.hiring.model.resident import GIGABYTE, ChunkCache, find_device
from gigsignal.hiring.model.scaling import softmax_within_pools
from gigsignal.hiring.model.stack import encoded
from gigsignal.hiring.model.survey import Survey
from gigsignal.numerics.bootstrap import GROUPS
from gigsignal.settings.recipe import Recipe
from gigsignal.studies.hiring.sample import CHUNK_BIDS

METRICS = ("log_likelihood", *(f"top_{n}" for n in TOP_N))
# Networks trained at once. On a CPU their activations should fit the cache; a GPU is fastest with many.
_STACK_SIZES = {"cpu": 6, "cuda": 90}


@dataclass
class Trials:
    """Runs one category's fits. Measurements are sums [models, splits, GROUPS, 1 + metrics], the pool count first."""

    samples: Mapping[str, PoolSource]
    attributes: list[str]
    recipe: Recipe
    checkpoints: MutableMapping[str, bytes]
    identity: str
    """Everything about the data that a checkpoint depends on."""
    progress: Callable[[str], None]

    @cached_property
    def logit(self) -> Logit:
        train = self.samples["train"]
        return fit_logit(train, Survey.of(train(0), self.attributes), self.recipe).logit

    def measure_logit(self, splits: Sequence[str]) -> np.ndarray:
        return self._measure(lambda pools: self.logit.utilities(pools)[None], 1, splits)

    def networks(
        self, paper: PaperRecipe, members: Sequence[Member], splits: Sequence[str], *, keep_parameters: bool = False
    ) -> dict[str, np.ndarray]:
        """The members' `sums`, and their `parameters` if asked for."""
        size = _STACK_SIZES[self._device.type]
        stacks = []
        for first in range(0, len(members), size):
            stack = members[first : first + size]
            arguments = (self.identity, self.recipe.seed, paper, stack, splits, keep_parameters)
            key = "hiring-" + hashlib.sha256(repr(arguments).encode()).hexdigest()[:32]
            if key not in self.checkpoints:
                self.progress(
                    f"{paper.layers} layers of {paper.width}, dropout {paper.dropout}: "
                    f"networks {first + 1} to {first + len(stack)} of {len(members)}"
                )
                self.checkpoints[key] = self._train(paper, stack, splits, keep_parameters)
            stacks.append(np.load(io.BytesIO(self.checkpoints[key]), allow_pickle=False))
        return {name: np.concatenate([stack[name] for stack in stacks]) for name in stacks[0]}

    def _train(self, paper: PaperRecipe, members: Sequence[Member], splits: Sequence[str], keep: bool) -> bytes:
        parameters = fit_paper(*self._data, paper, members, abs(self.recipe.seed))
        shape = paper.shape(len(self.attributes))

        def utilities(pools: Pools) -> np.ndarray:
            return shape.utilities(parameters, self._prepare(pools)[0]).double().cpu().numpy()

        stored, sums = io.BytesIO(), self._measure(utilities, len(members), splits)
        np.savez(stored, sums=sums, parameters=parameters.cpu().numpy()[:, : None if keep else 0])
        return stored.getvalue()

    def _measure(self, utilities: Callable[[Pools], np.ndarray], models: int, splits: Sequence[str]) -> np.ndarray:
        sums = np.zeros((models, len(splits), GROUPS, 1 + len(METRICS)))
        for position, split in enumerate(splits):
            seen = 0
            for pools in regroup(self.samples[split](0), CHUNK_BIDS):
                groups = (seen + np.arange(len(pools))) % GROUPS
                for model, scores in enumerate(utilities(pools)):
                    likelihood = log_likelihood(softmax_within_pools(scores, pools.sizes), pools)
                    figures = [np.ones(len(pools)), likelihood, *pool_metrics(scores, pools).values()]
                    sums[model, position] += np.column_stack([np.bincount(groups, each, GROUPS) for each in figures])
                seen += len(pools)
        return sums

    @cached_property
    def _device(self) -> torch.device:
        return find_device(self.recipe.device)

    @cached_property
    def _prepare(self) -> Callable:
        return encoded(lambda pools: pools.scaled, self._device)

    @cached_property
    def _data(self) -> tuple[ChunkCache, ChunkCache]:
        budget = self.recipe.memory_gb * GIGABYTE
        train = ChunkCache(self.samples["train"], self._prepare, budget)
        return train, ChunkCache(self.samples["validation"], self._prepare, budget - train.held_bytes)
