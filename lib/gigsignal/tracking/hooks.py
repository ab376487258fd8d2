"""What the commands call: a check before any work, and the logging once a run is published."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from gigsignal.errors import SettingsError, TrackingError
from gigsignal.lake.location import OutputLocation
from gigsignal.lake.published import Published
from gigsignal.settings.tracking import TrackingSettings
from gigsignal.tracking.redaction import without_credentials

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_DATABASES = ("sqlite", "postgresql", "mysql", "mssql")


def check_tracking(settings: TrackingSettings) -> None:
    """It contacts no server, because an outage there must not hold up the publishing."""
    if not settings.experiment:
        return
    _require("mlflow")
    import mlflow

    tracking, registry = mlflow.get_tracking_uri(), mlflow.get_registry_uri()
    if tracking.startswith(_DATABASES):
        _require("sqlalchemy", "alembic")
    if tracking.startswith("databricks") and not settings.experiment.startswith("/"):
        raise SettingsError(
            f"On Databricks, mlflow.experiment is a path such as /Shared/gigsignal, not {settings.experiment}."
        )
    if not settings.register_as:
        return
    if registry.startswith(("databricks-uc", "uc:")):
        if len(parts := settings.register_as.split(".")) != 3 or not all(parts):
            raise SettingsError(
                f"In Unity Catalog, mlflow.register_as is catalog.schema.name, not {settings.register_as}."
            )
    elif registry.startswith("databricks"):
        raise SettingsError(
            "mlflow.register_as needs aliases, which Databricks' workspace registry does not have. Set the environment "
            "variable MLFLOW_REGISTRY_URI to databricks-uc."
        )


def track(settings: TrackingSettings, published: Published, *, with_report: bool = True) -> list[str]:
    """Gives MLflow whatever it still lacks of the published run, and returns sentences on what it now has."""
    if not settings.experiment:
        return []
    try:
        from mlflow import MlflowClient

        from gigsignal.tracking.experiment import log_run
        from gigsignal.tracking.registry import register_scorer

        # A client, unlike MLflow's module-level functions, leaves the caller's active run and experiment alone.
        client = MlflowClient()
        logged = log_run(client, settings.experiment, published, with_report=with_report)
        said = [f"MLflow has it as run {logged.run_id} in the experiment {settings.experiment}."]
        if settings.register_as:
            said.append(register_scorer(client, settings.register_as, published, logged))
        return said
    except Exception as error:  # Each of MLflow's stores raises its own client's errors.
        raise TrackingError(
            f"Run {published.run.run_id} is published, but MLflow does not have all of it. Once this is mended, "
            f"`gigsignal stage report` with the same settings adds the rest: {without_credentials(str(error))}"
        ) from None


def track_before_report(settings: TrackingSettings, place: OutputLocation, spark: "SparkSession") -> list[str]:
    """For the job `publish`, which must not fail: a retry would publish again, and the job `report` logs the rest."""
    try:
        return track(settings, Published(place, spark), with_report=False) if settings.experiment else []
    except TrackingError as error:
        return [f"Warning: {error}"]


def _require(*packages: str) -> None:
    if missing := [name for name in packages if not find_spec(name)]:
        raise SettingsError(
            f"mlflow.experiment needs {' and '.join(missing)}, which the extra gigsignal[mlflow] installs."
        )
