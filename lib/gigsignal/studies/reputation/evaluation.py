"""The paper's Tables 3 and 4, and the data of its figures. Ratings are on [0, 1]."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.feature_selection import mutual_info_regression

_FOLDS = 10
_BINS = 20
_BOXED_SKILLS = 20
_PAPER = ("running_mean", "bayesian_average", "paper")


def regressions(reputations: pd.DataFrame, ratings: np.ndarray) -> pd.DataFrame:
    """Table 3, a row per term. A1 to A8 are the paper's columns; A9 to A12 add the default model."""
    groups = [*([name] for name in _PAPER), list(_PAPER), ["default"], list(reputations)]
    specifications = [(names, degree) for names in groups for degree in (1, 2)]
    tables = []
    for number, (names, degree) in enumerate(specifications, start=1):
        terms = {
            name + "_squared" * (power - 1): reputations[name] ** power
            for name in names
            for power in range(1, degree + 1)
        }
        tables.append(least_squares(pd.DataFrame(terms), ratings).assign(specification=f"A{number}"))
    return pd.concat(tables, ignore_index=True)


def least_squares(terms: pd.DataFrame, ratings: np.ndarray) -> pd.DataFrame:
    """Fits least squares with a constant, which is not reported, and heteroskedasticity-robust errors (HC1)."""
    design = np.c_[np.ones(len(terms)), terms]
    inverse = np.linalg.pinv(design)
    estimates = inverse @ ratings
    residuals = ratings - design @ estimates
    errors = np.sqrt(inverse**2 @ residuals**2 * len(design) / max(len(design) - design.shape[1], 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        table = {"estimate": estimates, "std_error": errors, "p_value": 2 * stats.norm.sf(np.abs(estimates / errors))}
        return pd.DataFrame({"term": ["", *terms], **table, "r2": 1 - residuals.var() / ratings.var()}).iloc[1:]


def predictive_performance(reputations: pd.DataFrame, ratings: np.ndarray, seed: int) -> pd.DataFrame:
    """Table 4. The errors are those of a quadratic in each reputation, over ten folds, with 95% margins."""
    folds = np.random.default_rng(seed).permutation(len(ratings)) % _FOLDS
    margin, rows = stats.t.ppf(0.975, _FOLDS - 1), []
    for name, values in reputations.items():
        design = np.vander(values, 3)
        errors = [
            ratings[held] - design[held] @ np.linalg.lstsq(design[~held], ratings[~held])[0]
            for held in (folds == fold for fold in range(_FOLDS))
        ]
        mae, mse = [np.abs(e).mean() for e in errors], [np.mean(e**2) for e in errors]
        kendall, spearman = stats.kendalltau(values, ratings), stats.spearmanr(values, ratings)
        information = mutual_info_regression(design[:, [1]], ratings, n_neighbors=10, random_state=seed)[0]
        rows.append(
            {
                "model": name,
                "mae": np.mean(mae),
                "mae_margin": margin * stats.sem(mae),
                "mse": np.mean(mse),
                "mse_margin": margin * stats.sem(mse),
                "kendall": kendall.statistic,
                "kendall_p": kendall.pvalue,
                "spearman": spearman.statistic,
                "spearman_p": spearman.pvalue,
                "mutual_information": information,
            }
        )
    return pd.DataFrame(rows)


def histograms(scores: Mapping[str, pd.Series]) -> pd.DataFrame:
    """Figures 1 and 8: each model's share of values in each bin of [0, 1], with their mean, median and deviation."""
    tables = []
    for name, values in scores.items():
        counts, edges = np.histogram(values.clip(0, 1), _BINS, (0, 1))
        summary = {"mean": values.mean(), "median": values.median(), "sd": values.std(ddof=0)}
        tables.append(
            pd.DataFrame(
                {"model": name, "low": edges[:-1], "high": edges[1:], "share": counts / len(values), **summary}
            )
        )
    return pd.concat(tables, ignore_index=True)


def ratings_by_skill(contracts: pd.DataFrame) -> pd.DataFrame:
    """Figure 2: the commonest skills, by rising mean rating."""
    ratings = contracts[["skills", "rating"]].explode("skills").groupby("skills").rating
    levels = {"p05": 0.05, "q1": 0.25, "median": 0.5, "q3": 0.75, "p95": 0.95}
    table = pd.DataFrame(
        {"tasks": ratings.size(), "mean": ratings.mean()} | {n: ratings.quantile(q) for n, q in levels.items()}
    )
    return table.nlargest(_BOXED_SKILLS, "tasks").sort_values("mean").rename_axis("skill").reset_index()
