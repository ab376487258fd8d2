import numpy as np
import pandas as pd
import pytest

from gigsignal.report.hiring import by_category, drivers
from gigsignal.report.measured import Measured
from gigsignal.report.page import bars
from gigsignal.report.verdicts import hiring_verdict, reputation_verdict


def metrics(top, lead=(0, 0, 0), split="test", category=None, pools=1000):
    rows = [("chance", "pools", pools), ("best_rated", "top_1_lead", *lead), ("chance", "top_1_lead", 0.2, 0.1, 0.3)]
    for model, value in {"dcm": top, "best_rated": 0.3, "chance": 0.1}.items():
        rows += [(model, "top_1", value, value - 0.1, value + 0.1), (model, "top_3", 2 * value)]
    return pd.DataFrame(rows, columns=["model", "metric", "value", "low", "high"]).assign(
        split=split, category=category
    )


@pytest.mark.parametrize(
    ("top", "lead", "headline"),
    [
        (0.35, (0.05, 0.01, 0.09), "Beats its best baseline by 5.0 points"),
        (0.32, (0.02, -0.01, 0.05), "No clear difference: 2.0 points ahead"),
        (0.29, (-0.01, -0.04, 0.02), "No clear difference: 1.0 points behind"),
        (0.25, (-0.05, -0.09, -0.01), "Loses to its best baseline by 5.0 points"),
    ],
)
def test_the_verdict_is_against_the_best_baseline_on_test_pools(top, lead, headline):
    both = pd.concat([metrics(0.9, split="train"), metrics(top, lead)])
    verdict = hiring_verdict(Measured.of(both, "pools"), "dcm")
    assert verdict.headline == headline
    assert f"{top:.1%} of 1,000 test pools, against 30.0% for the best rated bidder" in verdict.text


def test_figures_from_training_pools_claim_no_win():
    verdict = hiring_verdict(Measured.of(metrics(0.9, (0.6, 0.5, 0.7), split="train"), "pools"), "dcm")
    assert verdict.outcome == "untested"
    assert "hiring.split" in verdict.text


def test_without_figures_there_is_no_verdict():
    assert reputation_verdict(Measured.of(metrics(0.3), "tasks"), "hmm_w2v").headline == "Not measured"
    equal_ratings = metrics(0.3).replace({"pools": "tasks"})
    assert "all the same" in reputation_verdict(Measured.of(equal_ratings, "tasks"), "hmm_w2v").text


def test_the_verdict_on_reputations_comes_from_the_forward_trial_and_names_what_was_published():
    def figures(split, r2, *lead):
        rows = [("hmm_w2v", "tasks", 500), ("bayesian_average", "r2_lead", *lead)]
        for metric in ("r2", "mae"):
            rows += [("hmm_w2v", metric, r2), ("bayesian_average", metric, 0.3)]
        return pd.DataFrame(rows, columns=["model", "metric", "value", "low", "high"]).assign(
            split=split, category=None
        )

    both = pd.concat([figures("test", 0.4, 0.1, 0.05, 0.15), figures("forward", 0.2, -0.1, -0.15, -0.05)])
    verdict = reputation_verdict(Measured.of(both, "tasks"), "bayesian_average")
    assert verdict.headline == "Loses to its best baseline by 10.0 points"
    assert "the latest 500 contracts" in verdict.text
    assert verdict.text.endswith("the published reputations are the Bayesian average.")


def test_hundreds_of_categories_are_all_counted_and_the_largest_shown():
    each = [metrics(0.2 + 0.2 * (size > 100), category=f"c{size}", pools=size) for size in range(1, 301)]
    section = by_category(Measured.of(pd.concat([metrics(0.4), *each]), "pools"), "dcm")
    assert "in 200 of 300 categories" in section.text
    assert section.table.category.tolist() == [f"c{size}" for size in range(300, 288, -1)]


def test_drivers_are_the_clear_effects_and_a_leak_is_named():
    coefficients = pd.DataFrame(
        {
            "category": None,
            "attribute": ["price", "noise", "invited", "was_paid"],
            "estimate": [-0.5, 3.0, 1.0, 9.0],
            "robust_std_error": [0.1, 2.0, 0.1, np.nan],
            "note": [None, None, None, "separates winners from losers"],
        }
    )
    section = drivers(coefficients, "pool")
    assert section.table.attribute.tolist() == ["invited", "price"]
    assert "was_paid alone can tell winners from losers" in section.text


def test_bars_share_one_scale_and_one_zero():
    assert [(bar.start, bar.width, bar.tone) for bar in bars([3, -1, np.nan], "abc")] == [
        (0.25, 0.75, "main"),
        (0, 0.25, "negative"),
        (0.25, 0, "main"),
    ]
