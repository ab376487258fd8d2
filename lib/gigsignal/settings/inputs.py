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
    """A CSV, JSON or Parquet file, a folder of them, or a Delta table's folder."""
    table: str | None = None
    """A table or view that Spark knows."""
    query: str | None = None
    """A Spark SQL query."""
    also_named: str | None = None
    """Another name to look for in `--input`, such as `projects` for `projects.jsonl`."""
    json_schema: str | None = None
    """The fields of a JSON row, as Spark DDL. It spares a pass over the files, and an absent field is then null."""
    header: tuple[str, ...] | None = None
    """The column names of a CSV file that has no header line."""
    records: str | None = None
    """Where the list of rows lies inside a JSON document, such as `result.projects`."""
    where: str | None = None
    """A SQL condition on the source's own columns. Other rows are counted and left out."""
    columns: dict[str, str | int | float | None] = Field(default_factory=dict)
    """A SQL expression for each column that is named otherwise. `null` ignores a column. A subquery can read
    another input, as it was written, from `input_<table>`, and the row being mapped as `<table>.COLUMN`."""

    @model_validator(mode="after")
    def _one_place(self) -> "InputSource":
        if sum(place is not None for place in (self.path, self.table, self.query)) > 1:
            raise ValueError("give only one of path, table and query")
        return self


class InputSettings(TextFormat):
    shared_ids: bool | None = None
    """Whether employer 17 and contractor 17 are one person. If so, bids and contracts on one's own post are set aside.
    Unset, training takes it as true only when such bids are far commoner than chance would make them, and says so.
    `score` does as the training run did."""
    skill_aliases: dict[str, str] = Field(default_factory=dict)
    """A map from a spelling to the skill that it means, such as `{nodejs: node.js}`, for posts and profiles."""
    posts: InputSource = InputSource()
    bids: InputSource = InputSource()
    contractors: InputSource = InputSource()
    contracts: InputSource = InputSource()

    @field_validator("skill_aliases")
    @classmethod
    def _normalised(cls, given: dict[str, str]) -> dict[str, str]:
        """Spells both sides as the clean tables do, and follows each chain of aliases to its end."""
        aliases: dict[str, str] = {}
        for spelling, skill in (map(_skill_name, pair) for pair in given.items()):
            if not spelling or not skill:
                raise ValueError("a skill's name is empty")
            if spelling != skill and aliases.setdefault(spelling, skill) != skill:
                raise ValueError(f"{spelling} means both {aliases[spelling]} and {skill}")
        for spelling in aliases:
            chain = [spelling]
            while chain[-1] in aliases:
                chain.append(aliases[chain[-1]])
                if chain[-1] in chain[:-1]:
                    raise ValueError(f"these go round in a circle: {', '.join(chain)}")
            aliases[spelling] = chain[-1]
        return aliases

    def source(self, table: str) -> InputSource:
        """A table's settings. Its encoding, decimal mark and date order default to those under `inputs`."""
        own: InputSource = getattr(self, table)
        return own.model_copy(update=self.model_dump(include=set(TextFormat.model_fields) - own.model_fields_set))


def _skill_name(text: str) -> str:
    return " ".join(text.split()).lower()


class Ratings(SettingsGroup):
    scale: tuple[float, float] = (0, 5)
    """The lowest and highest rating. Ratings outside it are rejects, never clipped."""

    @field_validator("scale")
    @classmethod
    def _rising(cls, scale: tuple[float, float]) -> tuple[float, float]:
        if scale[0] >= scale[1]:
            raise ValueError("the lowest rating must be below the highest")
        return scale
