import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from choices import by_pool, curved, draw, linear, names, source
from gigsignal.errors import GigsignalError, InputError, SettingsError
from gigsignal.hiring.model.fit import fit_hiring
from gigsignal.hiring.model.metrics import log_likelihood
from gigsignal.hiring.model.model import HiringModel
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import softmax_within_pools
from gigsignal.settings.hiring import HiringSettings
from gigsignal.settings.recipe import NetworkRecipe, Recipe

DEFAULT = HiringSettings().recipe(0)
BRIEF = Recipe(network=NetworkRecipe(members=2, epochs=3))


def fit(train, *validation, recipe=DEFAULT):
    return fit_hiring(source(train), source(*validation), names(train), recipe)


def likelihoods(model, pools):
    return {name: log_likelihood(chances, pools).mean() for name, chances in model.probabilities(pools).items()}


@pytest.fixture(scope="module")
def model():
    return fit(draw(3000, 4, curved, category="a"), draw(600, 4, curved, 1, category="a"))


def test_the_network_closes_most_of_the_gap_between_the_logit_and_the_truth(model):
    test = draw(3000, 4, curved, 2, category="a")
    truth = log_likelihood(softmax_within_pools(curved(test.values), test.sizes), test).mean()
    scores = likelihoods(model, test)
    assert model.chosen == "dcm"
    assert (scores["dcm"] - scores["clm"]) / (truth - scores["clm"]) > 0.85


def test_validation_figures_are_those_of_the_published_model(model):
    validation = draw(600, 4, curved, 1, category="a")
    assert model.validation == pytest.approx(
        likelihoods(model, validation) | {"chance": -np.log(validation.sizes).mean()}
    )


def test_neither_model_beats_chance_on_hires_drawn_by_lot():
    train, validation, test = (draw(800, 5, lambda x: 0, seed) for seed in range(3))
    chance = -np.log(test.sizes).mean()
    for score in likelihoods(fit(train, validation), test).values():
        assert chance - 0.03 < score < chance + 0.005


def test_two_hundred_pools_give_a_useful_network():
    test = draw(2000, 12, linear, 2)
    scores = likelihoods(fit(draw(130, 12, linear), draw(30, 12, linear, 1)), test)
    chance = -np.log(test.sizes).mean()
    assert scores["dcm"] - chance > 0.6 * (scores["clm"] - chance) > 0


def test_any_pool_gets_finite_probabilities_that_sum_to_one(model):
    random, sizes = np.random.default_rng(0), [1, 10_000, 3, 2]
    values = random.choice([0, 1, -7, 1e300, -1e300, 1e-300, np.nan], (sum(sizes), 4))
    values[-2:] = np.nan
    pools = Pools.of(sizes, values, category=["a", "unseen", "", "a"], budget=[np.nan, 0, 1e300, -5], hourly=True)
    for chances in model.probabilities(pools).values():
        np.testing.assert_allclose([pool.sum() for pool in by_pool(chances, sizes)], 1)
        assert chances[-2:].tolist() == [0.5, 0.5]
    assert model.probabilities(pools.take(np.array([], int)))["dcm"].shape == (0,)


def test_a_bids_probability_depends_neither_on_row_order_nor_on_other_pools(model):
    pools = draw(700, 4, curved, 3)
    backwards = Pools.of(pools.sizes[::-1], pools.values[::-1])
    for name, chances in model.probabilities(pools).items():
        np.testing.assert_allclose(model.probabilities(backwards)[name][::-1], chances, atol=1e-5)
        np.testing.assert_allclose(
            model.probabilities(pools.take(np.array([0])))[name], chances[: pools.sizes[0]], atol=1e-5
        )


def test_a_model_survives_json_and_scores_without_torch(model, tmp_path):
    stored = json.dumps(model.to_dict(), allow_nan=False)
    loaded, pools = HiringModel.from_dict(json.loads(stored)), draw(20, 4, curved)
    np.testing.assert_equal(loaded.probabilities(pools), model.probabilities(pools))
    assert loaded.coefficients() == model.coefficients()
    with pytest.raises(GigsignalError, match="format 99"):
        HiringModel.from_dict(model.to_dict() | {"format": 99})
    code = "import sys, gigsignal.hiring.model.model; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_seed_decides_the_model():
    train, validation = draw(300, 3, curved), draw(100, 3, curved, 1)
    first, again, other = (fit(train, validation, recipe=replace(BRIEF, seed=seed)).to_dict() for seed in (1, 1, 2))
    assert first == again != other


def test_members_on_their_own_threads_repeat_exactly_and_leave_torchs_threads_as_they_were():
    train, validation, threads = draw(3000, 3, curved), draw(100, 3, curved, 1), torch.get_num_threads()
    recipe = Recipe(network=NetworkRecipe(epochs=6, batch_size=500))
    first, again = (fit(train, validation, recipe=recipe) for _ in range(2))
    assert first.to_dict() == again.to_dict()
    assert first.chosen == "dcm"
    assert torch.get_num_threads() == threads


def test_data_is_read_once_if_it_fits_and_every_epoch_if_not_with_the_same_quality():
    train, validation = draw(1500, 3, curved), source(draw(500, 3, curved, 1))

    def run(memory_gb):
        epochs = set()
        recipe = replace(BRIEF, memory_gb=memory_gb)
        model = fit_hiring(lambda epoch: epochs.add(epoch) or source(train)(epoch), validation, names(train), recipe)
        return epochs, model.validation

    (resident_epochs, resident), (streamed_epochs, streamed) = run(1), run(1e-9)
    assert (resident_epochs, streamed_epochs) == ({0}, {0, 1, 2, 3})
    assert streamed == pytest.approx(resident, abs=0.03)


def test_without_validation_a_held_back_part_chooses_and_everything_is_fitted():
    train = draw(1200, 3, curved)
    model = fit(train)
    assert (model.chosen, model.validation) == ("dcm", {})
    assert model.coefficients() == fit(train, draw(10, 3, curved), recipe=BRIEF).coefficients()


def test_a_single_pool_trains_and_none_is_an_input_error():
    pools = draw(1, 3, linear)
    assert all(np.isfinite(chances).all() for chances in fit(pools).probabilities(draw(50, 3, linear)).values())
    with pytest.raises(InputError, match="two or more bids"):
        fit(Pools.of([1, 2], np.zeros((3, 1)), [0, -1]))


def test_price_ranges_are_kept_apart_by_price_type():
    pools = Pools.of([2, 2, 2], [[100], [300], [8], [12], [np.nan], [50]], 0, hourly=[False, True, False])
    model = fit_hiring(source(pools), source(pools), ["price"], BRIEF)
    assert model.price_range == {"fixed": {"price": [50, 300]}, "hourly": {"price": [8, 12]}}


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_an_absent_gpu_names_the_setting():
    with pytest.raises(SettingsError, match=r"hiring\.device"):
        fit(draw(10, 2, linear), recipe=Recipe(device="cuda"))
