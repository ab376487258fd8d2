"""How well each model predicts the next rating, with intervals that resample whole contractors."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import stats

from gigsignal.numerics.bootstrap import GROUPS, interval
from gigsignal.reputation.baselines import BASELINES, Baselines
from gigsignal.reputation.blend import PUBLISHED

COLUMNS = ["model", "split", "metric", "value", "low", "high"]
_BINS = 20

MetricRow = tuple[str, float, float, float]


def measure(
    contracts: pd.DataFrame, compared: Sequence[str], baselines: Baselines, scale: tuple[float, float]
) -> pd.DataFrame:
    """Measures one split's `compared` predictions, and its baselines.

    Each row has an earlier rating, and its contractor's bootstrap `group`. Ratings are in the user's scale.
    """
    contracts = contracts.sort_values(["group", "rating", PUBLISHED])
    ratings, groups, span = contracts.rating.to_numpy(), contracts.group.to_numpy(), scale[1] - scale[0]
    shares = {name: (contracts[name].to_numpy() - scale[0]) / span for name in BASELINES}
    predictions = {
        **{name: contracts[name].to_numpy() for name in compared},
        **{name: scale[0] + span * baselines.calibrated(name, raw) for name, raw in shares.items()},
    }
    ranks = stats.rankdata(ratings) / len(ratings)
    figures = {name: list(_accuracy(ratings, ranks, values, groups)) for name, values in predictions.items()}
    squares = {name: (values - ratings) ** 2 for name, values in predictions.items()}
    for name in figures.keys() - {PUBLISHED}:  # Paired differences give far narrower intervals than two R² have.
        figures[name].append(("r2_lead", *_share_of_variance(squares[name] - squares[PUBLISHED], ratings, groups)))
    for name in shares:
        figures[name].append(_mean("uncalibrated_mae", np.abs(contracts[name].to_numpy() - ratings), groups))
    if "score" in contracts:
        for name, scores in {PUBLISHED: contracts.score.to_numpy(), **shares}.items():
            figures[name] += _distribution(scores)
    figures[PUBLISHED].append(("tasks", len(contracts), np.nan, np.nan))
    rows = [(name, contracts.split.iloc[0], *figure) for name in figures for figure in figures[name]]
    # R² and correlations are undefined where all ratings, or all predictions, are equal.
    return pd.DataFrame([row for row in rows if np.isfinite(row[3])], columns=COLUMNS)


def _accuracy(ratings: np.ndarray, ranks: np.ndarray, predicted: np.ndarray, groups: np.ndarray) -> Iterator[MetricRow]:
    errors = predicted - ratings
    unexplained, least, most = _share_of_variance(errors**2, ratings, groups)
    yield "r2", 1 - unexplained, 1 - most, 1 - least
    yield _mean("mse", errors**2, groups)
    yield _mean("bias", errors, groups)
    yield _mean("mae", np.abs(errors), groups)
    a, b = ranks - np.median(ranks), stats.rankdata(predicted.round(9)) / len(ranks)
    b -= np.median(b)
    yield "spearman", *interval(_group_sums(groups, a, b, a * a, b * b, a * b), _correlation)


def _share_of_variance(squares: np.ndarray, ratings: np.ndarray, groups: np.ndarray) -> tuple[float, float, float]:
    centred = ratings - np.median(ratings)
    return interval(_group_sums(groups, centred, centred**2, squares), lambda s: s[3] / (s[2] - s[1] ** 2 / s[0]))


def _correlation(sums: np.ndarray) -> np.ndarray:
    count, a, b, aa, bb, ab = sums
    return (count * ab - a * b) / np.sqrt((count * aa - a * a) * (count * bb - b * b))


def _mean(metric: str, values: np.ndarray, groups: np.ndarray) -> MetricRow:
    return metric, *interval(_group_sums(groups, values), lambda sums: sums[1] / sums[0])


def _group_sums(groups: np.ndarray, *values: np.ndarray) -> np.ndarray:
    """[groups, 1 + values], the count first."""
    return np.column_stack([np.bincount(groups, weights, GROUPS) for weights in (None, *values)])


def _distribution(scores: np.ndarray) -> list[MetricRow]:
    shares = np.histogram(scores.clip(0, 1).round(9), _BINS, (0, 1))[0] / len(scores)
    values = {"score_mean": scores.mean(), "score_sd": scores.std()}
    values |= {f"share_{index:02}": share for index, share in enumerate(shares)}
    return [(metric, value, np.nan, np.nan) for metric, value in values.items()]
