"""Ratings drawn from an HMM, to check a fit against known parameters."""

from dataclasses import replace

import numpy as np
from scipy import special

from gigsignal.reputation.hmm.emissions import DISTRIBUTIONS
from gigsignal.reputation.hmm.model import Hmm
from gigsignal.reputation.hmm.sequences import Sequences


def draw(hmm: Hmm, tasks: Sequences, rng: np.random.Generator) -> Sequences:
    """The same tasks, with the ratings that `hmm` gives them."""
    parts, firsts = hmm.parts, tasks.firsts
    z, x = (np.c_[np.ones(len(tasks)), a] for a in (tasks.z, tasks.x))
    state = np.zeros(len(tasks), dtype=int)
    for step in range(1, tasks.lengths.max()):
        before = firsts[tasks.lengths > step] + step - 1
        scores = np.einsum("tlz,tz->tl", parts.moves[state[before]], z[before])
        target = 1 + np.argmax(scores + rng.gumbel(size=scores.shape), axis=1)
        state[before + 1] = np.where(rng.random(len(before)) < tasks.weights[before], target, state[before])
    location, top = (np.sum(part[state] * x, axis=1) for part in (parts.location, parts.top))
    level, top_lot, bottom_lot = rng.random((3, len(tasks)))
    ratings = DISTRIBUTIONS[hmm.family].quantile(level, location, hmm.floor + np.exp(parts.spread[state, 0]))
    ratings[bottom_lot < special.expit(parts.bottom[state, 0])] = 0
    ratings[top_lot < special.expit(top)] = 1
    return replace(tasks, ratings=ratings)
