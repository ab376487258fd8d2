"""Judges what the published run predicted by what has happened since, and finds what is wrong."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from gigsignal.inputs.market import Market
from gigsignal.kinds import KINDS
from gigsignal.lake.lake import Lake
from gigsignal.lake.published import Published
from gigsignal.lake.runs import RunRecord
from gigsignal.models.results import Rows
from gigsignal.models.stage import PublishedModel
from gigsignal.models.tables import METRICS
from gigsignal.models.track import NIGHTS_KEPT, Track
from gigsignal.numerics.digest import digest
from gigsignal.spark.parallel import side_by_side


def judge(market: Market, run: RunRecord | None, previous: Mapping[str, PublishedModel]) -> Rows:
    """Rows of `metrics`. A model that was trained on a later day than it predicted for had seen the answers."""
    if not (run and run.cleaned):  # An earlier release published it, and kept no predictions.
        return []
    jobs = {
        kind.name: partial(kind.judge, market, model)
        for kind in KINDS
        if (model := previous.get(kind.name)) and model.was_trained_in_time
    }
    return [row for rows in side_by_side(jobs).values() for row in rows]


def find_alerts(lake: Lake, run: RunRecord, metrics: Rows) -> list[str]:
    nights = [pd.DataFrame(metrics, columns=list(METRICS.columns))]
    if before := lake.current:
        # A scheduler's retry has no new outcomes to judge, and must not pass for a recovery.
        if digest(before.cleaned, before.model_ids) == digest(run.cleaned, run.model_ids) and before.alerts:
            return before.alerts
        nights += Published(lake.place, lake.delta.spark).metrics_by_run(NIGHTS_KEPT).values()
    return [alert for kind in KINDS if run.model_id(kind.name) for alert in kind.alerts(Track(nights))]
