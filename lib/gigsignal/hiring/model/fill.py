"""Whether a post will hire at all, and each bid's chance all told. Needs only numpy."""

from dataclasses import dataclass

import numpy as np

from gigsignal.hiring.model.bidding import Posts
from gigsignal.hiring.model.encoder import LogScale, Ramps
from gigsignal.hiring.model.scaling import per_bid, per_pool, pool_means, zero_missing

POST_FACTS = 7
"""This many columns of `describe` come before those of the bids' attributes."""


def describe(posts: Posts) -> np.ndarray:
    """float32 [P, columns]: the post, its employer's record and its age, then each attribute's mean and extremes."""
    pools, bidding = posts.pools, posts.bidding
    fills, failures = bidding.employer_fills, bidding.employer_posts - bidding.employer_fills
    idle = bidding.days_open - per_pool(np.maximum, bidding.bid_day, pools.sizes)
    facts = [pools.sizes, pools.budget, pools.hourly, fills + failures, np.log((fills + 1) / (failures + 1))]
    means = pool_means(pools.values, pools.sizes)
    extremes = [per_pool(extreme, pools.values, pools.sizes) for extreme in (np.fmax, np.fmin)]
    return np.column_stack([*facts, bidding.days_open, idle, means, *extremes]).astype(np.float32)


@dataclass(frozen=True)
class Regression:
    """A logistic regression on `describe`. With no weights, it is a constant."""

    intercept: float
    weights: np.ndarray
    scale: LogScale
    ramps: Ramps
    flagged: list[int]
    categories: list[str]

    def inputs(self, described: np.ndarray, category: np.ndarray) -> np.ndarray:
        levels = zero_missing(self.scale(described))
        in_category = category[:, None] == np.array(self.categories, object)
        parts = [levels, self.ramps(levels), np.isnan(described[:, self.flagged]), in_category]
        return np.concatenate(parts, axis=1, dtype=np.float64)

    def __call__(self, described: np.ndarray, category: np.ndarray) -> np.ndarray:
        effects = self.inputs(described, category) @ self.weights if len(self.weights) else np.zeros(len(described))
        return 0.5 + 0.5 * np.tanh((self.intercept + effects) / 2)


@dataclass(frozen=True)
class FillModel:
    closed: Regression
    """The chance that a post hired, from all of its bids."""
    while_open: Regression
    """The chance that an open post goes on to hire, from its bids so far."""
    has_come: Regression
    """If an open post goes on to hire, the chance that the hire has already bid."""
    further_hires: list[float]
    """The mean hires beyond the first in a post that hires, for each `size_class`."""

    def chances(self, posts: Posts, probability: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pool's chance of a hire [P], and each bid's [N]. `probability` is a bid's, given that its pool hires."""
        described, sizes, is_open = describe(posts), posts.pools.sizes, ~np.isnan(posts.bidding.days_open)
        fill, has_come = np.empty(len(sizes)), np.ones(len(sizes))
        fill[~is_open] = self.closed(described[~is_open], posts.pools.category[~is_open])
        for chance, regression in ((fill, self.while_open), (has_come, self.has_come)):
            chance[is_open] = regression(described[is_open], posts.pools.category[is_open])
        # Further hires go to the bids that were not the first, in proportion to their probabilities.
        further = np.array(self.further_hires)[np.minimum(size_class(sizes), len(self.further_hires) - 1)]
        room = np.maximum(per_pool(np.add, probability * (1 - probability), sizes), np.finfo(float).eps)
        if_not_first = np.minimum(probability * per_bid(further / room, sizes), 1)
        return fill, per_bid(fill * has_come, sizes) * (probability + (1 - probability) * if_not_first)


def size_class(sizes: np.ndarray) -> np.ndarray:
    """0 for one bid, 1 for two, 2 for three or four, and so on."""
    return np.ceil(np.log2(sizes)).astype(int)
