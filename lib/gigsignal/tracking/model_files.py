"""Writes the scorer as an MLflow model: parameters, code and the output's address, and nothing about any person."""

from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from gigsignal.lake.published import Published
from gigsignal.tracking import loader
from gigsignal.tracking.flat_request import RESULT_TYPES, example_request, flat_columns
from gigsignal.tracking.redaction import without_credentials

REQUIREMENTS = (
    *("deltalake", "fsspec", "numba", "numpy", "pandas"),
    *("pyarrow", "pydantic", "pyyaml", "scipy", "threadpoolctl"),
)
"""What scoring imports. The model carries gigsignal's code, because installing the package would bring torch."""
_STORAGE_CLIENTS = {"s3": "s3fs", "abfs": "adlfs", "gs": "gcsfs"}
_FROM_WORKING_DIRECTORY = ("uv.lock", "pyproject.toml", ".python-version")
"""MLflow copies these into a model if it finds them, and they can hold a package index's password."""


def save_scorer(published: Published, folder: Path) -> None:
    place, columns = published.place, flat_columns(published)
    signature = ModelSignature(
        Schema([ColSpec(column.mlflow_type, name, column.required) for name, column in columns.items()]),
        Schema([ColSpec(kind, name) for name, kind in RESULT_TYPES.items()]),
        ParamSchema([ParamSpec("as_of", "string", "")]),
    )
    clients = [client for scheme, client in _STORAGE_CLIENTS.items() if (place.folder or "").startswith(scheme)]
    with TemporaryDirectory() as data:
        (parameters := Path(data) / "parameters.json").write_text(loader.stored_parameters(published))
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=loader.__name__,
            data_path=str(parameters),
            code_paths=[str(Path(__file__).parents[1])],
            model_config={
                "output": without_credentials(place.folder or ""),
                "output_schema": place.identifier() if place.schema else "",
            },
            signature=signature,
            input_example=example_request(columns),
            pip_requirements=[f"mlflow-skinny=={mlflow.__version__}", *map(_pinned, [*REQUIREMENTS, *clients])],
        )
    for name in _FROM_WORKING_DIRECTORY:
        (folder / name).unlink(missing_ok=True)


def _pinned(package: str) -> str:
    try:
        return f"{package}=={version(package)}"
    except PackageNotFoundError:
        return package
