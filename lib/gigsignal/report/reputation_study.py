"""The reputation study's tables as parts of a page."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gigsignal.report.section import Section

_MODELS = {
    "running_mean": "Running mean",
    "bayesian_average": "Bayesian average",
    "paper": "The paper's model",
    "default": "The default model",
}
_BLUE = "#2166ac"


def sections(tables: Mapping[str, pd.DataFrame]) -> list[Section]:
    inflation = tables["reputation_inflation"]
    return [
        Section(
            "Reputation, Table 1: data summary",
            "The paper's sample: contractors with two or more rated tasks.",
            table=tables["reputation_data"],
        ),
        Section(
            "Reputation, Table 2: the outcome, Z and X",
            "Ratings are on [0, 1] throughout the study. A variable that the input lacks is left out.",
            table=tables["reputation_variables"],
        ),
        Section(
            "Reputation, Figure 1: inflation",
            f"Contractors' mean ratings have a mean of {inflation['mean'].iloc[0]:.2f} and a median of "
            f"{inflation['median'].iloc[0]:.2f}.",
            _histograms(inflation),
        ),
        _skill_ratings(tables["reputation_skill_ratings"]),
        _skill_map(tables["reputation_skill_map"]),
        _search(tables["reputation_search"]),
        Section(
            "Reputation, Figure 8: deflation",
            "Reputations before each test task. The paper's model is stretched from its lowest value to its highest; "
            "the default model shows its score.",
            _histograms(tables["reputation_deflation"]),
        ),
        _regressions(tables["reputation_regressions"]),
        _performance(tables["reputation_performance"]),
    ]


def _histograms(bins: pd.DataFrame) -> Figure:
    models = bins.groupby("model", sort=False)
    figure = Figure(figsize=(2.5 + 1.8 * len(models), 2.8), layout="constrained")
    panels = figure.subplots(1, len(models), sharey=True, squeeze=False)[0]
    for axes, (model, rows) in zip(panels, models, strict=True):
        axes.bar(rows.low, rows.share, rows.high - rows.low, align="edge", color=_BLUE, edgecolor="white")
        axes.set(title=_MODELS[model], xlabel=f"mean {rows['mean'].iloc[0]:.2f}, sd {rows.sd.iloc[0]:.2f}", xlim=(0, 1))
    panels[0].set_ylabel("share")
    return figure


def _skill_ratings(skills: pd.DataFrame) -> Section:
    title = "Reputation, Figure 2: ratings by skill"
    if skills.empty:
        return Section(title, "No task has skills.")
    figure = Figure(figsize=(7, 1 + 0.25 * len(skills)), layout="constrained")
    axes, rows = figure.subplots(), range(len(skills))
    axes.hlines(rows, skills.p05, skills.p95, color="grey", linewidth=1)
    axes.hlines(rows, skills.q1, skills.q3, color="#92c5de", linewidth=9)
    axes.plot(skills["median"], rows, "|", color="black", markersize=9, label="median")
    axes.plot(skills["mean"], rows, "o", color=_BLUE, markersize=4, label="mean")
    axes.set_yticks(rows, skills.skill, parse_math=False)
    axes.set_xlabel("rating")
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return Section(
        title,
        f"Quartiles, and 5th to 95th percentiles, of the commonest skills. Means run from {skills['mean'].iloc[0]:.2f} "
        f"({skills.skill.iloc[0]}) to {skills['mean'].iloc[-1]:.2f} ({skills.skill.iloc[-1]}).",
        figure,
    )


def _skill_map(skills: pd.DataFrame) -> Section:
    title = "Reputation, Figure 4: the map of skills"
    if skills.empty:
        return Section(title, "No task has skills.")
    figure = Figure(figsize=(9, 7), layout="constrained")
    axes = figure.subplots()
    axes.scatter(skills.x, skills.y, 8 + 120 * skills.tasks / skills.tasks.max(), color=_BLUE, alpha=0.6)
    for skill in skills.itertuples():
        place = (skill.x, skill.y)
        axes.annotate(skill.skill, place, xytext=(3, 2), textcoords="offset points", fontsize=7, parse_math=False)
    axes.set_axis_off()
    return Section(title, "The commonest skills' word vectors, by t-SNE. Skills asked for together lie close.", figure)


def _search(grid: pd.DataFrame) -> Section:
    competencies = grid.groupby("competency")
    columns = min(len(competencies), 5)
    rows = -(-len(competencies) // columns)
    figure = Figure(figsize=(1.5 + 1.9 * columns, 0.5 + 2.5 * rows), layout="constrained")
    for position, (competency, fits) in enumerate(competencies, start=1):
        axes = figure.add_subplot(rows, columns, position)
        for family, line in fits.groupby("family", sort=False):
            axes.plot(line.states, line.bic - fits.bic.min(), "o-", markersize=3, label=family if position == 1 else "")
        axes.set(title=f"Competency {competency}", xlabel="states", xticks=fits.states.unique())
    figure.supylabel("BIC above the best", fontsize="medium")
    figure.legend(loc="outside upper right", ncols=4, frameon=False)
    return Section(
        "Reputation, Figure 7: states and emission families",
        f"The best start of each configuration; the table has the winners. {grid.converged.sum()} of {len(grid)} "
        "configurations converged.",
        figure,
        grid[grid.chosen].drop(columns="chosen"),
    )


def _regressions(terms: pd.DataFrame) -> Section:
    cells = terms.assign(
        text=[f"{row.estimate:.3f}{_stars(row.p_value)} ({row.std_error:.3f})" for row in terms.itertuples()],
        term=[_MODELS[term.removesuffix("_squared")] + ", squared" * term.endswith("_squared") for term in terms.term],
    )
    table = cells.pivot_table("text", "term", "specification", "first", fill_value="", sort=False)
    table.loc["R²"] = terms.groupby("specification").r2.first().map("{:.3f}".format)
    return Section(
        "Reputation, Table 3: regressions of the observed rating",
        "On test tasks that follow an earlier one, with robust standard errors. A1 to A8 are the paper's columns. "
        "*** p < 0.001, ** p < 0.01, * p < 0.05.",
        table=table.reset_index().rename_axis(columns=None),
    )


def _performance(figures: pd.DataFrame) -> Section:
    table = pd.DataFrame(
        {
            "model": _MODELS[row.model],
            "MAE": f"{row.mae:.4f} ± {row.mae_margin:.4f}",
            "MSE": f"{row.mse:.4f} ± {row.mse_margin:.4f}",
            "Kendall": f"{row.kendall:.3f}{_stars(row.kendall_p)}",
            "Spearman": f"{row.spearman:.3f}{_stars(row.spearman_p)}",
            "mutual information": f"{row.mutual_information:.3f}",
        }
        for row in figures.itertuples()
    )
    errors = figures.set_index("model").mse
    change = errors / errors[["running_mean", "bayesian_average"]].min() - 1
    return Section(
        "Reputation, Table 4: predictive performance",
        f"On {figures.tasks.iloc[0]:,} test tasks, by 10-fold cross-validation of a quadratic, with 95% margins. "
        f"Against the better baseline, MSE changes by {change['paper']:+.1%} under the paper's model and by "
        f"{change['default']:+.1%} under the default.",
        table=table,
    )


def _stars(p_value: float) -> str:
    return "*" * int(np.sum(p_value < np.array([0.05, 0.01, 0.001])))
