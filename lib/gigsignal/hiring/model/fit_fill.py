"""Fits the model of whether posts hire. Each of its regressions stays a constant unless the data clearly say more."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from gigsignal.hiring.model.bidding import Posts
from gigsignal.hiring.model.encoder import LogScale, Ramps
from gigsignal.hiring.model.fill import POST_FACTS, FillModel, Regression, describe, size_class
from gigsignal.hiring.model.scaling import per_pool

_PENALTIES = (3000, 300, 30)
_FITTING_SHARE = 0.75
_FEWEST_OF_EACH = 20
_CLEAR = 2.5
"""A gain counts when it is this many standard errors above 0."""
_MOST_CATEGORIES, _MOST_POSTS = 32, 50_000


@dataclass(frozen=True)
class _Examples:
    described: np.ndarray
    category: np.ndarray
    order: np.ndarray
    """[P, 2]: when the post opened, and its lot."""
    outcome: np.ndarray

    @classmethod
    def of(cls, posts: Posts, outcome: np.ndarray) -> "_Examples":
        order = np.column_stack([posts.bidding.opened, posts.bidding.lot])
        return cls(describe(posts), posts.pools.category, order, outcome)

    @classmethod
    def joined(cls, parts: list["_Examples"]) -> "_Examples":
        """A bounded sample of them, the oldest first."""
        whole = [np.concatenate(arrays) for arrays in zip(*(vars(part).values() for part in parts), strict=True)]
        order = np.lexsort(cls(*whole).order.T[::-1])
        return cls(*(array[order[:: 1 + len(order) // _MOST_POSTS]] for array in whole))


@threadpool_limits.wrap(1)
def fit_fill(blocks: Iterable[Posts]) -> FillModel | None:
    """From posts that have settled. None if there are none."""
    closed, while_open, has_come, filled = [], [], [], []
    for posts in (block for block in blocks if len(block.pools)):
        hires, (earlier, kept) = posts.hires, posts.earlier()
        closed.append(_Examples.of(posts, hires > 0))
        filled.append(pd.DataFrame({"size": size_class(posts.pools.sizes), "further": hires - 1})[hires > 0])
        while_open.append(_Examples.of(earlier, hires[kept] > 0))
        # Of several hires, the lot picks one.
        present = per_pool(np.add, earlier.bidding.hired.astype(int), earlier.pools.sizes)
        picked = np.floor(earlier.bidding.lot * 2**20) % np.maximum(hires[kept], 1)
        has_come.append(_Examples.of(earlier.take(hires[kept] > 0), (picked < present)[hires[kept] > 0]))
    if not closed:
        return None
    means = pd.concat(filled).groupby("size").further.mean()
    further = means.reindex(range(max(means.index, default=0) + 1)).ffill().fillna(0).tolist()
    fitted = [_fit(_Examples.joined(parts)) for parts in (closed, while_open, has_come)]
    return FillModel(closed=fitted[0], while_open=fitted[1], has_come=fitted[2], further_hires=further)


def _fit(examples: _Examples) -> Regression:
    """Chooses the penalty, and whether to be a constant, on later posts than it fits. Then fits on them all."""
    outcome, cut = examples.outcome, int(_FITTING_SHARE * len(examples.outcome))
    constant = _constant(examples)
    if min(np.bincount(part, minlength=2).min() for part in (outcome[:cut], outcome[cut:])) < _FEWEST_OF_EACH:
        return constant
    inputs = constant.inputs(examples.described, examples.category)
    solver, losses = LogisticRegression(solver="newton-cholesky", warm_start=True), []
    for penalty in _PENALTIES:
        _penalised(solver, penalty).fit(inputs[:cut], outcome[:cut])
        losses.append(_losses(solver.decision_function(inputs[cut:]), outcome[cut:]))
    best = int(np.argmin(np.mean(losses, axis=1)))
    gains = _losses(_log_odds(outcome[:cut]), outcome[cut:]) - losses[best]
    if gains.mean() <= _CLEAR * gains.std() / np.sqrt(len(gains)):
        return constant
    _penalised(solver, _PENALTIES[best]).fit(inputs, outcome)
    return replace(constant, intercept=float(solver.intercept_[0]), weights=solver.coef_[0])


def _penalised(solver: LogisticRegression, penalty: float) -> LogisticRegression:
    """scikit-learn 1.10 replaced `C` with `alpha`, and Databricks has an earlier one."""
    return solver.set_params(alpha=penalty) if hasattr(solver, "alpha") else solver.set_params(C=1 / penalty)


def _constant(examples: _Examples) -> Regression:
    scale, missing = LogScale.of(examples.described), np.isnan(examples.described)
    # Columns that go missing together share a flag.
    _, first = np.unique(missing.sum(axis=0), return_index=True)
    flagged = [int(column) for column in np.sort(first) if 0 < missing[:, column].sum() < len(missing)]
    categories = pd.Series(examples.category).value_counts().sort_index().nlargest(_MOST_CATEGORIES).index.tolist()
    ramps = Ramps.of(scale(examples.described), range(POST_FACTS))
    return Regression(_log_odds(examples.outcome), np.empty(0), scale, ramps, flagged, categories)


def _log_odds(outcome: np.ndarray) -> float:
    return float(np.log((outcome.sum() + 0.5) / ((~outcome).sum() + 0.5)))


def _losses(log_odds: np.ndarray | float, outcome: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, np.where(outcome, -log_odds, log_odds))
