"""A model's figures night after night, and the rule by which a fall in them becomes an alert."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from gigsignal.models.splits import FORWARD

LIVE = "live"
"""The split, in `metrics`, of published predictions that were judged by what happened afterwards."""
NIGHTS_KEPT = 30
_STANDARD_ERRORS = 3.3
"""Chance exceeds this about once in 2,000 checks, so a job that makes several every night is seldom wrong."""
_ENOUGH_CASES = 200


def margin_of_chance(deviation: float, cases: float) -> float:
    """How far chance can move a mean over these cases, each with this standard deviation."""
    return _STANDARD_ERRORS * deviation / math.sqrt(cases)


def is_beyond_chance(gap: float, deviation: float, cases: float) -> bool:
    return gap > margin_of_chance(deviation, cases)


@dataclass(frozen=True)
class Figures:
    """One split's metrics for all categories together, by model and metric."""

    cases: int
    values: pd.Series
    runs: int = 1

    def of(self, model: str, metric: str) -> float:
        """NaN, which passes no comparison, if it was not measured."""
        return float(self.values.get((model, metric), math.nan))

    @property
    def since(self) -> str:
        return "since the last run" if self.runs == 1 else f"over the last {self.runs} runs"


@dataclass(frozen=True)
class Track:
    nights: Sequence[pd.DataFrame]
    """Each run's rows of `metrics`, tonight's first."""

    def figures(self, split: str, unit: str, night: int = 0) -> Figures | None:
        """`unit` is the metric that counts the cases. None if there were none."""
        rows = self.nights[night]
        rows = rows[(rows.split == split) & rows.category.isna()]
        cases = int(rows.value[rows.metric == unit].sum())
        return Figures(cases, rows.set_index(["model", "metric"]).value.astype(float)) if cases else None

    def expected(self, unit: str) -> Figures | None:
        """What training promised: the forward trial's figures, or else held-out ones."""
        return next(filter(None, (self.figures(split, unit) for split in (FORWARD, "test", "validation"))), None)

    def live(self, unit: str) -> Figures | None:
        """Tonight's live figures. In a small market, they are averaged with earlier nights' until there are enough."""
        if not (tonight := self.figures(LIVE, unit)):
            return None
        pooled, runs = [tonight], 1
        while runs < len(self.nights) and sum(night.cases for night in pooled) < _ENOUGH_CASES:
            pooled += filter(None, [self.figures(LIVE, unit, runs)])
            runs += 1
        sums = pd.concat(night.values * night.cases for night in pooled).groupby(level=[0, 1]).sum()
        cases = pd.concat(night.values.notna() * night.cases for night in pooled).groupby(level=[0, 1]).sum()
        return Figures(sum(night.cases for night in pooled), sums / cases, runs)
