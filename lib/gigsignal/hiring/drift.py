"""How far the bids' attributes have moved since training."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.hiring.labels import feature_types, from_feature
from gigsignal.models.results import Rows
from gigsignal.settings.own_columns import OwnColumn
from gigsignal.spark.buckets import map_batches

Profile = Mapping[str, Sequence[float]]
"""Each attribute's mean and standard deviation, on a signed log scale, and the share of bids that lack it."""

MOMENTS = ["bids", "known", "total", "squares"]
LARGE_SHIFT, LARGE_CHANGE_IN_MISSING = 0.5, 0.2
FEWEST_BIDS = 100
_STEPS = 2**12
"""Values are summed in whole steps, so that a sum is exact in any order and can be taken apart again."""


def moments(values: np.ndarray) -> dict[str, np.ndarray]:
    """Each of `MOMENTS` [attributes], from `values` [bids, attributes]."""
    magnitudes = np.log1p(np.abs(values))
    steps = np.copysign(np.rint(magnitudes * _STEPS), values)
    parts = {"known": ~np.isnan(steps), "total": steps, "squares": np.rint(magnitudes**2 * _STEPS)}
    sums = {name: np.nansum(part, axis=0, dtype=float) for name, part in parts.items()}
    return {"bids": np.full(values.shape[1], float(len(values)))} | sums


def moments_of_features(features: DataFrame, attributes: Sequence[str]) -> pd.DataFrame:
    """`MOMENTS` by attribute, of rows of `bid_features`."""

    def add_up(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for rows in map(pa.table, batches):
            columns = [from_feature(name, rows[OwnColumn.behind(name).feature]) for name in attributes]
            yield pa.record_batch({"attribute": attributes, **moments(np.column_stack(columns))})

    schema = ", ".join(["attribute string", *(f"{name} double" for name in MOMENTS)])
    sums = map_batches(add_up, schema, features.select(*feature_types(attributes))).groupBy("attribute")
    return sums.agg(*(F.sum(name).alias(name) for name in MOMENTS)).toArrow().to_pandas().set_index("attribute")


def summed(tallies: pd.DataFrame, which: str) -> pd.DataFrame:
    """`MOMENTS` and `posts` by attribute, from the tallies of all bids or of the latest."""
    return tallies[tallies.second == which].groupby("first")[[*MOMENTS, "posts"]].sum().astype(float)


def profile(sums: pd.DataFrame) -> Profile:
    """From `MOMENTS` by attribute."""
    known = sums.known.clip(lower=1) * _STEPS
    mean = sums.total / known
    spread = np.sqrt((sums.squares / known - mean**2).clip(lower=0))
    return dict(zip(sums.index, np.column_stack([mean, spread, 1 - sums.known / sums.bids]).tolist(), strict=True))


def moments_behind(rows: Rows, trained_on: Profile, bids: int) -> pd.DataFrame:
    """The reverse of `drift`, but for the squares, which it does not need. Without rows, nothing had moved."""
    moved, sums = {row["metric"]: row["value"] for row in rows}, {}
    for name, (mean, spread, missing) in trained_on.items():
        known = round(bids * (1 - missing - moved.get(f"missing_change_{name}", 0)))
        sums[name] = bids, known, round((mean + moved.get(f"shift_{name}", 0) * (spread or 1)) * known * _STEPS), 0
    return pd.DataFrame.from_dict(sums, "index", float, MOMENTS)


def drift(sums: pd.DataFrame, trained_on: Profile, split: str) -> Rows:
    """Rows of `metrics` for the model `drift`, from `MOMENTS` by attribute."""
    figures: dict[str, Any] = {}
    if len(sums) and sums.bids.max():
        for name, (mean, _, missing) in profile(sums).items():
            then_mean, then_spread, then_missing = trained_on[name]
            figures[f"shift_{name}"] = 0 if missing == 1 else (mean - then_mean) / (then_spread or 1)
            figures[f"missing_change_{name}"] = missing - then_missing
        figures |= {f"{name}_compared": sums[name].max() for name in ("bids", "posts") if name in sums}
    return [{"model": "drift", "split": split, "metric": name, "value": value} for name, value in figures.items()]


def moves(figures: Mapping[str, float], noise: float = 0) -> list[str]:
    """In words, the large moves among one split's figures. `noise` is what chance may add, in standard deviations."""
    found = []
    for metric, value in figures.items():
        if metric.startswith("shift_") and abs(value) > LARGE_SHIFT + noise:
            found.append(f"{metric.removeprefix('shift_')} by {value:+.1f} standard deviations")
        elif metric.startswith("missing_change_") and abs(value) > LARGE_CHANGE_IN_MISSING + noise / 2:
            name = metric.removeprefix("missing_change_")
            found.append(
                f"{name} is missing in {100 * abs(value):.0f} points {'more' if value > 0 else 'fewer'} of the bids"
            )
    return found


def note(rows: Rows) -> list[str]:
    figures = {row["metric"]: row["value"] for row in rows}
    if (bids := figures.get("bids_compared", 0)) < FEWEST_BIDS:
        return []
    found = "; ".join(moves(figures)) or "none to speak of"
    return [f"Drift since training, over {bids:,.0f} bids ({rows[0]['split']}): {found}."]
