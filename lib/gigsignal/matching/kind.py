"""The matching model, as the pipeline and the lake see it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gigsignal.matching.functions import FUNCTIONS, definition
from gigsignal.matching.tables import INVITATIONS
from gigsignal.models.kind import FunctionContext, ModelKind

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from gigsignal.inputs.market import Market
    from gigsignal.models.results import Results, Rows
    from gigsignal.models.stage import PublishedModel, Stage
    from gigsignal.models.track import Track
    from gigsignal.settings.root import Settings

_SUM_TOLERANCE = 1e-6


class Matching(ModelKind):
    name, tables, functions = "matching", (INVITATIONS,), FUNCTIONS

    def obstacle(self, market: Market, settings: Settings) -> str | None:
        if not market.rows["bids"]:
            return "there are no bids"
        if not market.funnel.tables["bids"].values.get("hired=yes"):
            return "no bid was hired"
        if not _has_times(market):
            return "neither posts.posted_at nor bids.bid_at says when anything happened"
        return None

    def missing_columns(self, market: Market, parameters: Mapping[str, Any]) -> list[str]:
        return [] if _has_times(market) else ["bids.bid_at"]

    def last_stage(self) -> Stage:
        from gigsignal.matching.stages import INVITE

        return INVITE

    def define(self, function: str, identifier: str, context: FunctionContext) -> str:
        return definition(function, identifier, context)

    def audit(self, tables: Mapping[str, DataFrame], market: Market) -> dict[str, bool]:
        from pyspark.sql import functions as F

        posts = tables[INVITATIONS.name].groupBy("post_id")
        checks = (
            "sort_array(collect_list(rank)) = sequence(1, size(collect_set(contractor_id))) AS ranked",
            f"every(probability >= 0) AND sum(probability) < {1 + _SUM_TOLERANCE} AS possible",
        )
        faults = posts.agg(*map(F.expr, checks)).selectExpr("count_if(NOT ranked)", "count_if(NOT possible)")
        misranked, impossible = faults.collect()[0] if market.funnel.open_posts else (0, 0)
        return {
            "Each post's invitations go to different people, and are ranked without gaps": not misranked,
            "The probabilities of a post's invitations add up to 1 at most": not impossible,
        }

    def complete(self, tables: Mapping[str, DataFrame], results: Mapping[str, Results]) -> dict[str, DataFrame]:
        from gigsignal.matching.suggestions import with_expected_ratings

        if "reputation" not in results or INVITATIONS.name not in results[self.name].frames:
            return {}
        return {INVITATIONS.name: with_expected_ratings(tables, results["reputation"].model["model_id"])}

    def judge(self, market: Market, previous: PublishedModel) -> Rows:
        from gigsignal.matching.live import judge

        return judge(market, previous)

    def alerts(self, track: Track) -> list[str]:
        from gigsignal.matching.live import alerts

        return list(alerts(track))

    def after_forgetting(self, tables: Mapping[str, DataFrame], contractor_ids: Sequence[str]) -> dict[str, DataFrame]:
        from gigsignal.matching.suggestions import without_gaps

        invitations = tables[INVITATIONS.name]
        return {INVITATIONS.name: without_gaps(invitations.where(~invitations.contractor_id.isin(*contractor_ids)))}


def _has_times(market: Market) -> bool:
    return market.has("posts.posted_at") or market.has("bids.bid_at")
