"""Fits a conditional logit to all pools and one to each category. Each pass over the data serves all categories."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from gigsignal.hiring.model.differences import Differences
from gigsignal.hiring.model.inference import Inference, InferenceTotals
from gigsignal.hiring.model.logit import Logit, LogitColumns
from gigsignal.hiring.model.newton import Estimate, Outline, Slope, Sums, approach, invert, maximise
from gigsignal.hiring.model.pieces import Piece, pieces_of
from gigsignal.hiring.model.pools import PoolSource
from gigsignal.hiring.model.resident import GIGABYTE, Cache, one_thread
from gigsignal.hiring.model.searches import run_alone, run_together
from gigsignal.hiring.model.survey import Survey
from gigsignal.settings.recipe import Recipe

MAX_CATEGORIES = 200
_POOLS_TO_ESTIMATE = 3  # Per column. With fewer, a category's own maximum is rarely finite.
_POOLS_TO_STAND_ALONE = 30  # Per column. A category with fewer borrows the rest from the fit to all pools.
_POOLS_TO_WARM_UP = 60  # Per column: the sample whose fit is the start of the fit to all pools.
_WARM_UP_SLACK = 100  # That fit need be no more exact than its sample.


@dataclass(frozen=True)
class LogitFit:
    logit: Logit
    pooled: Inference
    estimates: dict[str, Inference]
    """Each category's own maximum, where it has enough pools for one."""
    shrunk: set[str]
    """The categories that `logit` scores with weights drawn towards the pooled ones."""


@one_thread()
def fit_logit(train: PoolSource, survey: Survey, recipe: Recipe) -> LogitFit:
    design, categories = LogitColumns.of(survey, recipe.scaling), list(survey.categories)[:MAX_CATEGORIES]
    data = Cache(train, lambda pools: pieces_of(pools, design, categories), recipe.memory_gb * GIGABYTE)
    outlines: dict[int, Outline] = {}
    for piece in data():
        outlines[piece.group] = outlines[piece.group] + piece.outline if piece.group in outlines else piece.outline
    pooled = _fit_pooled(data, reduce(add, outlines.values()))
    if len(survey.categories) == 1:
        inference, _ = _infer(data, pooled, {}, outlines)
        return LogitFit(Logit(design, [], pooled.weights[None]), inference, {categories[0]: inference}, set())

    columns, pools = int(pooled.kept.sum()), {group: outlines[group].pools for group in range(len(categories))}
    large = {group: outlines[group] for group in pools if pools[group] >= _POOLS_TO_ESTIMATE * columns}
    own = _fit_categories(data, large, pooled, survey.pools)
    lacking = {group: _POOLS_TO_STAND_ALONE * columns - pools[group] for group in pools}
    small = _by_group(data, Differences.sums, {group: pooled.weights for group in lacking if lacking[group] > 0})
    weights = [
        _shrink(small[group], pooled, lacking[group] / survey.pools) if group in small else own[group].weights
        for group in pools
    ]
    inference, by_group = _infer(data, pooled, own, outlines)
    logit = Logit(design, categories, np.stack([*weights, pooled.weights]))
    return LogitFit(logit, inference, {categories[g]: by_group[g] for g in own}, {categories[g] for g in small})


def _fit_pooled(data: Cache[Piece], outline: Outline) -> Estimate:
    """The information costs most, so a sample and then gradients alone do as much of the climb as they can."""
    start = np.zeros(outline.gaps.shape[1])
    sample_pools = _POOLS_TO_WARM_UP * len(start)
    if outline.pools > 3 * sample_pools:
        sample = _first(data(), sample_pools)
        sampled = reduce(add, (piece.outline for piece in sample))
        rough = run_alone(
            maximise(sampled, start, _WARM_UP_SLACK), lambda weights: _total(sample, Differences.sums, weights)
        )
        start = rough.weights
        if data.holds_all:  # Otherwise reading costs most, and Newton's method needs fewer passes.
            search = approach(start, rough.covariance * sampled.pools / outline.pools, outline.tolerance)
            start = run_alone(search, lambda weights: _total(data(), Differences.slope, weights))
    return run_alone(maximise(outline, start), lambda weights: _total(data(), Differences.sums, weights))


def _fit_categories(
    data: Cache[Piece], outlines: Mapping[int, Outline], pooled: Estimate, all_pools: int
) -> dict[int, Estimate]:
    covariance, warm_up_pools = pooled.covariance * all_pools, _POOLS_TO_WARM_UP * len(pooled.weights)
    approaches = {
        group: approach(pooled.weights, covariance / outline.pools, outline.tolerance)
        for group, outline in outlines.items()
        if data.holds_all and outline.pools > warm_up_pools
    }
    starts = run_together(approaches, lambda asked: _by_group(data, Differences.slope, asked))
    searches = {group: maximise(outline, starts.get(group, pooled.weights)) for group, outline in outlines.items()}
    return run_together(searches, lambda asked: _by_group(data, Differences.sums, asked))


def _shrink(at_pooled: Sums, pooled: Estimate, borrowed_share: float) -> np.ndarray:
    """Takes one Newton step from the pooled weights, under a prior that is worth that share of all pools."""
    prior = pooled.sums.information * borrowed_share + np.diag(pooled.prior)
    return pooled.weights + invert(at_pooled.information + prior, pooled.kept) @ at_pooled.gradient


def _infer(
    data: Cache[Piece], pooled: Estimate, own: Mapping[int, Estimate], outlines: Mapping[int, Outline]
) -> tuple[Inference, dict[int, Inference]]:
    all_pools = sum(outline.pools for outline in outlines.values())
    overall = InferenceTotals(pooled, share=1)
    by_group = {group: InferenceTotals(own[group], outlines[group].pools / all_pools) for group in own}
    for piece in data():
        overall.add(piece)
        if piece.group in by_group:
            by_group[piece.group].add(piece)
    return overall.finish(), {group: totals.finish() for group, totals in by_group.items()}


def _first(pieces: Iterable[Piece], pools: int) -> list[Piece]:
    """The first pieces that have that many pools between them."""
    taken = []
    for piece in pieces:
        taken.append(piece)
        if (pools := pools - piece.outline.pools) <= 0:
            break
    return taken


def _total[Total: Slope](
    pieces: Iterable[Piece], measure: Callable[[Differences, np.ndarray], Total], weights: np.ndarray
) -> Total:
    return reduce(add, (measure(piece.differences, weights) for piece in pieces))


def _by_group[Total: Slope](
    data: Cache[Piece], measure: Callable[[Differences, np.ndarray], Total], weights: Mapping[int, np.ndarray]
) -> dict[int, Total]:
    totals: dict[int, Total] = {}
    for piece in data() if weights else ():
        if piece.group in weights:
            total = measure(piece.differences, weights[piece.group])
            totals[piece.group] = totals[piece.group] + total if piece.group in totals else total
    return totals
