"""The curves from a level to a rating and to a score. Readers of the output use them too, so they need only numpy."""

from typing import Any

import numpy as np

CAUTION = 1.2816
"""`cautious_rating` lies this many standard errors below the level: the lower end of an 80% interval."""
CONSTANTS = ("rating_min", "rating_max", "end_margin", "score_center", "score_scale")
"""The columns of `competencies` that define the curves."""
NO_MARGIN = 1e-12
"""A margin that leaves every level inside the scale as it is."""


def within_scale(levels: Any, low: float, high: float, margin: float) -> Any:
    """Follows the level in the middle of the scale, and bends within about `margin` of each end, never reaching it."""
    lift, drop = (margin * np.log1p(np.exp(-np.abs(levels - end) / margin)) for end in (low, high))
    return np.clip(levels, low, high) + lift - drop


def within_scale_sql(level: str, low: str, high: str, margin: str) -> str:
    lift, drop = (f"{margin} * log1p(exp(-abs({level} - {end}) / {margin}))" for end in (low, high))
    return f"least(greatest({level}, {low}), {high}) + {lift} - {drop}"


def score_sql(level: str, center: str, scale: str) -> str:
    return f"1 / (1 + exp(({center} - {level}) / {scale}))"
