"""The interface of a kind of model. `gigsignal.kinds` lists the kinds."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from gigsignal.spark.tables import Table

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from gigsignal.inputs.market import Market
    from gigsignal.models.results import Results, Rows
    from gigsignal.models.stage import PublishedModel, Stage
    from gigsignal.models.track import Track
    from gigsignal.settings.root import Settings


class FunctionContext(NamedTuple):
    """What a SQL function's text is made from."""

    tables: Mapping[str, str]
    """A subquery for each table that the published run has."""
    model_id: str | None
    format_version: int
    skill_aliases: Mapping[str, str]


class ModelKind(ABC):
    """Readers of the output load every kind, so a kind imports Spark and its own libraries only inside its methods."""

    name: str
    tables: Sequence[Table]
    """The output tables that only this kind fills."""
    functions: Sequence[str] = ()
    """The names of its SQL functions."""

    @abstractmethod
    def obstacle(self, market: Market, settings: Settings) -> str | None:
        """Why this input cannot train such a model, or None if it can."""

    def notes(self, market: Market, settings: Settings) -> list[str]:
        """What the model will have to do without, on this input."""
        return []

    @abstractmethod
    def missing_columns(self, market: Market, parameters: Mapping[str, Any]) -> list[str]:
        """The input columns that a stored model uses, and that this input lacks."""

    @abstractmethod
    def last_stage(self) -> Stage:
        """The stage that scores and judges, whose result is `Results`. It declares the earlier ones that it needs."""

    @abstractmethod
    def audit(self, tables: Mapping[str, DataFrame], market: Market) -> dict[str, bool]:
        """Sentences that must be true of the tables before they are published, and whether each is."""

    def complete(self, tables: Mapping[str, DataFrame], results: Mapping[str, Results]) -> dict[str, DataFrame]:
        """Any of its tables that takes a column from another kind's, once all have scored."""
        return {}

    def judge(self, market: Market, previous: PublishedModel) -> Rows:
        """The `live` rows of `metrics`: what the previous run published, against the outcomes that have come since."""
        return []

    def alerts(self, track: Track) -> list[str]:
        """Sentences on what its figures show to be wrong."""
        return []

    def define(self, function: str, identifier: str, context: FunctionContext) -> str:
        """The SQL that follows CREATE, for one of its `functions`."""
        raise NotImplementedError

    def after_forgetting(self, tables: Mapping[str, DataFrame], contractor_ids: Sequence[str]) -> dict[str, DataFrame]:
        """Any table in which other rows change when these contractors' rows go, as it must be afterwards."""
        return {}
