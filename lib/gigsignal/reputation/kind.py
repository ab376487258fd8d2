"""The reputation model, as the pipeline and the lake see it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import TYPE_CHECKING, Any

from gigsignal.models.kind import FunctionContext, ModelKind
from gigsignal.reputation.ranking_sql import FUNCTIONS, definition
from gigsignal.reputation.tables import TABLES

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from gigsignal.inputs.market import Market
    from gigsignal.models.results import Rows
    from gigsignal.models.stage import PublishedModel, Stage
    from gigsignal.models.track import Track
    from gigsignal.settings.root import Settings


class Reputation(ModelKind):
    name, tables, functions = "reputation", TABLES, FUNCTIONS

    def obstacle(self, market: Market, settings: Settings) -> str | None:
        if not market.rows["contracts"]:
            return "there are no contracts"
        if not market.has("contracts.rating", "contracts.rated_at"):
            return "no contract has a rating and a time that it counts from"
        return None

    def missing_columns(self, market: Market, parameters: Mapping[str, Any]) -> list[str]:
        return [column for column in parameters["columns"] if not market.has(column)]

    def last_stage(self) -> Stage:
        from gigsignal.reputation.stages import SCORE_CONTRACTORS

        return SCORE_CONTRACTORS

    def judge(self, market: Market, previous: PublishedModel) -> Rows:
        from gigsignal.reputation.live import judge

        return judge(market, previous)

    def alerts(self, track: Track) -> list[str]:
        from gigsignal.reputation.live import alerts

        return list(alerts(track))

    def define(self, function: str, identifier: str, context: FunctionContext) -> str:
        return definition(function, identifier, context)

    def audit(self, tables: Mapping[str, DataFrame], market: Market) -> dict[str, bool]:
        scored = ("reputations", "skill_reputations", "task_predictions")
        columns = ("expected_rating", "uncertainty", "score")
        estimates = reduce(lambda a, b: a.union(b), (tables[name].select(*columns) for name in scored))
        rows, finite, in_range = estimates.selectExpr(
            "count(*)",
            "count_if(abs(expected_rating) < double('inf') AND abs(uncertainty) < double('inf'))",
            "count_if(score BETWEEN 0 AND 1)",
        ).collect()[0]
        return {
            "Every expected rating and uncertainty is a finite number": finite == rows,
            "Every reputation score is between 0 and 1": in_range == rows,
        }
