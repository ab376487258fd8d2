"""Fits a conditional logit to all pools and one to each category. Each pass over the data serves all categories."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
import torch

from gigsignal.hiring.model.logit import Logit, LogitColumns
from gigsignal.hiring.model.newton import Estimate, Sums, invert, maximise
from gigsignal.hiring.model.pools import Pools, PoolSource
from gigsignal.hiring.model.resident import GIGABYTE, Chunk, ChunkCache, find_device, log_softmax, one_thread
from gigsignal.hiring.model.scaling import per_bid, starts_of
from gigsignal.hiring.model.survey import Survey
from gigsignal.settings.recipe import Recipe

Search = Generator[np.ndarray, Sums, Estimate]

MAX_CATEGORIES = 200
_POOLS_TO_ESTIMATE = 3  # Per column. With fewer, a category's own maximum is rarely finite.
_POOLS_TO_STAND_ALONE = 30  # Per column. A category with fewer borrows the rest from the fit to all pools.
_PIECE_BIDS = 8192


@dataclass(frozen=True)
class LogitFit:
    logit: Logit
    pooled: Estimate
    estimates: dict[str, Estimate]
    """Each category's own maximum, where it has enough pools for one."""
    shrunk: set[str]
    """The categories that `logit` scores with weights drawn towards the pooled ones."""


@one_thread()
def fit_logit(train: PoolSource, survey: Survey, recipe: Recipe) -> LogitFit:
    design, categories = LogitColumns.of(survey, recipe.scaling), list(survey.categories)[:MAX_CATEGORIES]
    device = find_device(recipe.device)
    data = ChunkCache(train, lambda pools: _pieces(pools, design, categories, device), recipe.memory_gb * GIGABYTE)
    gaps = _gaps(data)

    def sums_by_category(weights: np.ndarray) -> dict[int, Sums]:
        return _sum_by_group(data, dict.fromkeys(gaps, weights))

    at_zero = sums_by_category(np.zeros(gaps[0].shape[1]))
    search = maximise(reduce(add, at_zero.values()), reduce(add, gaps.values()))
    asked = _advance(search, None)
    while not isinstance(asked, Estimate):
        asked = _advance(search, reduce(add, sums_by_category(asked).values()))
    pooled, columns = asked, int(asked.kept.sum())
    if len(survey.categories) == 1:
        return LogitFit(Logit(design, [], pooled.weights[None]), pooled, {categories[0]: pooled}, set())

    large = [group for group in range(len(categories)) if at_zero[group].pools >= _POOLS_TO_ESTIMATE * columns]
    own = _run_together(data, {group: maximise(at_zero[group], gaps[group], pooled.weights) for group in large})
    lacking = {group: _POOLS_TO_STAND_ALONE * columns - at_zero[group].pools for group in range(len(categories))}
    small = _sum_by_group(data, {group: pooled.weights for group in lacking if lacking[group] > 0})
    weights = [
        _shrink(small[group], pooled, lacking[group]) if group in small else own[group].weights for group in lacking
    ]
    logit = Logit(design, categories, np.stack([*weights, pooled.weights]))
    return LogitFit(logit, pooled, {categories[group]: own[group] for group in own}, {categories[g] for g in small})


def _shrink(at_pooled: Sums, pooled: Estimate, borrowed_pools: int) -> np.ndarray:
    """Takes one Newton step from the pooled weights, under a prior that is worth `borrowed_pools` pools."""
    prior = pooled.sums.information * borrowed_pools / pooled.sums.pools + np.diag(pooled.prior)
    return pooled.weights + invert(at_pooled.information + prior, pooled.kept) @ at_pooled.gradient


def _advance(search: Search, sums: Sums | None) -> np.ndarray | Estimate:
    try:
        return next(search) if sums is None else search.send(sums)
    except StopIteration as finished:
        return finished.value


def _run_together(data: ChunkCache, searches: Mapping[int, Search]) -> dict[int, Estimate]:
    states = {group: _advance(search, None) for group, search in searches.items()}
    while asked := {group: state for group, state in states.items() if not isinstance(state, Estimate)}:
        states |= {group: _advance(searches[group], sums) for group, sums in _sum_by_group(data, asked).items()}
    return {group: state for group, state in states.items() if isinstance(state, Estimate)}


def _pieces(pools: Pools, design: LogitColumns, categories: list[str], device: torch.device) -> list[Chunk]:
    """Splits pools into cache-sized chunks of one category. A row is a bid's difference from its pool's winner."""
    codes, pieces = pools.category_codes(categories), []
    for group in np.unique(codes).tolist():
        for part in pools.take(codes == group).slices(_PIECE_BIDS if device.type == "cpu" else len(pools.values)):
            columns = design.columns(part)
            columns -= per_bid(columns[part.winner_rows], part.sizes)
            pieces.append(Chunk(torch.from_numpy(columns).to(device), part.sizes, part.winner, group))
    return pieces


def _gaps(data: ChunkCache) -> dict[int, np.ndarray]:
    """Sums each category's differences between bids and winners, as the `gaps` argument of `maximise`."""
    gaps: dict[int, np.ndarray] = {}
    for piece in data():
        differences = piece.inputs.double()
        sums = [differences.clamp(min=0).sum(0), -differences.clamp(max=0).sum(0), differences.square_().sum(0)]
        gaps[piece.group] = gaps.get(piece.group, 0) + torch.stack(sums).cpu().numpy()
    return gaps


def _sum_by_group(data: ChunkCache, weights: Mapping[int, np.ndarray]) -> dict[int, Sums]:
    totals: dict[int, Sums] = {}
    for piece in data() if weights else ():
        if piece.group in weights:
            sums = _sums(piece, weights[piece.group])
            totals[piece.group] = totals[piece.group] + sums if piece.group in totals else sums
    return totals


def _sums(piece: Chunk, weights: np.ndarray) -> Sums:
    differences, pool, pools = piece.inputs.double(), piece.pool_of_bids(), len(piece.sizes)
    log_chances = log_softmax(differences @ piece.to_device(weights), pool, pools)
    chances = log_chances.exp()
    weighted = differences * chances[:, None]
    # The winner's row is zero, so a pool's expected row is minus its gradient.
    expected = weighted.new_zeros(pools, len(weights)).scatter_add_(0, pool[:, None].expand_as(weighted), weighted)
    products = expected.T @ expected
    return Sums(
        pools,
        len(chances),
        float(log_chances[piece.to_device(starts_of(piece.sizes) + piece.winner)].sum()),
        -expected.sum(0).cpu().numpy(),
        (weighted.T @ differences - products).cpu().numpy(),
        products.cpu().numpy(),
        pools - float(chances @ chances),
    )
