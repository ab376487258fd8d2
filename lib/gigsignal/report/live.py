"""The report's part on the runs so far: how the published predictions have fared, and what has changed."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.ticker import PercentFormatter

from gigsignal.lake.published import Published
from gigsignal.models.track import LIVE, Track
from gigsignal.report.drawing import BLUE, GREY, canvas
from gigsignal.report.model_report import ModelReport
from gigsignal.report.section import Section
from gigsignal.report.verdicts import NAMES

RUNS_SHOWN = 90
_MOST_DATES = 6


def changes(published: Published) -> list[Section]:
    return [Section("Since the last run", " ".join(published.run.changes))] if published.run.changes else []


def trend(published: Published, metrics: Mapping[str, pd.DataFrame], report: ModelReport) -> list[Section]:
    """`metrics` are each run's, the latest first."""
    if not report.trend:
        return []
    metric, label, models, baselines, is_share = report.trend
    track, days = Track(list(metrics.values())), {run.run_id: run.as_of or run.started_at for run in published.runs}
    nights = {
        days[run_id]: own
        for at, run_id in reversed(list(enumerate(metrics)))
        if (own := track.figures(LIVE, report.unit, at))
    }
    if len(nights) < 2:
        return []
    figures = pd.DataFrame({day: own.values.xs(metric, level=1) for day, own in nights.items()}).T.sort_index()
    figure, axes = canvas(5.1, 2.8)  # Any wider, and a phone cuts off the latest run.
    axes.plot(figures.filter(models).bfill(axis=1).iloc[:, 0], color=BLUE, marker="o", markersize=3, label="published")
    for name, dashes in zip(figures.filter(baselines), ("-", "-.", ":"), strict=False):
        axes.plot(figures[name], color=GREY, linestyle=dashes, label=NAMES.get(name, name.replace("_", " ")))
    expected = track.expected(report.unit)
    for value in (
        [expected.of(name, metric) for name in models if (name, metric) in expected.values][:1] if expected else ()
    ):
        axes.axhline(value, color=BLUE, linestyle="--", linewidth=1, label="held out in training")
    first, last = figures.index[[0, -1]]
    ticks = pd.date_range(first, last, periods=min(max((last - first).days + 1, 2), _MOST_DATES))
    axes.set_xticks(ticks, ticks.strftime("%d %b"))
    if is_share:
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_ylabel(label)
    axes.set_ylim(0, 1.35 * axes.get_ylim()[1])
    axes.legend(frameon=False, fontsize=8, ncols=3, columnspacing=0.8, loc="upper center")
    cases = sum(own.cases for own in nights.values())
    text = (
        f"Each point judges what was published by the outcomes that came before the next run: {cases:,} in all, over "
        f"{len(nights)} runs. A run with few outcomes can lie far from the rest by chance."
    )
    return [Section(f"{report.summary_title}, run by run", text, figure)]
