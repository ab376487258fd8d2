"""Newton's method in a trust region, for several HMMs at once, in as few passes over the contracts as it can."""

from collections.abc import Callable, Sequence

import numpy as np

from gigsignal.reputation.hmm.blocks import pack
from gigsignal.reputation.hmm.curvature import Summary, summarise_blocks
from gigsignal.reputation.hmm.model import Fit, Hmm
from gigsignal.reputation.hmm.sequences import Sequences

Pass = Callable[[list[tuple[int, Hmm]]], Sequence[np.ndarray]]
"""For each (index of a model, parameters to try): the sum of `curvature.summarise` over that model's buckets."""

TOLERANCE = 0.01
"""A fit has converged when it curves down in every direction, and a full step would gain less than this."""

_DAMPINGS = np.geomspace(1e-6, 1e12, 400)


def finish(hmms: Sequence[Hmm], run_pass: Pass, max_passes: int = 30) -> list[Fit]:
    """Fits each model to convergence. The contracts are read only through `run_pass`."""
    ascents = [_Ascent(hmm) for hmm in hmms]
    for _ in range(max_passes):
        trials = [(index, ascent.trial) for index, ascent in enumerate(ascents) if not ascent.converged]
        if not trials:
            break
        for (index, trial), flat in zip(trials, run_pass(trials), strict=True):
            ascents[index].update(Summary.unflatten(np.asarray(flat), trial.parameters.size))
    return [ascent.result() for ascent in ascents]


def fit(hmm: Hmm, sequences: Sequences, max_passes: int = 100) -> Fit:
    """Runs `finish` for one model, in this process."""
    blocks = pack(sequences, hmm.family)
    return finish([hmm], lambda trials: [summarise_blocks(trials[0][1], blocks).flatten()], max_passes)[0]


class _Ascent:
    """The state of one model's optimisation. The caller evaluates `trial`, and passes its summary to `update`."""

    def __init__(self, hmm: Hmm) -> None:
        self.best = self.trial = hmm
        self.converged = False
        self._precision = hmm.prior_precision
        self._height, self._promised, self._radius, self._length = -np.inf, 0.0, 1.0, 0.0

    def update(self, summary: Summary) -> None:
        parameters = self.trial.parameters.ravel()
        height = summary.log_likelihood - 0.5 * self._precision @ parameters**2
        gain = height - self._height
        if not gain > 0.25 * self._promised:
            self._radius = self._length / (2 if gain > -self._promised else 4)
        elif gain > 0.7 * self._promised:
            self._radius = max(self._radius, 2 * self._length)
        if gain > 0:
            self.best, self._summary, self._height = self.trial, summary, height
            self._curvatures, self._axes = np.linalg.eigh(np.diag(self._precision) - summary.hessian)
            self._slopes = (summary.gradient - self._precision * parameters) @ self._axes
            remaining = 0.5 * np.sum(self._slopes**2 / self._curvatures)
            self.converged = bool(self._curvatures[0] > 0 and remaining < TOLERANCE)
        step = _step(self._slopes, self._curvatures, self._radius)
        self._promised = float(step @ (self._slopes - 0.5 * self._curvatures * step))
        self._length = float(np.linalg.norm(step))
        self.trial = self.best.at(self.best.parameters.ravel() + self._axes @ step)

    def result(self) -> Fit:
        return Fit(self.best.ordered(), self._summary.log_likelihood, self._summary.evidence, self.converged)


def _step(slopes: np.ndarray, curvatures: np.ndarray, radius: float) -> np.ndarray:
    """The least damped Newton step within `radius`, along the axes of curvature.

    Upward curvature counts as if it were downward: following it to the edge of the region wastes passes.
    """
    steps = slopes / (np.abs(curvatures) + _DAMPINGS[:, None])
    lengths = np.linalg.norm(steps, axis=1)
    chosen = min(np.count_nonzero(lengths > radius), len(steps) - 1)
    step = steps[chosen]
    if curvatures[0] < 0 and slopes @ step < TOLERANCE:  # On a saddle, only upward curvature leads out.
        step[0] = np.copysign(radius, slopes[0])
    return step
