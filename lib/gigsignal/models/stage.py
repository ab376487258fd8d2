"""How a model declares its stages. The pipeline runs them in order, and decides which can be reused."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pyspark.sql import DataFrame

from gigsignal.inputs.market import Market
from gigsignal.settings.root import Settings


@dataclass(frozen=True)
class PublishedModel:
    row: Mapping[str, Any]
    """Its row of `models`."""
    read: Callable[[str], DataFrame]
    """Opens a table as the published run left it."""
    run_id: str
    as_of: datetime | None
    """That run's today."""
    market: Market | None = None
    """That run's clean input. If it is given, rows that no change since then reaches may stay as they are."""

    @property
    def was_trained_in_time(self) -> bool:
        """False in a replay of a day that training had already seen."""
        trained_as_of = self.row.get("trained_as_of")
        return not (trained_as_of and self.as_of and datetime.fromisoformat(trained_as_of) > self.as_of)

    @property
    def parameters(self) -> dict[str, Any]:
        return json.loads(self.row["parameters"])


@dataclass(frozen=True)
class StageContext:
    market: Market
    settings: Settings
    published: PublishedModel | None = None
    """The model to score with. Without one, a new model is trained."""
    progress: Callable[[str], None] = lambda _: None


@dataclass(frozen=True)
class Stage:
    """A function from the clean tables, and from the results of the stages that it needs, to tables of its own."""

    name: str
    write: Callable[..., None]
    """Fills a `WorkFolder`. It is given that folder, the `StageContext`, and the result of each stage in `needs`."""
    read: Callable[..., Any]
    """Gives the stage's result from the same arguments. Another process may have filled the folder."""
    needs: tuple["Stage", ...] = ()
    settings: Callable[[Settings], Any] = lambda _: None
    """Picks the settings that the result depends on, besides those of earlier stages."""
    from_published: Callable[[PublishedModel], Any] | None = None
    """A stage that trains is skipped when a published model scores. This gives its result instead."""

    def with_earlier(self) -> dict[str, "Stage"]:
        """This stage and all that it needs, by name, in an order in which they can run."""
        earlier = {name: stage for need in self.needs for name, stage in need.with_earlier().items()}
        return earlier | {self.name: self}
