"""Random starting models for a fit, and the lower bound on their states' spreads."""

import numpy as np
from scipy import special

from gigsignal.reputation.hmm.blocks import at_ends
from gigsignal.reputation.hmm.emissions import DISTRIBUTIONS, Family
from gigsignal.reputation.hmm.model import Hmm
from gigsignal.reputation.hmm.sequences import Sequences

_MIN_DEVIATION = 0.01


def random_starts(sample: Sequences, family: Family, states: int, count: int, seed: int) -> list[Hmm]:
    """Models whose states are scattered over the sample's own ratings, and tend to persist."""
    top, bottom, between = at_ends(sample.ratings)
    ratings = sample.ratings[between] if between.any() else np.array([0.5])
    distribution = DISTRIBUTIONS[family]
    unit = float(distribution.spread_per_rating(ratings.mean().clip(0.02, 0.98)))
    floor = unit * _least_deviation(ratings)
    spread = max(unit * ratings.std(), floor)
    top_score, bottom_score = np.log((top.sum() + 1) / ((~top).sum() + 1)), np.log((bottom.sum() + 1) / len(ratings))
    rng, layer = np.random.default_rng([seed, states]), states - 1
    starts = []
    for _ in range(count if layer > 1 else 1):  # With one state in the second layer, one start is enough.
        hmm = Hmm.blank(family, states, sample.z.shape[1], sample.x.shape[1], floor)
        levels = np.r_[0.5, (np.arange(layer) + rng.uniform(0.1, 0.9, layer)) / layer]
        hmm.parts.location[:, 0] = distribution.link(np.quantile(ratings, levels))
        hmm.parts.top[:, 0] = top_score + rng.uniform(0, 1) * special.logit(levels)
        hmm.parts.bottom[:, 0] = bottom_score
        hmm.parts.spread[:, 0] = np.log(spread * rng.uniform(0.3, 1, states))
        hmm.parts.moves[1:, :, 0] = rng.uniform(0, 3) * np.eye(layer)
        starts.append(hmm)
    return starts


def _least_deviation(ratings: np.ndarray) -> float:
    """Bounds a state's deviation so that, on stepped ratings such as stars, peak density times a step is at most 1."""
    values, counts = np.unique(ratings.round(6), return_counts=True)
    gaps = np.diff(np.r_[0, values, 1])
    step = np.average(np.minimum(gaps[:-1], gaps[1:]), weights=counts)
    return max(_MIN_DEVIATION, float(step / np.sqrt(2 * np.pi)))
