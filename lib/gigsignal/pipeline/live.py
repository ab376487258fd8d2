"""Judges what the published run predicted by what has happened since, and finds what is wrong."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from gigsignal.inputs.market import Market
from gigsignal.kinds import KINDS
from gigsignal.lake.lake import Lake
from gigsignal.lake.published import Published
from gigsignal.models.results import Results, Rows
from gigsignal.models.stage import PublishedModel
from gigsignal.models.tables import METRICS
from gigsignal.models.track import NIGHTS_KEPT, Track
from gigsignal.spark.parallel import side_by_side


def judge(market: Market, previous: Mapping[str, PublishedModel]) -> Rows:
    """Rows of `metrics`. A model that was trained on a later day than it predicted for had seen the answers."""
    jobs = {
        kind.name: partial(kind.judge, market, model)
        for kind in KINDS
        if (model := previous.get(kind.name)) and model.was_trained_in_time
    }
    return [row for rows in side_by_side(jobs).values() for row in rows]


def find_alerts(lake: Lake, results: Mapping[str, Results], metrics: Rows) -> list[str]:
    nights = [pd.DataFrame(metrics, columns=list(METRICS.columns))]
    if lake.current:
        earlier = Published(lake.place, lake.delta.spark)
        nights += earlier.metrics_by_run(NIGHTS_KEPT).values()
    track = Track(nights)
    return [alert for kind in KINDS if kind.name in results for alert in kind.alerts(track)]
