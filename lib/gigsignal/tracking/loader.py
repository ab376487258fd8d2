"""Loads a registered version. Each version names this module and `_load_pyfunc`, so both must keep their names."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gigsignal.errors import GigsignalError
from gigsignal.lake.published import Published, open_published
from gigsignal.settings.loading import load_settings
from gigsignal.tracking.flat_scorer import FlatScorer

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def _load_pyfunc(path: str, model_config: Mapping[str, Any]) -> FlatScorer:
    if folder := model_config["output"]:
        published = open_published(load_settings(output=str(folder)))
    else:
        published = open_published(load_settings(output_schema=model_config["output_schema"]), _active_session())
    # The state is made for the published model: in its unit of money, with its columns and under its settings.
    if Path(path).read_text() != stored_parameters(published):
        raise GigsignalError(
            f"This version is not the hiring model that {published.place} now publishes, which is "
            f"{published.run.model_id('hiring') or 'none'}, so the contractors' state there does not fit it. Load the "
            "version with the alias `published`, or restore a run of this one with `gigsignal rollback`."
        )
    return FlatScorer(published)


def stored_parameters(published: Published) -> str:
    """The published hiring model's JSON, or nothing if there is none."""
    model_id = published.run.model_id("hiring")
    return published.table("models", ["parameters"], model_id=[model_id]).parameters.iloc[0] if model_id else ""


def _active_session() -> "SparkSession | None":
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        return None
    return SparkSession.getActiveSession()
