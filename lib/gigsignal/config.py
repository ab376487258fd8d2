"""Typed settings, from a YAML file and `key=value` overrides."""

import codecs
import difflib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator
from pydantic.fields import FieldInfo

from gigsignal.errors import SettingsError
from gigsignal.hiring.attributes import ATTRIBUTES, RESERVED_NAMES
from gigsignal.hiring.settings import HiringSettings
from gigsignal.inputs.schema import TABLES
from gigsignal.reputation.settings import ReputationSettings
from gigsignal.section import Section

_QUICK_STUDY = {
    "hiring.study": {
        "seeds": 3,
        "grid_seeds": 1,
        "layers": [2, 4],
        "widths": [15, 100],
        "dropouts": [0, 0.3],
        "learning_rates": [0.1, 0.01],
        "max_epochs": 15,
        "patience": 3,
        "max_pools": 2000,
        "inspected_pools": 300,
    },
    "reputation.study": {"starts": 3, "sample_tasks": 10_000},
}


class Spelling(Section):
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


class Source(Spelling):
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
    def _one_place(self) -> "Source":
        if sum(place is not None for place in (self.path, self.table, self.query)) > 1:
            raise ValueError("give only one of path, table and query")
        return self


class Inputs(Spelling):
    posts: Source = Source()
    bids: Source = Source()
    contractors: Source = Source()
    contracts: Source = Source()

    def source(self, table: str) -> Source:
        """A table's settings, with the spelling of all inputs wherever it has none of its own."""
        own: Source = getattr(self, table)
        return own.model_copy(update=self.model_dump(include=set(Spelling.model_fields) - own.model_fields_set))


class Ratings(Section):
    scale: tuple[float, float] = (0, 5)
    """The lowest and highest rating. Ratings outside it are rejects, never clipped."""

    @field_validator("scale")
    @classmethod
    def _rising(cls, scale: tuple[float, float]) -> tuple[float, float]:
        if scale[0] >= scale[1]:
            raise ValueError("the lowest rating must be below the highest")
        return scale


class Settings(Section):
    input: str | None = None
    """The folder or URI that holds the input tables (`--input`)."""
    output: str | None = None
    """The folder or URI of the output tables (`--output`)."""
    output_schema: str | None = None
    """The `[catalog.]schema` of the output tables (`--schema`), in place of `output`."""
    work_dir: str | None = None
    """Where work files go, and with `--schema` the report. The driver and executors must all reach it."""
    seed: int = Field(0, ge=0, lt=2**31)
    """The same input and seed give the same splits, features and, to rounding on one device, scores."""
    max_reject_share: float = Field(0.05, ge=0, le=1)
    """When more than this share of any table is refused, the run stops before training."""
    max_shrink_share: float = Field(0.2, ge=0, le=1)
    """`score` stops when an input table has lost more than this share of its rows since the published run."""
    keep_better_model: bool = True
    """Whether a better published model stays when a retrained one fails to beat its baselines on validation."""
    train_on: Literal["auto", "driver", "executor"] = "auto"
    """Where the hiring model trains. `auto` takes an executor when executors have GPUs and the driver has none."""
    inputs: Inputs = Inputs()
    ratings: Ratings = Ratings()
    hiring: HiringSettings = HiringSettings()
    reputation: ReputationSettings = ReputationSettings()
    spark: dict[str, Any] = Field(default_factory=dict)
    """Spark's own settings, for a session that gigsignal starts: `--set spark.driver.memory=8g`."""

    @model_validator(mode="after")
    def _consistent(self) -> "Settings":
        extras, problems = self.hiring.extra_features, []
        if self.output and self.output_schema:
            problems.append("give --output or --schema, not both")
        for table in TABLES.values():
            known = [*table.names, *(extras if table.name == "bids" else ())]
            mapped = self.inputs.source(table.name).columns
            problems += [
                _unknown(f"inputs.{table.name}.columns: ", name, known) for name in mapped if name not in known
            ]
        known = [*ATTRIBUTES, *extras]
        problems += [
            _unknown("hiring.exclude_features: ", name, known)
            for name in self.hiring.exclude_features
            if name not in known
        ]
        taken = set(RESERVED_NAMES)
        for name in extras:
            if name.lower() in taken:
                problems.append(f"hiring.extra_features: the name {name} is taken. Map the column to another one.")
            elif not (name.isidentifier() and name.isascii()) or name.startswith("_"):
                problems.append(
                    f"hiring.extra_features: '{name}' must be letters, digits and underscores, starting with a letter. "
                    "Map the column to such a name in inputs.bids.columns."
                )
            taken.add(name.lower())
        if problems:
            raise ValueError("\n".join(problems))
        return self

    @property
    def names_input(self) -> bool:
        return bool(self.input) or any(source.path or source.table or source.query for source in self._sources())

    @property
    def uses_catalog(self) -> bool:
        return bool(self.output_schema) or any(source.table or source.query for source in self._sources())

    def inheriting(self, trained_with: Mapping[str, Any]) -> "Settings":
        """For scoring: the rating scale and the extra features are the training run's, unless they are given again."""
        changes = {}
        for section, name in ((self.ratings, "scale"), (self.hiring, "extra_features")):
            key = "ratings" if section is self.ratings else "hiring"
            if name not in section.model_fields_set:
                changes[key] = section.model_copy(update={name: tuple(trained_with[key][name])})
        return self.model_copy(update=changes)

    def _sources(self) -> list[Source]:
        return [self.inputs.source(table) for table in TABLES]

    def spark_options(self) -> dict[str, str]:
        return {
            key: str(value).lower() if isinstance(value, bool) else str(value)
            for key, value in _leaves({"spark": self.spark})
            if value != {}
        }


