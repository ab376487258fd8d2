"""Settings under `mlflow`."""

from pydantic import Field, field_validator, model_validator

from gigsignal.settings.group import SettingsGroup


class TrackingSettings(SettingsGroup):
    experiment: str | None = Field(default=None, max_length=500)
    """The MLflow experiment in which each published run is logged. On Databricks it is a workspace path."""
    register_as: str | None = Field(default=None, max_length=256)
    """The registered model that gets a version for each new hiring model: `catalog.schema.name` in Unity Catalog."""

    @field_validator("experiment", "register_as")
    @classmethod
    def _blank_is_unset(cls, name: str | None) -> str | None:
        """A job's unset variable arrives as empty text."""
        return (name or "").strip() or None

    @field_validator("register_as")
    @classmethod
    def _fits_a_model_uri(cls, name: str | None) -> str | None:
        if name and set(name) & set("/:@'\""):
            raise ValueError("a model's name cannot hold a slash, a colon, an @ or a quote")
        return name

    @model_validator(mode="after")
    def _has_an_experiment(self) -> "TrackingSettings":
        if self.register_as and not self.experiment:
            raise ValueError("mlflow.register_as needs mlflow.experiment, where the model's files are kept")
        return self
