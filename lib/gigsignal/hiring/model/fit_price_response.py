"""Fits the price response to the survey's bounded sample, with Laplace's approximation of its posterior."""

from collections.abc import Callable
from functools import reduce
from operator import add

import numpy as np

from gigsignal.hiring.model.differences import Differences
from gigsignal.hiring.model.newton import Slope, Sums, approach, climb, invert
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.price_response import PriceColumns, PriceResponse, at_equal_prices
from gigsignal.hiring.model.resident import one_thread
from gigsignal.hiring.model.searches import run_alone
from gigsignal.hiring.model.survey import Survey

_PIECE_BIDS = 2048
_GUESS_PIECES = 16
_TOLERANCE = 0.01  # A step is negligible once no weight moves by more than this share of its prior's deviation.


@one_thread()
def fit_price_response(survey: Survey, utilities: Callable[[Pools], np.ndarray]) -> PriceResponse | None:
    """`utilities` are the hiring model's. Returns None if training saw no price."""
    if not survey.price_range:
        return None
    design, pieces = PriceColumns.of(survey), []
    for pools in survey.large_sample.slices(_PIECE_BIDS):
        columns, priors = design(pools, utilities(at_equal_prices(pools, survey.attributes)))
        pieces.append(Differences.of(columns, pools.sizes, pools.winner))
    precision, every = priors**-2.0, np.ones(len(priors), bool)

    def slope(weights: np.ndarray) -> Slope:
        prior = Slope(-float(precision @ weights**2) / 2, -precision * weights)
        return reduce(add, (piece.slope(weights) for piece in pieces), prior)

    def sums(weights: np.ndarray, stride: int = 1) -> Sums:
        return reduce(add, (piece.sums(weights) for piece in pieces[::stride]))

    # The information costs most, so a part of it and then gradients alone do as much of the climb as they can.
    start, stride = np.eye(len(priors))[0], max(1, len(pieces) // _GUESS_PIECES)
    guess = invert(stride * sums(start, stride).information + np.diag(precision), every)
    start = run_alone(approach(start, guess, _TOLERANCE * priors), slope)
    weights, last, step, converged = run_alone(climb(start, sums(start), precision, every, _TOLERANCE * priors), sums)
    covariance = invert(last.information + np.diag(precision), every)
    return PriceResponse(design, weights + step * converged, covariance.astype(np.float32))
