"""The forward trial: the blend is fitted to the earlier ratings, and judged on the latest, as it is in use."""

from dataclasses import replace

import numpy as np
import pandas as pd

from gigsignal.models.results import Rows, as_rows
from gigsignal.models.splits import FORWARD
from gigsignal.reputation.baselines import Baselines
from gigsignal.reputation.blend import BAYESIAN, PUBLISHED
from gigsignal.reputation.context import Calendar
from gigsignal.reputation.fit_blend import fit_blends
from gigsignal.reputation.histories import Histories
from gigsignal.reputation.metrics import COLUMNS, measure
from gigsignal.reputation.model import ReputationModel
from gigsignal.reputation.signals import Signals, Usual

_EARLIER_SHARE = 0.75
_FEWEST_CONTRACTS = 100


def forward_trial(contracts: pd.DataFrame, calendar: Calendar, model: ReputationModel) -> pd.DataFrame:
    """The trial's metrics, or none if either part has too few contracts with a history.

    Of the model it uses only the competencies, which are learned from skills and never from ratings.
    """
    histories = Histories(contracts, model.norms, calendar)
    contracts, start = histories.contracts, np.quantile(histories.rated, _EARLIER_SHARE, method="higher")
    has_history, earlier = histories.earlier_ratings()[0] > 0, histories.rated < start
    later = has_history & (contracts.cutoff >= start).to_numpy()
    if min((has_history & earlier).sum(), later.sum()) < _FEWEST_CONTRACTS:
        return pd.DataFrame(columns=COLUMNS)
    usual, rows = Usual.of(contracts[earlier]), np.flatnonzero(earlier)
    signals, baselines = Signals(histories, usual), Baselines.fit(histories, rows, usual, {})
    ratings = {PUBLISHED: fit_blends(signals, rows)[PUBLISHED].predict(signals), **baselines.raw(histories)}
    judged = contracts[["group"]].assign(
        split=FORWARD, rating=contracts.given_rating, **{name: model.to_scale(raw) for name, raw in ratings.items()}
    )
    return measure(judged[later], [PUBLISHED], baselines, model.scale)


def after_trial(model: ReputationModel, metrics: pd.DataFrame) -> ReputationModel:
    """Records the trial, and falls back on the Bayesian average if that won by more than chance explains."""
    trial: Rows = as_rows(metrics.sort_values(["model", "metric"]))
    lost = metrics[(metrics.model == BAYESIAN) & (metrics.metric == "r2_lead") & (metrics.high < 0)]
    if lost.empty:
        return replace(model, trial=trial)
    warning = (
        f"In the forward trial the reputation model lost to the Bayesian average by {-100 * lost.value.item():.1f} "
        "points of R², so the published reputations are the Bayesian average."
    )
    return replace(model, trial=trial, family=BAYESIAN, warnings=[warning, *model.warnings])
