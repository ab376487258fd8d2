"""The forward trial: how often the latest posts' hires were suggested, by a model that saw only earlier ones."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gigsignal.hiring.model.bidding import Posts
from gigsignal.hiring.model.scaling import per_bid, per_pool, starts_of
from gigsignal.matching.attributes import ATTRIBUTES
from gigsignal.matching.figures import hit_rates
from gigsignal.matching.model import MatchingModel
from gigsignal.matching.tables import BASELINES, TOP_N
from gigsignal.models.results import Rows
from gigsignal.models.splits import FORWARD
from gigsignal.numerics.bootstrap import GROUPS

_ORDERED_BY = dict(zip(BASELINES, ("retrieval_score", "market_hires", "rating"), strict=True))


def ranks_within_pools(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """[N], from 1 for the highest score. Of equal scores, the earlier row comes first."""
    order = np.lexsort((-scores, per_bid(np.arange(len(sizes)), sizes)))
    ranks = np.empty(len(scores), np.int32)
    ranks[order] = np.arange(1, len(scores) + 1) - per_bid(starts_of(sizes), sizes)
    return ranks


def trial_metrics(model: MatchingModel, blocks: Sequence[Posts], *, has_ratings: bool) -> Rows:
    """Rows of `metrics`. A post whose hire was not among its candidates counts as a miss."""
    if not blocks:
        return []
    baselines = [name for name in BASELINES if name != model.family and (has_ratings or _ORDERED_BY[name] != "rating")]
    groups = pd.concat([_outcomes(model, baselines, block) for block in blocks]).groupby(level=0)
    return hit_rates(groups.sum(), groups.size(), model.family, FORWARD)


def verdict(metrics: Rows, family: str) -> tuple[float | None, str | None]:
    """How often the hire was among the first ten, and which baselines were clearly better."""
    merit = next((row["value"] for row in metrics if (row["model"], row["metric"]) == (family, "hire_in_10")), None)
    better = [row["model"] for row in metrics if row["metric"] == "hire_in_10_lead" and (row["high"] or 0) < 0]
    return merit, f"it finds the hire less often than {' and '.join(better)}" if better else None


def _outcomes(model: MatchingModel, baselines: Sequence[str], posts: Posts) -> pd.DataFrame:
    """A row of 0s and 1s for each post, indexed by its bootstrap group."""
    pools, hired = posts.pools, posts.bidding.hired == 1
    scores = {model.family: model.choice_probabilities(pools)}
    scores |= {name: pools.values[:, ATTRIBUTES.index(_ORDERED_BY[name])] for name in baselines}
    hits = {f"{model.family} among_candidates": posts.hires > 0}
    for name, own in scores.items():
        best = per_pool(np.minimum, np.where(hired, ranks_within_pools(own, pools.sizes), np.inf), pools.sizes)
        hits |= {f"{name} hire_in_{n}": best <= n for n in TOP_N}
    return pd.DataFrame(hits, (posts.bidding.lot * GROUPS).astype(int)).astype(int)
