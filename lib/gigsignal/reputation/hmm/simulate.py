"""Ratings drawn from an HMM, to check a fit against known parameters."""

from dataclasses import replace

import numpy as np
from scipy import special

from gigsignal.reputation.hmm.emissions import DISTRIBUTIONS
from gigsignal.reputation.hmm.model import Hmm
from gigsignal.reputation.hmm.sequences import Sequences


def draw(hmm: Hmm, contracts: Sequences, rng: np.random.Generator) -> Sequences:
    """The same contracts, with the ratings that `hmm` gives them."""
    parts, firsts = hmm.parts, contracts.firsts
    z, x = (np.c_[np.ones(len(contracts)), a] for a in (contracts.z, contracts.x))
    state = np.zeros(len(contracts), dtype=int)
    for step in range(1, contracts.lengths.max()):
        before = firsts[contracts.lengths > step] + step - 1
        scores = np.einsum("tlz,tz->tl", parts.moves[state[before]], z[before])
        target = 1 + np.argmax(scores + rng.gumbel(size=scores.shape), axis=1)
        state[before + 1] = np.where(rng.random(len(before)) < contracts.weights[before], target, state[before])
    location, top = (np.sum(part[state] * x, axis=1) for part in (parts.location, parts.top))
    level, top_lot, bottom_lot = rng.random((3, len(contracts)))
    ratings = DISTRIBUTIONS[hmm.family].quantile(level, location, hmm.floor + np.exp(parts.spread[state, 0]))
    ratings[bottom_lot < special.expit(parts.bottom[state, 0])] = 0
    ratings[top_lot < special.expit(top)] = 1
    return replace(contracts, ratings=ratings)
