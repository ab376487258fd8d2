"""The logit's estimates as table rows, with standard errors and notes on any that are unreliable."""

from typing import Any

import numpy as np

from gigsignal.hiring.model.fit_logit import LogitFit
from gigsignal.hiring.model.inference import Inference
from gigsignal.hiring.model.newton import Estimate
from gigsignal.hiring.model.survey import Survey

ALL_CATEGORIES = "(all)"
_FIGURES = ("estimate", "std_error", "robust_std_error", "marginal_effect", "elasticity", "willingness_to_pay")
_SEPARATES = "separates winners from losers, so it has no finite estimate: this one comes from a weak prior"
_SHRUNK = f"few pools: scoring shrinks this towards {ALL_CATEGORIES}"
_ENOUGH_CLUSTERS = 30
_FEW_CLUSTERS = f"few clusters: with under {_ENOUGH_CLUSTERS}, the robust error is unreliable"
_TOO_FEW = f"too few pools for an estimate: scoring stays close to {ALL_CATEGORIES}"


def coefficient_rows(fit: LogitFit, survey: Survey, money_attribute: str) -> list[dict[str, Any]]:
    names = fit.logit.design.names(survey.attributes)
    money = names.index(money_attribute) if fit.logit.design.scaling == "none" and money_attribute in names else None
    first_flag = len(names) - len(survey.missing_together)
    flag_notes = {
        first_flag + flag: "the bid has no " + ", ".join(survey.attributes[column] for column in group)
        for flag, group in enumerate(survey.missing_together)
    }

    def rows(category: str, inference: Inference | None, shrunk: bool) -> list[dict[str, Any]]:
        if inference is None:
            return [_row(category, name, {}, [_TOO_FEW]) for name in names[:first_flag]]
        estimate, figures = inference.estimate, _figures(inference, money)
        few_clusters = inference.clusters < min(_ENOUGH_CLUSTERS, inference.pools)
        notes = [_SHRUNK if shrunk else None, _FEW_CLUSTERS if few_clusters else None]
        return [
            _row(
                category,
                name,
                {figure: values[column] for figure, values in figures.items()},
                [flag_notes.get(column), *_warnings(estimate, column, names), *notes],
            )
            for column, name in enumerate(names)
            if column < first_flag or column not in estimate.dropped
        ]

    tables = [rows(name, fit.estimates.get(name), name in fit.shrunk) for name in fit.logit.categories or fit.estimates]
    if fit.logit.categories:
        tables.append(rows(ALL_CATEGORIES, fit.pooled, shrunk=False))
    return [row for table in tables for row in table]


def _figures(inference: Inference, money: int | None) -> dict[str, np.ndarray]:
    """Each figure [K], NaN where there is none."""
    estimate, covariance = inference.estimate, inference.estimate.covariance
    # A sole cluster's gradient is zero at the maximum, and says nothing about the error.
    sandwich = covariance @ inference.score_products @ covariance * (1 if inference.clusters > 1 else np.nan)
    weights = np.where(estimate.kept, estimate.weights, np.nan)
    regular = np.where(estimate.kept & (estimate.prior == 0) & estimate.converged, 1, np.nan)
    figures = {
        "estimate": weights,
        "std_error": regular * np.sqrt(np.diag(covariance)),
        "robust_std_error": regular * np.sqrt(np.abs(np.diag(sandwich))),
        "marginal_effect": regular * weights * inference.responsiveness,
        "elasticity": regular * weights * inference.elasticity_per_weight,
    }
    # Willingness to pay is defined only if a higher price lowers the chance of a hire.
    if money is not None and weights[money] * regular[money] < 0:
        figures["willingness_to_pay"] = regular * weights / -weights[money]
        figures["willingness_to_pay"][money] = np.nan
    return figures


def _warnings(estimate: Estimate, column: int, names: list[str]) -> list[str | None]:
    if others := estimate.dropped.get(column):
        return ["dropped: collinear with " + ", ".join(names[other] for other in others)]
    if column in estimate.dropped:
        return ["dropped: constant within every pool"]
    return [_SEPARATES if estimate.prior[column] else None, None if estimate.converged else "the fit did not converge"]


def _row(category: str, attribute: str, figures: dict[str, float], notes: list[str | None]) -> dict[str, Any]:
    known = {name: float(value) for name, value in figures.items() if np.isfinite(value)}
    return {
        "category": category or None,
        "attribute": attribute,
        **{name: known.get(name) for name in _FIGURES},
        "note": "; ".join(filter(None, notes)) or None,
    }
