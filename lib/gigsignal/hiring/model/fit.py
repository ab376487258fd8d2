"""Fits both hiring models and chooses between them."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from gigsignal.hiring.model.coefficients import coefficient_rows
from gigsignal.hiring.model.fit_logit import fit_logit
from gigsignal.hiring.model.fit_network import Stop, fit_network, fit_network_until
from gigsignal.hiring.model.fit_price_response import fit_price_response
from gigsignal.hiring.model.metrics import log_likelihood
from gigsignal.hiring.model.model import HiringModel
from gigsignal.hiring.model.network import Network
from gigsignal.hiring.model.pools import Pools, PoolSource, regroup
from gigsignal.hiring.model.survey import Survey
from gigsignal.settings.recipe import Recipe

_HOLD_BACK_ONE_IN = 6
_CHUNK_BIDS = 65_536


def fit_hiring(
    train: PoolSource,
    validation: PoolSource,
    attributes: Sequence[str],
    recipe: Recipe,
    progress: Callable[[str], None] = lambda _: None,
    *,
    for_advice: bool = True,
) -> HiringModel:
    """Fits both models and, `for_advice`, how the chance of a hire responds to a price."""
    survey = Survey.of(train(0), attributes)
    model = _fit_and_choose(train, validation, survey, attributes, recipe, progress)
    if not for_advice:
        return model
    response = fit_price_response(survey, lambda pools: model.utilities(pools, [model.chosen])[model.chosen])
    return replace(model, price_response=response)


def _fit_and_choose(
    train: PoolSource,
    validation: PoolSource,
    survey: Survey,
    attributes: Sequence[str],
    recipe: Recipe,
    progress: Callable[[str], None],
) -> HiringModel:
    """Without validation pools, a trial on part of `train` first picks the model and the epoch."""

    def with_logit(network: Network, source: PoolSource, survey: Survey) -> HiringModel:
        progress(f"logit: {survey.pools:,} pools")
        fitted = fit_logit(source, survey, recipe)
        rows = coefficient_rows(fitted, survey, recipe.money_attribute)
        return HiringModel(list(attributes), "clm", {}, survey.price_range, network, fitted.logit, rows)

    def validated(source: PoolSource, held_out: PoolSource, survey: Survey) -> tuple[HiringModel, Stop]:
        network, stop = fit_network(source, held_out, survey, recipe, progress)
        return _choose_family(with_logit(network, source, survey), held_out), stop

    if _has_pools(validation):
        return validated(train, validation, survey)[0]
    kept, held_back = _split_off(train, held_back=False), _split_off(train, held_back=True)
    chosen, stop = "clm", Stop(1, 1)
    if _has_pools(kept) and _has_pools(held_back):
        progress("no validation pools: choosing the model on a sixth of the training pools first")
        trial, stop = validated(kept, held_back, Survey.of(kept(0), attributes))
        chosen = trial.chosen
    model = with_logit(fit_network_until(stop, train, survey, recipe, progress), train, survey)
    return replace(model, chosen=chosen)


def _choose_family(model: HiringModel, held_out: PoolSource) -> HiringModel:
    totals, count = dict.fromkeys(("dcm", "clm", "chance"), 0.0), 0
    for pools in regroup(held_out(0), _CHUNK_BIDS):
        for name, probabilities in model.probabilities(pools).items():
            totals[name] += float(log_likelihood(probabilities, pools).sum())
        totals["chance"] -= float(np.log(pools.sizes).sum())
        count += len(pools)
    chosen = "dcm" if totals["dcm"] > totals["clm"] else "clm"
    return replace(model, chosen=chosen, validation={name: total / count for name, total in totals.items()})


def _has_pools(source: PoolSource) -> bool:
    return next(regroup(source(0), 1), None) is not None


def _split_off(source: PoolSource, held_back: bool) -> PoolSource:
    """Every sixth pool, or all the others. The choice depends on a block's contents, not on the order of blocks."""

    def read(epoch: int) -> Iterator[Pools]:
        for block in source(epoch):
            turn = np.arange(len(block)) + zlib.crc32(block.values.tobytes())
            yield block.take((turn % _HOLD_BACK_ONE_IN == 0) == held_back)

    return read
