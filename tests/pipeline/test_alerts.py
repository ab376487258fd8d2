"""The rules for alerts, on nights whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from gigsignal.hiring import drift
from gigsignal.hiring.alerts import alerts as hiring_alerts
from gigsignal.models.track import Track
from gigsignal.reputation.live import alerts as reputation_alerts

TRAINING = {
    ("forward", "chance", "pools"): 5000,
    ("forward", "chance", "top_1_lead"): 0.2,
    ("forward", "hmm_w2v", "tasks"): 5000,
    ("forward", "hmm_w2v", "mae"): 0.5,
    ("forward", "hmm_w2v", "mse"): 0.5,
}


def night(figures):
    rows = [(*key, value, None) for key, value in (TRAINING | figures).items()]
    return pd.DataFrame(rows, columns=["split", "model", "metric", "value", "category"])


def hires(pools, top_1, promised=0.4, split="live"):
    figures = {("chance", "pools"): pools, ("chance", "top_1"): 0.2, ("chance", "top_1_lead"): top_1 - 0.2}
    return {(split, *key): value for key, value in (figures | {("dcm", "expected_top_1"): promised}).items()}


def ratings(errors):
    figures = {"tasks": len(errors), "mae": np.abs(errors).mean(), "bias": errors.mean()}
    return {("live", "hmm_w2v", name): value for name, value in figures.items()}


def raised(nights):
    track = Track([night(figures) for figures in nights])
    return [*hiring_alerts(track), *reputation_alerts(track)]


@pytest.mark.parametrize("cases", [3, 40, 2000])
def test_a_model_that_is_right_seldom_raises_an_alert(cases):
    rng = np.random.default_rng(cases)
    nights = [hires(cases, rng.binomial(cases, 0.4) / cases) | ratings(rng.laplace(0, 0.5, cases)) for _ in range(35)]
    assert sum(bool(raised(nights[first : first + 6])) for first in range(30)) <= 1


@pytest.mark.parametrize(
    ("tonight", "said"),
    [
        (hires(231, 0.012), "accuracy has fallen. In 231 pools that closed since the last run, as they were published"),
        (hires(231, 0.012, split="latest"), "accuracy has fallen. In 231 pools that closed since the last run, its"),
        (hires(500, 0.4, promised=0.7), "too sure"),
        (ratings(np.tile([1.0, -1.0], 100)), "missed the 200 ratings"),
        (ratings(np.full(200, 0.5)), "too high, by 0.5"),
    ],
)
def test_a_fall_raises_an_alert_at_once(tonight, said):
    (alert,) = raised([tonight, hires(2000, 0.4)])
    assert said in alert


def test_a_small_markets_nights_add_up():
    assert not raised([hires(5, 0)])
    assert "over the last 10 runs" in raised([hires(5, 0)] * 10)[0]


@pytest.mark.parametrize(("factor", "has_drifted"), [(1.2, False), (100, True), (np.nan, True)])
def test_new_prices_in_another_unit_are_drift(factor, has_drifted):
    rng = np.random.default_rng(0)

    def sums(prices):
        return pd.DataFrame(drift.moments(prices[:, None]), ["price"]).assign(posts=len(prices) / 10)

    rows = drift.drift(
        sums(factor * rng.lognormal(5, 1, 2000)), drift.profile(sums(rng.lognormal(5, 1, 9000))), "latest"
    )
    found = raised([{(row["split"], row["model"], row["metric"]): row["value"] for row in rows}])
    assert ["price" in alert for alert in found] == [True] * has_drifted
