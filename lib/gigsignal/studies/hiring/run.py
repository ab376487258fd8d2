"""The paper's experiments in order: describe the sample, search the grid, compare the models, look inside one."""

from collections.abc import Callable, Mapping, MutableMapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import torch

from gigsignal.errors import InputError, SettingsError
from gigsignal.hiring.model.fit_paper import Member, PaperRecipe
from gigsignal.hiring.model.pools import Pools, PoolSource
from gigsignal.hiring.model.resident import one_thread
from gigsignal.numerics.bootstrap import interval
from gigsignal.settings.group import SPLITS
from gigsignal.settings.hiring import HiringSettings, StudySettings
from gigsignal.studies.hiring.inspection import embedding, sensitivity
from gigsignal.studies.hiring.sample import describe, paper_attributes, paper_sample
from gigsignal.studies.hiring.trials import METRICS, Trials

_PAPER_GRID_POOLS = 7448
_INSPECTED_SEEDS = 5


@one_thread()
def run_study(
    sources: Mapping[str, PoolSource],
    attributes: Sequence[str],
    settings: HiringSettings,
    seed: int,
    checkpoints: MutableMapping[str, bytes],
    progress: Callable[[str], None] = lambda _: None,
) -> dict[str, pd.DataFrame]:
    """Each table and figure's data, from a source for each split. Checkpoint keys can serve as file names."""
    study, names = settings.study, paper_attributes(attributes)
    columns, recipe = [list(attributes).index(name) for name in names], replace(settings.recipe(seed), scaling="pool")
    described = describe({split: paper_sample(sources[split], columns) for split in SPLITS}, names)
    usable = described.categories[(described.categories[list(SPLITS)] > 0).all(axis=1)]
    grid_category = _grid_category(usable, study)

    def trials(category: str) -> Trials:
        samples = {split: paper_sample(sources[split], columns, category, study.max_pools) for split in SPLITS}
        identity = repr((described.checksum, names, category, study.max_pools))
        return Trials(
            samples, names, recipe, checkpoints, identity, lambda text: progress(f"{category or 'all'}: {text}")
        )

    grid = _search_grid(trials(grid_category), study).assign(category=grid_category)
    best = grid[grid.chosen].iloc[0]
    paper = _paper_recipe(study, int(best.layers), int(best.width), float(best.dropout))
    members = _members(seed, study.seeds, [float(best.learning_rate)])
    tables = {"hiring_categories": described.categories, "hiring_attributes": described.attributes, "hiring_grid": grid}
    comparison = []
    for category in dict.fromkeys([*usable.category[: study.categories], grid_category]):
        trial = trials(category)
        networks = trial.networks(paper, members, SPLITS, keep_parameters=category == grid_category)
        comparison += [{"category": category, **row} for row in _compare(trial.measure_logit(SPLITS), networks["sums"])]
        if category == grid_category:
            progress("t-SNE and sensitivity")
            inspected = _inspect(trial, paper, torch.from_numpy(networks["parameters"][:_INSPECTED_SEEDS]), study)
            tables |= {name: table.assign(category=category) for name, table in inspected.items()}
    return tables | {"hiring_comparison": pd.DataFrame(comparison)}


def _grid_category(usable: pd.DataFrame, study: StudySettings) -> str:
    if usable.empty:
        raise InputError(
            "The hiring study needs a category with training, validation and test pools whose winner completed the "
            "job, and there is none. Check that hiring.split gives each a share."
        )
    if study.grid_category is None:
        return usable.category[np.log(usable.pools / _PAPER_GRID_POOLS).abs().idxmin()]
    category = study.grid_category.strip().lower()
    if category not in set(usable.category):
        raise SettingsError(
            f"hiring.study.grid_category is {study.grid_category!r}, which does not have pools in every split. "
            f"The largest that do: {', '.join(map(repr, usable.category[:12]))}."
        )
    return category


def _paper_recipe(study: StudySettings, layers: int, width: int, dropout: float) -> PaperRecipe:
    return PaperRecipe(layers, width, dropout, study.batch_size, study.max_epochs, study.patience)


def _members(seed: int, seeds: int, rates: Sequence[float]) -> list[Member]:
    drawn = np.random.default_rng(abs(seed)).integers(2**63, size=seeds).tolist()
    return [Member(member_seed, rate) for rate in rates for member_seed in drawn]


def _means(sums: np.ndarray) -> np.ndarray:
    """Turns sums [..., GROUPS, 1 + metrics] into means [..., metrics]."""
    totals = sums.sum(axis=-2)
    return totals[..., 1:] / totals[..., :1]


def _search_grid(trials: Trials, study: StudySettings) -> pd.DataFrame:
    """Table 4: validation figures, averaged over seeds. The row with one layer is the logit."""
    rows = [(1, np.nan, np.nan, np.nan, *_means(trials.measure_logit(["validation"]))[0, 0])]
    members = _members(trials.recipe.seed, study.grid_seeds, study.learning_rates)
    for cell in product(study.layers, study.widths, study.dropouts):
        sums = trials.networks(_paper_recipe(study, *cell), members, ["validation"])["sums"]
        by_rate = _means(sums).reshape(len(study.learning_rates), study.grid_seeds, -1).mean(axis=1)
        rows += [(*cell, rate, *figures) for rate, figures in zip(study.learning_rates, by_rate, strict=True)]
    grid = pd.DataFrame(rows, columns=["layers", "width", "dropout", "learning_rate", *METRICS])
    return grid.assign(chosen=grid.index == grid.log_likelihood[1:].idxmax())


def _compare(logit: np.ndarray, networks: np.ndarray) -> list[dict[str, Any]]:
    """Table 5's rows. Intervals resample pools, paired for the gain; `seed_sd` is the spread between seeds."""
    dcm = networks.mean(axis=0)
    gain = np.concatenate([dcm[..., :1], (dcm - logit[0])[..., 1:]], axis=-1)
    seed_sd = _means(networks).std(axis=0, ddof=1) if len(networks) > 1 else None
    rows = []
    for (model, sums), (position, split) in product(
        {"clm": logit[0], "dcm": dcm, "gain": gain}.items(), enumerate(SPLITS)
    ):
        filled = sums[position][sums[position][:, 0] > 0]
        for column, metric in enumerate(METRICS):
            value, low, high = interval(filled[:, [0, 1 + column]], lambda totals: totals[1] / totals[0])
            spread = np.nan if model == "clm" or seed_sd is None else seed_sd[position, column]
            labels = {"model": model, "split": split, "pools": round(filled[:, 0].sum()), "metric": metric}
            rows.append({**labels, "value": value, "low": low, "high": high, "seed_sd": spread})
    return rows


def _inspect(
    trials: Trials, paper: PaperRecipe, parameters: torch.Tensor, study: StudySettings
) -> dict[str, pd.DataFrame]:
    shape, seed = paper.shape(len(trials.attributes)), abs(trials.recipe.seed)
    columns = list(range(len(trials.attributes)))
    pools = Pools.concatenate(list(paper_sample(trials.samples["test"], columns, limit=study.inspected_pools)(0)))
    scorers = {
        "dcm": lambda bids: shape.forward(parameters, torch.from_numpy(bids))[0].numpy(),
        "clm": lambda bids: trials.logit.weights[:, columns] @ bids.T,
    }
    single, pairs = sensitivity(pools, trials.attributes, scorers, study.paired_attributes, seed)
    points = embedding(pools, lambda bids: shape.forward(parameters[:1], torch.from_numpy(bids))[1][0].T.numpy(), seed)
    return {"hiring_embedding": points, "hiring_sensitivity": single, "hiring_sensitivity_pairs": pairs}
