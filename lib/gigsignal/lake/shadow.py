"""Scoring with the models of another output, which is only read."""

from pyspark.sql import SparkSession

from gigsignal.errors import SettingsError
from gigsignal.lake.lake import Lake
from gigsignal.lake.location import OutputLocation
from gigsignal.settings.root import Settings


def open_models_source(settings: Settings, spark: SparkSession, *, nightly: bool) -> Lake | None:
    """The output that `models_from` names, unless that is none or the run's own."""
    if not (settings.models_from or settings.models_from_schema):
        return None
    if not nightly:
        raise SettingsError("models_from is for `gigsignal score`. Every other command trains models of its own.")
    places = {"output": settings.models_from, "output_schema": settings.models_from_schema, "work_schema": None}
    place, own = OutputLocation.of(settings.model_copy(update=places)), OutputLocation.of(settings)
    return None if (place.folder, place.schema) == (own.folder, own.schema) else Lake(spark, place)
