"""Trains the matching model with the hiring model's trainer. The training set is bounded, so the driver holds it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from gigsignal.hiring.model.bidding import Posts
from gigsignal.hiring.model.metrics import log_likelihood
from gigsignal.hiring.model.pools import Pools
from gigsignal.matching.attributes import ATTRIBUTES
from gigsignal.matching.cuts import Memory
from gigsignal.matching.model import MatchingModel
from gigsignal.settings.recipe import NetworkRecipe, Recipe

_FEWEST_TRAINING_CHOICES, _FEWEST_VALIDATION_CHOICES = 100, 10
_NETWORK = NetworkRecipe(members=1, epochs=2)
"""Longer training fits the cuts better, and later posts no better."""


def train_matching(
    train: Sequence[Posts],
    validation: Sequence[Posts],
    latest: Sequence[Posts],
    memory: Memory,
    seed: int,
    progress: Callable[[str], None],
) -> tuple[MatchingModel, MatchingModel]:
    """The forward trial's model, which never sees the `latest` posts, and the one to publish, which learns from them.

    Both are the rule if there is too little to learn from, or if the rule foresees the validation posts better.
    """
    from gigsignal.hiring.model.fit import fit_hiring

    found = [bool(hires) for posts in (*train, *validation, *latest) for hires in posts.hires]
    rule = MatchingModel(memory, None, (sum(found) + 1) / (len(found) + 2))
    earlier, held_out = _choices(train), _choices(validation)
    if sum(map(len, earlier)) < _FEWEST_TRAINING_CHOICES or sum(map(len, held_out)) < _FEWEST_VALIDATION_CHOICES:
        return rule, rule

    def fitted_to(choices: list[Pools]) -> MatchingModel:
        recipe = Recipe(seed, scaling="none", device="cpu", network=_NETWORK)
        ranker = fit_hiring(lambda _: choices, lambda _: held_out, ATTRIBUTES, recipe, progress)
        return replace(rule, ranker=replace(ranker, coefficient_rows=[]))

    def likelihood(model: MatchingModel) -> float:
        return sum(log_likelihood(model.choice_probabilities(pools), pools).sum() for pools in held_out)

    tried = fitted_to(earlier)
    return (tried, fitted_to(earlier + _choices(latest))) if likelihood(tried) > likelihood(rule) else (rule, rule)


def _choices(blocks: Sequence[Posts]) -> list[Pools]:
    every = (posts.choices(by_employer=False) for posts in blocks)
    return [pools.take(pools.sizes > 1) for pools in every if (pools.sizes > 1).any()]
