"""Where the output, its report and its work live."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from gigsignal.errors import SettingsError
from gigsignal.numerics.digest import digest
from gigsignal.settings.root import Settings
from gigsignal.spark import storage
from gigsignal.spark.tables import Namespace

DEFAULT_OUTPUT = "output"
_WORK_DIRS = "_work_dirs"
_AS_LARGE_AS_INPUT = ("bid_scores", "task_predictions")


@dataclass(frozen=True)
class OutputLocation(Namespace):
    work_dir: str | None = None
    work_schema: tuple[str, ...] = ()

    @classmethod
    def of(cls, settings: Settings) -> "OutputLocation":
        schema = _schema(settings.output_schema, "--schema")
        folder = None if schema else storage.absolute(settings.output or DEFAULT_OUTPUT)
        # A schema's default is spelled out, so that a run records where its work lies.
        work_dir = settings.work_dir or (DEFAULT_OUTPUT if schema else None)
        work_dir = work_dir and storage.absolute(work_dir)
        return cls(folder, schema, work_dir, _schema(settings.work_schema, "work_schema") or schema)

    def as_used_by(self, run_settings: Mapping[str, Any]) -> "OutputLocation":
        """The same output, with its work where an earlier run kept it."""
        work_schema = _schema(run_settings.get("work_schema"), "work_schema") or self.schema
        work_dir = run_settings["work_dir"] and storage.absolute(run_settings["work_dir"])
        return replace(self, work_dir=work_dir, work_schema=work_schema)

    def note_work_dir(self) -> None:
        """Leaves a pointer in the output's folder, so that `forget` also finds the work of a run that failed."""
        if self.folder and self.work_dir:
            storage.write_bytes(f"{self.folder}/{_WORK_DIRS}/{digest(self.work_dir)}", self.work_dir.encode())

    def with_noted_work_dirs(self) -> list["OutputLocation"]:
        """The same output with its work in the default place, and in each that a pointer names."""
        folder = f"{self.folder}/{_WORK_DIRS}"
        names = [name for name in storage.children(folder) if name.isalnum()] if self.folder else []
        noted = [storage.read_bytes(f"{folder}/{name}").decode() for name in names]
        return [replace(self, work_dir=work_dir) for work_dir in (None, *noted)]

    def input_bytes(self) -> int | None:
        """Roughly how large the input was, to tune a session by. It is known only of a local folder."""
        if not self.folder or storage.is_uri(self.folder):
            return None
        listings = (storage.children(f"{self.folder}/{table}") for table in _AS_LARGE_AS_INPUT)
        return sum(file["size"] for files in listings for name, file in files.items() if name.startswith("part-"))

    @property
    def option(self) -> str:
        """How to name this location on a command line."""
        return f"{'--output' if self.folder else '--schema'} {shlex.quote(str(self))}"

    @property
    def files(self) -> str:
        """The folder of the report and the study."""
        if self.folder:
            return self.folder
        return f"{self.work_dir or storage.absolute(DEFAULT_OUTPUT)}/{_path_safe(str(self))}"

    @property
    def work(self) -> str:
        """Each output has work files of its own, even when several share a `work_dir`."""
        if self.folder and self.work_dir:
            return f"{self.work_dir}/{_path_safe(self.folder)}/_work"
        return f"{self.files}/_work"

    @property
    def clean_tables(self) -> Namespace:
        return Namespace(None, self.work_schema) if self.work_schema else Namespace(self.work)


def _schema(name: str | None, setting: str) -> tuple[str, ...]:
    parts = re.findall(r"`((?:[^`]|``)+)`|([^.]+)", name or "")
    if name and not 1 <= len(parts) <= 2:
        raise SettingsError(f"{setting} takes schema or catalog.schema, not {name}.")
    return tuple(inner.replace("``", "`") or plain for inner, plain in parts)


def _path_safe(text: str) -> str:
    return re.sub(r"[^\w.-]+", "_", text).strip("_.")
