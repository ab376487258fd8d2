"""A folder for each attempt at a stage. A finished one is reused while its input, settings and code are unchanged."""

import hashlib
import json
import re
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pyspark.sql import SparkSession

from gigsignal.numerics.digest import digest
from gigsignal.pipeline import console
from gigsignal.spark import storage
from gigsignal.spark.work import WorkFolder

LONGEST_RUN = timedelta(days=2)
"""Work that no run has begun or used for this long is taken to be abandoned."""

_FOLDER = re.compile(r"[a-z_]+-[0-9a-f]{16}-(?P<time>\d{8}T\d{6})-[0-9a-f]{6}")
_TIME = "%Y%m%dT%H%M%S"
_RECORD = "done.json"


class _Record(BaseModel):
    """What marks a folder as finished."""

    facts: dict[str, Any]
    schemas: dict[str, str]
    seconds: float
    used_at: float
    code: str = ""
    published: bool = False
    """Whether the last run to use the folder has published, and so needs it no longer."""


@cache
def _code_version() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))  # There are none if the package is a zip file.
    return digest([hashlib.sha256(path.read_bytes()).hexdigest() for path in sources] or version("gigsignal"))


class Workspace:
    """Only folders that are named in gigsignal's own pattern are ever read or removed."""

    def __init__(self, spark: SparkSession, location: str) -> None:
        self._spark, self.location = spark, location
        self._in_use: dict[str, _Record] = {}

    @property
    def stage_seconds(self) -> dict[str, float]:
        """How long each stage in use took, whichever process ran it."""
        seconds: dict[str, float] = {}
        for name, record in self._in_use.items():
            stage = name.partition("-")[0]
            seconds[stage] = round(seconds.get(stage, 0) + record.seconds, 1)
        return seconds

    def stage(
        self,
        stage: str,
        key: Any,
        fill: Callable[[WorkFolder, Callable[[str], None]], None],
        usable: Callable[[WorkFolder], bool] = lambda _: True,
    ) -> WorkFolder:
        """A finished folder for this key, or else a new one, which `fill` is given with a function for its progress."""
        prefix = f"{stage}-{digest(key, _code_version())}-"
        if work := self.reuse(prefix, usable, "reused: its input and settings are unchanged"):
            return work
        work = WorkFolder(self._spark, f"{self.location}/{prefix}{datetime.now(UTC):{_TIME}}-{secrets.token_hex(3)}")
        started = time.monotonic()
        try:
            with console.stage(stage) as progress:
                fill(work, progress)
                storage.remove(work.scratch.location)
        except Exception:
            with suppress(OSError):  # Spark's tasks may still be writing there. A later run will remove it.
                storage.remove(work.location)
            raise
        seconds = time.monotonic() - started
        self._save(work.name, _Record(facts=work.facts, schemas=work.schemas, seconds=seconds, used_at=0))
        return work

    def reuse(self, prefix: str, usable: Callable[[WorkFolder], bool], message: str) -> WorkFolder | None:
        """The latest usable folder that this version of the code has finished, among those whose names start so."""
        records = {name: record for name, _, record in self._folders(prefix) if record}
        for name in sorted(records, key=lambda name: (name in self._in_use, records[name].used_at), reverse=True):
            work = WorkFolder(self._spark, f"{self.location}/{name}", records[name].facts, records[name].schemas)
            if records[name].code == _code_version() and usable(work):
                if name not in self._in_use:
                    console.announce(f"[{name.partition('-')[0]}] {message}")
                    self._save(name, records[name])
                return work
        return None

    def remove_abandoned(self) -> None:
        for name, last_use, _ in self._folders():
            if name not in self._in_use and time.time() - last_use > LONGEST_RUN.total_seconds():
                self._remove_if_possible(name)

    def finish(self) -> None:
        """After publishing, removes what earlier published runs left. Work that is not published yet is spared."""
        for name, _, record in self._folders():
            if name in self._in_use:
                self._save(name, self._in_use[name], published=True)
            elif record and record.published:
                self._remove_if_possible(name)

    def remove_all(self) -> None:
        for name, _, _ in self._folders():
            self._remove(name)

    def _save(self, name: str, record: _Record, *, published: bool = False) -> None:
        changes = {"used_at": time.time(), "code": _code_version(), "published": published}
        self._in_use[name] = record.model_copy(update=changes)
        storage.write_bytes(f"{self.location}/{name}/{_RECORD}", json.dumps(vars(self._in_use[name])).encode())

    def _remove(self, name: str) -> None:
        # The record goes first, so that a kill part-way leaves nothing that looks finished.
        storage.remove(f"{self.location}/{name}/{_RECORD}")
        storage.remove(f"{self.location}/{name}")

    def _remove_if_possible(self, name: str) -> None:
        with suppress(OSError):  # Another run may be removing it too.
            self._remove(name)

    def _folders(self, prefix: str = "") -> Iterator[tuple[str, float, _Record | None]]:
        """Each folder's name, when it was begun or last used, and its record if it is finished."""
        for name in storage.children(self.location):
            if name.startswith(prefix) and (match := _FOLDER.fullmatch(name)):
                try:
                    record = _Record(**json.loads(storage.read_bytes(f"{self.location}/{name}/{_RECORD}")))
                    yield name, record.used_at, record
                except FileNotFoundError:
                    yield name, datetime.strptime(match["time"], _TIME).replace(tzinfo=UTC).timestamp(), None
