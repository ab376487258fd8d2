"""From counts of hits to rows of `metrics`."""

import numpy as np
import pandas as pd

from gigsignal.matching.tables import PLACEMENTS
from gigsignal.models.results import Rows, as_rows
from gigsignal.numerics.bootstrap import interval


def hit_rates(hits: pd.DataFrame, posts: pd.Series, family: str, split: str) -> Rows:
    """Both have a row for each bootstrap group. A column of `hits` is named by a model, a space and a metric."""
    baselines = [name for name in hits if name.endswith(" hire_in_10") and not name.startswith(family)]
    hits = hits.assign(**{f"{name}_lead": hits[f"{family} hire_in_10"] - hits[name] for name in baselines})
    rows: list[tuple[object, ...]] = [(family, PLACEMENTS, posts.sum(), np.nan, np.nan)]
    for name, own in hits.items():
        rows.append((*name.split(), *interval(np.column_stack([own, posts]), lambda totals: totals[0] / totals[1])))
    table = pd.DataFrame(rows, columns=["model", "metric", "value", "low", "high"])
    return as_rows(table.round(6).assign(split=split, category=None))
