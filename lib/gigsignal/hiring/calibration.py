"""Whether predicted chances match how often posts and bids are hired, from the tallies' totals."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gigsignal.hiring.tallies import CALIBRATION_BINS


def fill_figures(tallies: pd.DataFrame) -> Iterator[tuple[str, str, dict[str, float]]]:
    """Each model, split and its figures. The tallies count `cases` in narrow bins of the predicted chance."""
    for (split, model), own in tallies.groupby(["part", "first"]):
        bins = own.sort_values("second", key=pd.to_numeric)[["cases", "hires", "expected"]]
        unit, outcome = ("posts", "fills") if model.startswith("fill") else ("bids", "hires")
        figures = {unit: bins.cases.sum(), outcome: bins.hires.sum(), f"expected_{outcome}": bins.expected.sum()}
        failures = bins.cases - bins.hires
        if pairs := bins.hires.sum() * failures.sum():
            figures["auc"] = (bins.hires * (failures.cumsum() - failures / 2)).sum() / pairs
        wide = np.minimum(bins.expected / bins.cases * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
        yield model, split, figures | calibration(bins.groupby(wide).sum(), unit)


def calibration(bins: pd.DataFrame, unit: str) -> dict[str, float]:
    """`bins` has `cases`, `hires` and `expected`, and each bin's number as its index."""
    figures = {"calibration_error": (bins.hires - bins.expected).abs().sum() / bins.cases.sum()}
    for row in bins.itertuples():
        own = {unit: row.cases, "predicted": row.expected / row.cases, "observed": row.hires / row.cases}
        figures |= {f"calibration_{name}_{int(row.Index):02}": value for name, value in own.items()}
    return figures
