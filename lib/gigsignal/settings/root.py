"""All the settings together, and the checks that span several of them."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from gigsignal.settings.attributes import ATTRIBUTES
from gigsignal.settings.group import SettingsGroup, did_you_mean, dotted_items
from gigsignal.settings.hiring import HiringSettings
from gigsignal.settings.input_tables import INPUT_TABLES
from gigsignal.settings.inputs import InputSettings, InputSource, Ratings
from gigsignal.settings.matching import MatchingSettings
from gigsignal.settings.reputation import ReputationSettings
from gigsignal.settings.tracking import TrackingSettings

_INHERITED = {
    "ratings": ["scale"],
    "hiring": ["extra_features", "categorical_features", "open_days"],
    "inputs": ["skill_aliases", "shared_ids"],
    "matching": ["top", "max_per_contractor"],
}


class Settings(SettingsGroup):
    input: str | None = None
    """The folder or URI that holds the input tables (`--input`)."""
    output: str | None = None
    """The folder or URI of the output tables (`--output`)."""
    output_schema: str | None = None
    """The `[catalog.]schema` of the output tables (`--schema`), in place of `output`."""
    work_dir: str | None = None
    """Where work files go, and with `--schema` the report. The driver and executors must all reach it."""
    work_schema: str | None = None
    """With `--schema`: a `[catalog.]schema` for the clean tables, in place of that one. Each output needs its own."""
    as_of: datetime | None = None
    """The run's today (`--as-of`), in UTC unless it names a zone. Whatever is dated later has not happened yet. A plain
    date means the start of that day. By default it is the input's latest event."""
    models_from: str | None = None
    """For `score`: another output, whose published models it scores with (`--models-from`)."""
    models_from_schema: str | None = None
    """The same, for an output in a `[catalog.]schema`."""
    seed: int = Field(0, ge=0, lt=2**31)
    """The same input and seed give the same splits and attributes. On one device they also give the same scores, apart
    from rounding."""
    max_reject_share: float = Field(0.05, ge=0, le=1)
    """When more than this share of any table is refused, the run stops before training."""
    max_shrink_share: float = Field(0.2, ge=0, le=1)
    """`score` and `run` stop when a table has lost more than this share of the most rows that it has had. The same goes
    for a column's values."""
    accept_input_change: bool = False
    """Says that this input is meant to be smaller than the published run's, or to lack its columns. Give it once:
    later runs are compared with this input."""
    keep_days: int = Field(35, ge=1)
    """For how many days a run can be restored by `rollback`. The tables keep replaced files for this long."""
    keep_predictions_days: int = Field(90, ge=1, le=36_500)
    """For how many days before `as_of` the table `predictions` keeps what was published."""
    fail_on_alert: bool = False
    """Whether `run` and `score` fail, after publishing, when there is an alert."""
    keep_better_model: bool = True
    """Whether the published model is kept when a retrained one fails to beat its baselines, and has worse results than
    the published one had. The results are those of the forward trial, or of validation if there is no trial."""
    train_on: Literal["auto", "driver", "executor"] = "auto"
    """Where the hiring model trains. `auto` takes an executor when executors have GPUs and the driver has none."""
    inputs: InputSettings = InputSettings()
    ratings: Ratings = Ratings()
    hiring: HiringSettings = HiringSettings()
    reputation: ReputationSettings = ReputationSettings()
    matching: MatchingSettings = MatchingSettings()
    mlflow: TrackingSettings = TrackingSettings()
    spark: dict[str, Any] = Field(default_factory=dict)
    """Spark's own settings, for a session that gigsignal starts: `--set spark.driver.memory=8g`."""

    @field_validator("as_of")
    @classmethod
    def _in_the_past(cls, time: datetime | None) -> datetime | None:
        time = time and time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
        if time and time > datetime.now(UTC) + timedelta(days=1):  # It is already tomorrow in some time zones.
            raise ValueError("it is in the future")
        return time

    @model_validator(mode="after")
    def _consistent(self) -> "Settings":
        own, problems = self.hiring.own_columns(), []
        if self.output and self.output_schema:
            problems.append("give --output or --schema, not both")
        if self.models_from and self.models_from_schema:
            problems.append("give models_from or models_from_schema, not both")
        if self.work_schema and not self.output_schema:
            problems.append("work_schema needs --schema. With --output, the clean tables lie among the work files.")
        for table in INPUT_TABLES.values():
            known = [*table.names, *(column.name for column in own if column.table == table.name)]
            mapped = self.inputs.source(table.name).columns
            problems += [
                did_you_mean(f"inputs.{table.name}.columns: ", name, known) for name in mapped if name not in known
            ]
        known = [*ATTRIBUTES, *(column.attribute for column in own)]
        problems += [
            did_you_mean("hiring.exclude_features: ", name, known)
            for name in self.hiring.exclude_features
            if name not in known
        ]
        for position, column in enumerate(own):
            problems += filter(None, [column.problem({earlier.feature.lower() for earlier in own[:position]})])
        if problems:
            raise ValueError("\n".join(problems))
        return self

    @property
    def names_input(self) -> bool:
        return bool(self.input) or any(source.path or source.table or source.query for source in self._sources())

    @property
    def uses_catalog(self) -> bool:
        schema = self.output_schema or self.models_from_schema
        return bool(schema) or any(source.table or source.query for source in self._sources())

    def inheriting(self, trained_with: Mapping[str, Any]) -> "Settings":
        """For scoring: the settings in `_INHERITED` are the training run's, unless they are given again."""
        changes = {}
        for key, names in _INHERITED.items():
            section: SettingsGroup = getattr(self, key)
            # A run by an earlier release has not recorded them all.
            earlier = {name: trained_with[key][name] for name in names if name in trained_with.get(key, {})}
            changes[key] = section.model_validate(earlier | section.model_dump(exclude_unset=True))
        return self.model_copy(update=changes)

    def _sources(self) -> list[InputSource]:
        return [self.inputs.source(table) for table in INPUT_TABLES]

    def spark_options(self) -> dict[str, str]:
        return {
            key: str(value).lower() if isinstance(value, bool) else str(value)
            for key, value in dotted_items({"spark": self.spark})
            if value != {}
        }
