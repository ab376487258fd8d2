"""A folder for each attempt at a stage. A finished one is reused while its input, settings and code are unchanged."""

import hashlib
import json
import re
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from gigsignal.numerics.digest import digest
from gigsignal.pipeline import console
from gigsignal.spark import storage
from gigsignal.spark.work import WorkFolder

LONGEST_RUN = timedelta(days=2)
"""A run claims each folder that it uses, until it publishes or this much time has passed. A claimed folder stays."""

_FOLDER = re.compile(r"[a-z_]+-[0-9a-f]{16}-\d{8}T\d{6}-[0-9a-f]{6}")
_TIME = "%Y%m%dT%H%M%S"
_RECORD, _LAST_USE = "done.json", "last-use"


@cache
def code_version() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))  # There are none if the package is a zip file.
    return digest([hashlib.sha256(path.read_bytes()).hexdigest() for path in sources] or version("gigsignal"))


def _prefix(stage: str, key: Any) -> str:
    return f"{stage}-{digest(key, code_version())}-"


def _stamp() -> str:
    return f"{datetime.now(UTC):{_TIME}}-{secrets.token_hex(3)}"


class Workspace:
    """Only folders that are named in gigsignal's own pattern are ever read or removed."""

    def __init__(self, spark: SparkSession, location: str) -> None:
        self._spark, self.location = spark, location
        self._claim = f"claim-{_stamp()}"
        self._seconds: dict[str, float] = {}
        """How long each finished folder that this run uses took to fill, whichever process filled it."""

    @property
    def stage_seconds(self) -> dict[str, float]:
        seconds: dict[str, float] = {}
        for name, taken in self._seconds.items():
            stage = name.partition("-")[0]
            seconds[stage] = round(seconds.get(stage, 0) + taken, 1)
        return seconds

    def stage(
        self,
        stage: str,
        key: Any,
        fill: Callable[[WorkFolder, Callable[[str], None]], None],
        usable: Callable[[WorkFolder], bool] = lambda _: True,
    ) -> WorkFolder:
        """A finished folder for this key, or else a new one, which `fill` is given with a function for its progress."""
        if work := self.finished(stage, key, usable):
            return work
        name = f"{_prefix(stage, key)}{_stamp()}"
        work, started = WorkFolder(self._spark, f"{self.location}/{name}"), time.monotonic()
        self._claim_folder(work)
        try:
            with console.stage(stage) as progress:
                fill(work, progress)
                storage.remove(work.scratch.location)
        except Exception:
            with suppress(OSError):  # Spark's tasks may still be writing there. A later run will remove it.
                storage.remove(work.location)
            raise
        self._seconds[name] = time.monotonic() - started
        record = {"facts": work.facts, "schemas": work.schemas, "seconds": self._seconds[name], "code": code_version()}
        storage.write_bytes(f"{work.location}/{_RECORD}", json.dumps(record).encode())
        return work

    def finished(self, stage: str, key: Any, usable: Callable[[WorkFolder], bool]) -> WorkFolder | None:
        return self.reuse(_prefix(stage, key), usable, "reused: its input and settings are unchanged")

    def reuse(self, prefix: str, usable: Callable[[WorkFolder], bool], message: str) -> WorkFolder | None:
        """The latest usable folder that this version of the code has finished, among those whose names start so."""
        finished = []
        for name in self._folders(prefix):
            with suppress(FileNotFoundError):
                record, last_use = (storage.read_bytes(f"{self.location}/{name}/{f}") for f in (_RECORD, _LAST_USE))
                finished.append((name in self._seconds, float(last_use), name, json.loads(record)))
        for in_use, _, name, record in sorted(finished, reverse=True):
            work = WorkFolder(self._spark, f"{self.location}/{name}", record["facts"], record["schemas"])
            if record["code"] != code_version() or not usable(work):
                continue
            if not in_use:
                self._claim_folder(work)
                if not storage.exists(f"{work.location}/{_RECORD}"):  # Another run had just begun to remove it.
                    continue
                console.announce(f"[{name.partition('-')[0]}] {message}")
                self._seconds[name] = record["seconds"]
            return work
        return None

    def remove_unclaimed(self) -> None:
        expired = datetime.now(UTC) - LONGEST_RUN
        for name in set(self._folders()) - self._seconds.keys():
            with suppress(OSError):  # Another run may be removing it too.
                files = storage.children(f"{self.location}/{name}")
                # An unfinished folder counts as claimed from the time in its name.
                claims = [file for file in files if file.startswith("claim-")] + [name] * (_RECORD not in files)
                if all(claim.split("-")[-2] < f"{expired:{_TIME}}" for claim in claims):
                    self._remove(name)

    def release(self) -> None:
        """Gives up this run's claims. Its folders stay for reuse, until a later run finds them unclaimed."""
        for name in self._seconds:
            storage.remove(f"{self.location}/{name}/{self._claim}")

    def remove_all(self) -> None:
        for name in self._folders():
            self._remove(name)

    def remove_unusable(self) -> int:
        """Removes the folders that are unfinished, or that other code wrote, and says how many there were."""
        unusable = [name for name in self._folders() if not self._is_reusable(name)]
        for name in unusable:
            self._remove(name)
        return len(unusable)

    def _is_reusable(self, name: str) -> bool:
        record = f"{self.location}/{name}/{_RECORD}"
        return storage.exists(record) and json.loads(storage.read_bytes(record)).get("code") == code_version()

    def _claim_folder(self, work: WorkFolder) -> None:
        storage.write_bytes(f"{work.location}/{self._claim}", b"")
        storage.write_bytes(f"{work.location}/{_LAST_USE}", str(time.time()).encode())

    def _remove(self, name: str) -> None:
        # The record goes first, so that a kill part-way leaves nothing that looks finished.
        storage.remove(f"{self.location}/{name}/{_RECORD}")
        storage.remove(f"{self.location}/{name}")

    def _folders(self, prefix: str = "") -> list[str]:
        return [name for name in storage.children(self.location) if name.startswith(prefix) and _FOLDER.fullmatch(name)]
