"""Settings under `inputs` and `ratings`."""

import codecs
from typing import Literal

from pydantic import Field, field_validator, model_validator

from gigsignal.settings.group import SettingsGroup


class TextFormat(SettingsGroup):
    encoding: str = "utf-8"
    """The encoding of CSV files, such as `windows-1252` or `utf-16`. It is never guessed."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. Needed only where the values leave it open, as `1.234` does."""
    date_order: Literal["day_first", "month_first"] | None = None
    """Needed only where the values leave it open, as `01/02/2024` does."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            return codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"{name} is not an encoding") from None


class InputSource(TextFormat):
    path: str | None = None
    """A CSV, JSON Lines or Parquet file, a folder of them, or a Delta table's folder."""
    table: str | None = None
    """A table or view that Spark knows."""
    query: str | None = None
    """A Spark SQL query."""
    also_named: str | None = None
    """Another name to look for in `--input`, such as `projects` for `projects.jsonl`."""
    json_schema: str | None = None
    """The fields of JSON Lines, as Spark DDL. It spares a pass over the files, and an absent field is then null."""
    columns: dict[str, str | int | float | None] = Field(default_factory=dict)
    """A SQL expression for each column that is named otherwise. `null` ignores a column. A subquery can read
    another input, as it was written, from `input_<table>`."""

    @model_validator(mode="after")
    def _one_place(self) -> "InputSource":
        if sum(place is not None for place in (self.path, self.table, self.query)) > 1:
            raise ValueError("give only one of path, table and query")
        return self


class InputSettings(TextFormat):
    shared_ids: bool | None = None
    """Whether employer 17 and contractor 17 are one person."""
    posts: InputSource = InputSource()
    bids: InputSource = InputSource()
    contractors: InputSource = InputSource()
    contracts: InputSource = InputSource()

    def source(self, table: str) -> InputSource:
        """A table's settings. Its encoding, decimal mark and date order default to those under `inputs`."""
        own: InputSource = getattr(self, table)
        return own.model_copy(update=self.model_dump(include=set(TextFormat.model_fields) - own.model_fields_set))


class Ratings(SettingsGroup):
    scale: tuple[float, float] = (0, 5)
    """The lowest and highest rating. Ratings outside it are rejects, never clipped."""

    @field_validator("scale")
    @classmethod
    def _rising(cls, scale: tuple[float, float]) -> tuple[float, float]:
        if scale[0] >= scale[1]:
            raise ValueError("the lowest rating must be below the highest")
        return scale
