"""From the tallies' totals to metrics and the country audit."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from gigsignal.hiring.calibration import calibration, fill_figures
from gigsignal.hiring.tallies import RULES_OF_THUMB
from gigsignal.numerics.bootstrap import interval

_METRIC_COLUMNS = ("model", "category", "split", "metric", "value", "low", "high")
_FEWEST_BIDS, _FEWEST_EXPECTED_HIRES = 100, 5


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
        model, metric = name.replace("published ", f"{published} ").split()
        yield model, category, part, metric, *interval(sums[:, [position, 0]], lambda totals: totals[0] / totals[1])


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
