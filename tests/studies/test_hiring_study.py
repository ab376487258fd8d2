import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from choices import draw, source
from gigsignal.errors import InputError, SettingsError
from gigsignal.report.hiring_study import sections
from gigsignal.settings.hiring import HiringSettings
from gigsignal.studies.hiring.run import run_study

ATTRIBUTES = ["quality", "price", "price_budget", "job_count", "invited", "secret"]
AWKWARD = r"$\frac{ & design$"
STUDY = {
    "seeds": 2,
    "grid_seeds": 1,
    "layers": [3],
    "widths": [24],
    "dropouts": [0, 0.1],
    "learning_rates": [0.3, 0.001],
    "max_epochs": 25,
    "inspected_pools": 40,
}


def market(seed=0):
    def alias(values, sizes, random):
        values[:, 2] = 2 * values[:, 1]

    def pools(count, offset, **fields):
        return draw(count, 6, lambda x: 1.5 * x[:, 0] - 2 * x[:, 1] ** 2, seed + offset, alias, **fields)

    return {
        split: source(
            pools(count, position, category=AWKWARD),
            pools(count // 10, 10 + position, category="small"),
            pools(7, 20 + position, category="small", completed=False),
        )
        for position, (split, count) in enumerate({"train": 900, "validation": 200, "test": 400}.items())
    }


def run(checkpoints, progress=lambda _: None, sources=None, **changes):
    settings = HiringSettings(extra_features=["secret"], study=STUDY | changes)
    return run_study(sources or market(), ATTRIBUTES, settings, 0, checkpoints, progress)


@pytest.fixture(scope="module")
def checkpoints():
    return {}


@pytest.fixture(scope="module")
def tables(checkpoints):
    return run(checkpoints)


def test_the_sample_is_completed_jobs_and_the_papers_attributes(tables):
    assert tables["hiring_categories"][["category", "pools", "test"]].values.tolist() == [
        [AWKWARD, 1500, 400],
        ["small", 150, 40],
    ]
    quality = np.concatenate([b.take(b.completed).values[:, 0] for split in market().values() for b in split(0)])
    described = tables["hiring_attributes"].set_index("attribute")
    assert described.index.tolist() == ATTRIBUTES[:4]
    expected = [quality.min(), quality.max(), quality.mean(), quality.std(), 0]
    np.testing.assert_allclose(described.loc["quality"], expected, atol=1e-6)


def test_the_grid_has_the_logit_and_every_cell_and_chooses_on_validation(tables):
    grid = tables["hiring_grid"]
    assert grid.layers.tolist() == [1, 3, 3, 3, 3]
    assert grid[grid.chosen].learning_rate.tolist() == [0.3]
    assert grid[grid.chosen].log_likelihood.item() == grid.log_likelihood.max()


def test_the_network_clearly_beats_the_logit_where_utility_is_curved(tables):
    rows = tables["hiring_comparison"]
    assert len(rows) == 2 * 3 * 3 * 4
    test = rows[(rows.category == AWKWARD) & (rows.split == "test") & (rows.metric == "log_likelihood")].set_index(
        "model"
    )
    assert test.value["gain"] == pytest.approx(test.value["dcm"] - test.value["clm"])
    assert 0 < test.low["gain"] < test.value["gain"] < test.high["gain"]
    assert test.seed_sd["dcm"] > 0


def test_sensitivity_recovers_the_shape_of_the_true_utility(tables):
    curves = (
        tables["hiring_sensitivity"]
        .query("model == 'dcm'")
        .pivot(index="level", columns="attribute", values="probability")
    )
    assert "price_budget" not in curves, "it moves with price"
    assert curves.quality.is_monotonic_increasing
    assert curves.price[0.5] > 1.5 * max(curves.price[0], curves.price[1])
    assert np.ptp(curves.job_count) < np.ptp(curves.quality) / 3
    assert set(tables["hiring_sensitivity_pairs"].iloc[0][["attribute", "other_attribute"]]) == {"quality", "price"}


def test_an_interrupted_study_trains_only_what_is_left_and_ends_the_same(tables, checkpoints):
    messages = []
    resumed = run(dict(list(checkpoints.items())[:-1]), messages.append)
    assert sum("networks" in message for message in messages) == 1
    for name, table in tables.items():
        pd.testing.assert_frame_equal(resumed[name], table)


def test_checkpoints_are_not_reused_for_other_data_and_max_pools_limits_the_models():
    checkpoints, quick = {}, {"max_epochs": 1, "max_pools": 1, "categories": 1, "dropouts": [0]}
    assert set(run(checkpoints, **quick)["hiring_comparison"].pools) == {1}
    before = len(checkpoints)
    run(checkpoints, sources=market(seed=100), **quick)
    assert len(checkpoints) == 2 * before


def test_an_unknown_category_or_an_empty_split_is_explained():
    with pytest.raises(SettingsError, match=r"grid_category.*'small'"):
        run({}, grid_category="smal")
    with pytest.raises(InputError, match=r"hiring\.split"):
        run({}, sources=market() | {"test": source()})
    with pytest.raises(InputError, match="completed"):
        run({}, sources=dict.fromkeys(market(), source(replace(draw(5, 6, np.sum), completed=np.zeros(5, bool)))))


def test_the_page_has_every_table_and_draws_users_text_as_text(tables):
    parts = sections(tables)
    assert [part.table is not None for part in parts] == [True] * 4 + [False] * 3
    assert parts[2].table.columns.tolist() == ["metric", "dropout", "logit", "3 x 24"]
    assert len(parts[3].table) == 2 * 3 * 3
    for part in parts[3:]:
        part.figure.savefig(io.BytesIO(), format="svg")
