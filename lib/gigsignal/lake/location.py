"""Where the output lives: in a folder, or in a catalog's schema."""

import re
import shlex
from dataclasses import dataclass

from gigsignal.errors import SettingsError
from gigsignal.settings.root import Settings
from gigsignal.spark import storage
from gigsignal.spark.sql_text import quoted

DEFAULT_OUTPUT = "output"


@dataclass(frozen=True)
class OutputLocation:
    folder: str | None
    schema: tuple[str, ...]
    work_dir: str | None

    @classmethod
    def of(cls, settings: Settings) -> "OutputLocation":
        work_dir = settings.work_dir and storage.absolute(settings.work_dir)
        if settings.output_schema:
            parts = re.findall(r"`((?:[^`]|``)+)`|([^.]+)", settings.output_schema)
            if not 1 <= len(parts) <= 2:
                raise SettingsError(f"--schema takes schema or catalog.schema, not {settings.output_schema}.")
            return cls(None, tuple(inner.replace("``", "`") or plain for inner, plain in parts), work_dir)
        return cls(storage.absolute(settings.output or DEFAULT_OUTPUT), (), work_dir)

    def __str__(self) -> str:
        return self.folder or ".".join(self.schema)

    @property
    def option(self) -> str:
        """How to name this place on a command line."""
        return f"{'--output' if self.folder else '--schema'} {shlex.quote(str(self))}"

    @property
    def files(self) -> str:
        """The folder of the report and the study."""
        if self.folder:
            return self.folder
        return f"{self.work_dir or storage.absolute(DEFAULT_OUTPUT)}/{path_safe(str(self))}"

    @property
    def work(self) -> str:
        """Each output has work files of its own, even when several share a `work_dir`."""
        if self.folder and self.work_dir:
            return f"{self.work_dir}/{path_safe(self.folder)}/_work"
        return f"{self.files}/_work"

    def has_commit(self, name: str) -> bool:
        """Whether the folder holds a Delta table of this name. A killed first write leaves a log with no commit."""
        return any(file.endswith(".json") for file in storage.children(f"{self.folder}/{name}/_delta_log"))

    def identifier(self, name: str = "") -> str:
        """A table's or function's name in SQL, or without a name, the schema's."""
        parts = ("delta", f"{self.folder}/{name}") if self.folder else (*self.schema, name)
        return ".".join(quoted(part) for part in parts if part)


def path_safe(text: str) -> str:
    return re.sub(r"[^\w.-]+", "_", text).strip("_.")
