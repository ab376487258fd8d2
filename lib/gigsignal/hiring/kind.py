"""The hiring model, as the pipeline and the lake see it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gigsignal.hiring import availability
from gigsignal.hiring.tables import TABLES
from gigsignal.models.kind import ModelKind

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from gigsignal.inputs.market import Market
    from gigsignal.models.results import Rows
    from gigsignal.models.stage import PublishedModel, Stage
    from gigsignal.models.track import Track
    from gigsignal.settings.root import Settings


class Hiring(ModelKind):
    name, tables = "hiring", TABLES

    def obstacle(self, market: Market, settings: Settings) -> str | None:
        return availability.hiring_obstacle(market, settings)

    def notes(self, market: Market, settings: Settings) -> list[str]:
        return availability.dropped_attributes(market, settings)

    def missing_columns(self, market: Market, parameters: Mapping[str, Any]) -> list[str]:
        attributes = parameters["design"]["attributes"]
        checks = availability.unmet_needs, availability.retyped
        return sorted({column for name in attributes for check in checks for column in check(market, name)})

    def last_stage(self) -> Stage:
        from gigsignal.hiring.stages import SCORE_BIDS

        return SCORE_BIDS

    def audit(self, tables: Mapping[str, DataFrame], market: Market) -> dict[str, bool]:
        from gigsignal.hiring.whole_pools import check_scores

        return check_scores(tables["bid_scores"], tables["pools"])

    def judge(self, market: Market, previous: PublishedModel) -> Rows:
        from gigsignal.hiring.predictions import judge

        return judge(market, previous)

    def alerts(self, track: Track) -> list[str]:
        from gigsignal.hiring.alerts import alerts

        return list(alerts(track))

    def after_forgetting(self, tables: Mapping[str, DataFrame], contractor_ids: Sequence[str]) -> dict[str, DataFrame]:
        from gigsignal.hiring.whole_pools import without_bidders

        return without_bidders(tables["bid_scores"], tables["pools"], contractor_ids)
