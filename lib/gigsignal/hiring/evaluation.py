"""From the tallies' totals to metrics, drift and the country audit."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from gigsignal.hiring.blocks import NEW
from gigsignal.hiring.calibration import calibration, fill_figures
from gigsignal.hiring.tallies import RULES_OF_THUMB
from gigsignal.numerics.bootstrap import interval

Profile = dict[str, tuple[float, float, float]]
"""Each attribute's mean and standard deviation, on a signed log scale, and the share of bids that lack it."""

_METRIC_COLUMNS = ("model", "category", "split", "metric", "value", "low", "high")
_FEWEST_BIDS, _FEWEST_EXPECTED_HIRES = 100, 5
_LARGE_SHIFT, _LARGE_CHANGE_IN_MISSING = 0.5, 0.2


def metric_rows(totals: Mapping[str, pd.DataFrame], published: str) -> list[dict[str, Any]]:
    rows: list[tuple[Any, ...]] = []
    for part, tallies in totals["accuracy"].groupby("part"):
        rows += _accuracy(tallies, None, part, published)
        for category, own in tallies[tallies["first"] != ""].groupby("first"):
            rows += _accuracy(own, category, part, published)
    calibrated = [
        (published, part, calibration(bins.set_index("second"), "bids"))
        for part, bins in totals["calibration"].groupby("part")
    ]
    for model, part, figures in [*calibrated, *fill_figures(totals["fill"])]:
        rows += [(model, None, part, metric, value, None, None) for metric, value in figures.items()]
    return [dict(zip(_METRIC_COLUMNS, row, strict=True)) for row in rows]


def _accuracy(tallies: pd.DataFrame, category: str | None, part: str, published: str) -> Iterator[tuple[Any, ...]]:
    groups = tallies.drop(columns=["part", "first"]).groupby("second").sum()
    for model in ("dcm", "clm"):
        groups[f"{model} log_likelihood_gain"] = groups[f"{model} log_likelihood"] - groups["chance log_likelihood"]
    for baseline in ("chance", *RULES_OF_THUMB):
        if f"{baseline} top_1" in groups:
            groups[f"{baseline} top_1_lead"] = groups[f"{published} top_1"] - groups[f"{baseline} top_1"]
    yield "chance", category, part, "pools", groups.pools.sum(), None, None
    sums = groups.to_numpy()
    for position, name in enumerate(groups.columns[1:], 1):
        model, metric = name.split()
        yield model, category, part, metric, *interval(sums[:, [position, 0]], lambda totals: totals[0] / totals[1])


def profile(tallies: pd.DataFrame) -> Profile:
    sums = tallies.groupby("first")[["bids", "known", "total", "squares"]].sum()
    known = sums.known.clip(lower=1)
    mean = sums.total / known
    spread = np.sqrt((sums.squares / known - mean**2).clip(lower=0))
    figures = np.column_stack([mean, spread, 1 - sums.known / sums.bids]).round(4)
    return dict(zip(sums.index, map(tuple, figures.tolist()), strict=True))


def drift(tallies: pd.DataFrame, trained_on: Profile) -> tuple[list[dict[str, Any]], list[str]]:
    """How far each attribute has moved since training, over all bids and over new ones: metrics, and a note on each."""
    rows, notes = [], []
    for split, own in {"all": tallies, NEW: tallies[tallies.part == NEW]}.items():
        moved = []
        for name, (mean, _, missing) in profile(own).items():
            then_mean, then_spread, then_missing = trained_on[name]
            shift = 0 if missing == 1 else (mean - then_mean) / (then_spread or 1)
            figures = {f"shift_{name}": shift, f"missing_change_{name}": missing - then_missing}
            rows += [
                {"model": "drift", "split": split, "metric": key, "value": value} for key, value in figures.items()
            ]
            if abs(shift) > _LARGE_SHIFT:
                moved.append(f"{name} by {shift:+.1f} standard deviations")
            if abs(missing - then_missing) > _LARGE_CHANGE_IN_MISSING:
                moved.append(f"{name} is missing in {missing:.0%}, against {then_missing:.0%}")
        bids = int(own.groupby("first").bids.sum().max()) if len(own) else 0
        if bids >= _FEWEST_BIDS:
            notes.append(
                f"Drift since training, over {bids:,} bids ({split}): {'; '.join(moved) or 'none to speak of'}."
            )
    return rows, notes


def country_audit(tallies: pd.DataFrame) -> pd.DataFrame:
    sums = tallies.drop(columns="part").groupby(["first", "second"], as_index=False).sum()
    enough = (sums.bids >= _FEWEST_BIDS) & (sums.expected_without_match >= _FEWEST_EXPECTED_HIRES)
    return pd.DataFrame(
        {
            "category": sums["first"].where(sums["first"] != ""),
            "country": sums.second,
            "bids": sums.bids.astype(int),
            "hires": sums.hires.astype(int),
            "expected_hires": sums.expected,
            "expected_hires_without_match": sums.expected_without_match,
            "impact_ratio": (sums.expected / sums.expected_without_match).where(enough),
        }
    )