def load_settings(
    config: str | Path | None = None, overrides: Sequence[str] = (), *, quick_study: bool = False, **given: Any
) -> Settings:
    """Settings from a YAML file, then keyword arguments, then `key=value` overrides. Reports all faults at once.

    `quick_study` shrinks the study to a laptop's size, over the file and under the rest.
    """
    try:
        tree = _parse(Path(config).read_text(encoding="utf-8-sig"), str(config)) or {} if config else {}
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"Cannot read the settings file {config}: {error}") from None
    if not isinstance(tree, dict):
        raise SettingsError(f"{config} must hold settings as `name: value` lines.")
    given = {key: str(value) if isinstance(value, Path) else value for key, value in given.items() if value is not None}
    merged: dict[str, Any] = {}
    layers = [tree, _QUICK_STUDY if quick_study else {}, given, *(dict([_override(item)]) for item in overrides)]
    for key, value in (leaf for layer in layers for leaf in _leaves(layer)):
        *parents, last = key.split(".", 1 if key.startswith("spark.") else -1)
        branch = merged
        for parent in parents:
            if not isinstance(branch.get(parent), dict):
                branch[parent] = {}
            branch = branch[parent]
        branch[last] = value
    try:
        return Settings.model_validate(merged)
    except ValidationError as error:
        raise SettingsError("\n".join(map(_describe, error.errors()))) from None


def declared_settings(section: type[BaseModel] = Settings, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every setting's dotted name and declaration."""
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from declared_settings(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name, field


def _leaves(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping) and value:
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _parse(text: str, origin: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise SettingsError(f"{origin} is not valid YAML (quote a value that holds punctuation): {error}") from None


def _override(assignment: str) -> tuple[str, Any]:
    key, equals, value = assignment.partition("=")
    if not equals:
        raise SettingsError(f"--set takes key=value, not '{assignment}'.")
    # A lone comma is the natural way to give a decimal mark, but it is not YAML.
    return key.strip(), value if value == "," else _parse(value, f"--set {key}")


def _unknown(context: str, name: str, known: Sequence[str]) -> str:
    nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
    return f"{context}{name} is unknown. Did you mean {nearest}?"


def _describe(error: Any) -> str:
    name = ".".join(str(part) for part in error["loc"] if not isinstance(part, int))
    if error["type"] == "extra_forbidden":
        typed = next(_leaves({name: error["input"]}))[0]
        return _unknown("The setting ", typed, [known for known, _ in declared_settings()])
    message = error["msg"].removeprefix("Value error, ")
    return f"The setting {name} cannot be {error['input']!r}: {message}." if name else message
