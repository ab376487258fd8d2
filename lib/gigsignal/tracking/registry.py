"""One version of the registered model for each hiring model, and an alias on the one that the output publishes."""

from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.entities import RunInfo
from mlflow.entities.model_registry import RegisteredModel
from mlflow.exceptions import MlflowException

from gigsignal.errors import TrackingError
from gigsignal.lake.published import Published
from gigsignal.tracking import entries
from gigsignal.tracking.entries import HIRING_MODEL_TAG, OUTPUT_TAG, RUN_TAG
from gigsignal.tracking.model_files import save_scorer

ALIAS = "published"
_ARTIFACT = "scorer"


def register_scorer(client: MlflowClient, name: str, published: Published, logged: RunInfo) -> str:
    """Returns a sentence on the outcome."""
    if not (model_id := published.run.model_id("hiring")):
        return f"There is no hiring model, so nothing is registered as {name}."
    tags = entries.tags(published)
    model = _find_or_create(client, name, tags[OUTPUT_TAG])
    version = _version_of(client, model, model_id)
    if version is None:
        with TemporaryDirectory() as folder:
            save_scorer(published, files := Path(folder) / _ARTIFACT)
            client.log_artifacts(logged.run_id, str(files), _ARTIFACT)
        own = {key: tags[key] for key in (HIRING_MODEL_TAG, RUN_TAG)}
        version = client.create_model_version(name, f"{logged.artifact_uri}/{_ARTIFACT}", logged.run_id, own).version
    if str(model.aliases.get(ALIAS)) != str(version):
        client.set_registered_model_alias(name, ALIAS, version)
    return f"Its scorer is version {version} of {name}, at models:/{name}@{ALIAS}"


def _find_or_create(client: MlflowClient, name: str, output: str) -> RegisteredModel:
    try:
        model = client.get_registered_model(name)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND"):
            raise
        return client.create_registered_model(name, {OUTPUT_TAG: output})
    # A replay or a shadow that shares the settings file must not take the alias from the real output.
    if OUTPUT_TAG not in model.tags:
        client.set_registered_model_tag(name, OUTPUT_TAG, output)
    elif model.tags[OUTPUT_TAG] != output:
        raise TrackingError(
            f"The registered model {name} serves {model.tags[OUTPUT_TAG]}, not {output}. Give each output its own "
            "mlflow.register_as."
        )
    return model


def _version_of(client: MlflowClient, model: RegisteredModel, model_id: str) -> str | None:
    """Unity Catalog neither searches by tag nor lists tags, so versions are read one by one, the likeliest first."""

    def holds_it(version: str) -> bool:
        found = client.get_model_version(model.name, version)
        return found.status == "READY" and found.tags.get(HIRING_MODEL_TAG) == model_id

    if (aliased := model.aliases.get(ALIAS)) and holds_it(aliased):
        return aliased
    page = client.search_model_versions(query := f"name = '{model.name}'")
    versions = [found.version for found in page]
    while page.token:
        page = client.search_model_versions(query, page_token=page.token)
        versions += [found.version for found in page]
    return next(filter(holds_it, sorted(versions, key=int, reverse=True)), None)
