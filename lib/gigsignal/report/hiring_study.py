"""The hiring study's tables as parts of a page."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gigsignal.report.section import Section

_METRICS = {"log_likelihood": "L", "top_1": "top-1", "top_2": "top-2", "top_3": "top-3"}
_MODELS = {"clm": "logit", "dcm": "deep choice model", "gain": "gain"}
_BLUE, _RED = "#2166ac", "#b2182b"


def sections(tables: Mapping[str, pd.DataFrame]) -> list[Section]:
    where = tables["hiring_grid"].category.iloc[0] or "all pools"
    return [
        Section(
            "Hiring, Table 1: pools by category",
            "The paper's sample: pools of two or more bids whose one winner completed the job.",
            table=tables["hiring_categories"],
        ),
        Section(
            "Hiring, Table 2: attributes",
            "Over all bids in the sample, before they are scaled within pools.",
            table=tables["hiring_attributes"],
        ),
        _grid(tables["hiring_grid"], where),
        _comparison(tables["hiring_comparison"]),
        _embedding(tables["hiring_embedding"], where),
        _sensitivity(tables["hiring_sensitivity"], where),
        _pairs(tables["hiring_sensitivity_pairs"], where),
    ]


def _grid(grid: pd.DataFrame, where: str) -> Section:
    logit, best = grid[grid.layers == 1].iloc[0], grid[grid.chosen].iloc[0]
    cells = grid.loc[grid[grid.layers > 1].groupby(["layers", "width", "dropout"]).log_likelihood.idxmax()]
    table = cells.pivot(index="dropout", columns=["layers", "width"], values=list(_METRICS))
    rows = pd.concat({name: table[metric] for metric, name in _METRICS.items()}, names=["metric"])
    rows.columns = [f"{layers:g} x {width:g}" for layers, width in rows.columns]
    rows = rows.reset_index()
    rows.insert(2, "logit", rows.metric.map({name: logit[metric] for metric, name in _METRICS.items()}))
    return Section(
        "Hiring, Table 4: the grid",
        f"Validation figures for {where}, by layers x width, each at its best learning rate and averaged over seeds. "
        f"The best L, {best.log_likelihood:.3f} against the logit's {logit.log_likelihood:.3f}, has {best.layers} "
        f"layers of {best.width:g}, dropout {best.dropout:g} and learning rate {best.learning_rate:g}. "
        "Table 5 uses it.",
        table=rows,
    )


def _comparison(comparison: pd.DataFrame) -> Section:
    shown = comparison.assign(
        model=comparison.model.map(_MODELS),
        metric=comparison.metric.map(_METRICS),
        text=[
            f"{row.value:.3f}" + ("" if pd.isna(row.low) else f" ({row.low:.3f}, {row.high:.3f})")
            for row in comparison.itertuples()
        ],
    )
    table = shown.pivot_table("text", ["category", "split", "pools", "model"], "metric", "first", sort=False)
    gains = comparison.query("model == 'gain' and split == 'test' and metric == 'log_likelihood'")
    figure = Figure(figsize=(7, 1.2 + 0.3 * len(gains)), layout="constrained")
    axes = figure.subplots()
    axes.hlines(range(len(gains)), gains.low, gains.high, color=_BLUE)
    axes.plot(gains.value, range(len(gains)), "o", color=_BLUE)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.set_yticks(range(len(gains)), [name or "all pools" for name in gains.category], parse_math=False)
    axes.set(xlabel="gain in test L over the logit", ylim=(len(gains) - 0.5, -0.5))
    return Section(
        "Hiring, Table 5: the logit against the deep choice model",
        f"Averaged over seeds, with 95% intervals from resampling pools. On test pools the network's L is clearly "
        f"better in {(gains.low > 0).sum()} of {len(gains)} categories, and clearly worse in {(gains.high < 0).sum()}.",
        figure,
        table.reset_index().rename_axis(columns=None),
    )


def _embedding(points: pd.DataFrame, where: str) -> Section:
    figure, panels = _panels(2, columns=2, size=4)
    titles = {"attributes": "scaled attributes", "network": "last hidden layer"}
    for axes, (space, title) in zip(panels, titles.items(), strict=True):
        for hired, label, colour in ((False, "not hired", _BLUE), (True, "hired", _RED)):
            part = points[(points.space == space) & (points.hired == hired)]
            axes.scatter(part.x, part.y, s=7, color=colour, alpha=0.6, linewidths=0, label=label)
        axes.set(title=title, xticks=[], yticks=[])
    panels[0].legend(markerscale=2)
    text = f"t-SNE of each test pool's winner and one of its other bidders, for {where}."
    return Section("Hiring, Figure 2: what the network sees", text, figure)


def _sensitivity(curves: pd.DataFrame, where: str) -> Section:
    title = "Hiring: sensitivity to each attribute"
    if curves.empty:
        return Section(title, f"No attribute varies within the test pools of {where}.")
    figure, panels = _panels(curves.attribute.nunique(), columns=5, size=2, share_y=True)
    for axes, (attribute, curve) in zip(panels, curves.groupby("attribute", sort=False), strict=True):
        for model, colour in (("clm", _BLUE), ("dcm", _RED)):
            axes.plot("level", "probability", data=curve[curve.model == model], color=colour, label=_MODELS[model])
        axes.set_title(attribute, fontsize=9, parse_math=False)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    text = (
        f"The mean chance of a random bidder in the test pools of {where}, as one attribute runs from the pool's "
        "lowest (0) to its highest (1) and all else stays. These are the models' responses, not causal effects."
    )
    return Section(title, text, figure)


def _pairs(surfaces: pd.DataFrame, where: str) -> Section:
    title = "Hiring: sensitivity to pairs of attributes"
    if surfaces.empty:
        return Section(title, f"Fewer than two attributes vary within the test pools of {where}.")
    pairs = surfaces.groupby(["attribute", "other_attribute"], sort=False)
    figure, panels = _panels(len(pairs), columns=3, size=3)
    limits = {"vmin": surfaces.probability.min(), "vmax": surfaces.probability.max()}
    for axes, ((first, second), surface) in zip(panels, pairs, strict=True):
        cells = surface.pivot(index="other_level", columns="level", values="probability")
        mesh = axes.pcolormesh(cells.columns, cells.index, cells, **limits)
        axes.set_xlabel(first, parse_math=False)
        axes.set_ylabel(second, parse_math=False)
    figure.colorbar(mesh, ax=panels, label="chance of a hire", shrink=0.8)
    return Section(title, "The same for the network, as two of its most influential attributes move together.", figure)


def _panels(count: int, columns: int, size: float, *, share_y: bool = False) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(size * columns + 1, size * rows + 0.3), layout="constrained")
    panels = list(figure.subplots(rows, columns, sharey=share_y, squeeze=False).flat)
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]
