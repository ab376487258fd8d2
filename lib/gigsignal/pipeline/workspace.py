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
_RECORD = "done.json"


@cache
def _code_version() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))  # There are none if the package is a zip file.
    return digest([hashlib.sha256(path.read_bytes()).hexdigest() for path in sources] or version("gigsignal"))


class Workspace:
    """Only folders that are named in gigsignal's own pattern are ever read or removed."""

    def __init__(self, spark: SparkSession, location: str) -> None:
        self._spark, self.location = spark, location
        self._claim = f"claim-{time.time():.0f}-{secrets.token_hex(4)}"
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
        prefix = f"{stage}-{digest(key, _code_version())}-"
        if work := self.reuse(prefix, usable, "reused: its input and settings are unchanged"):
            return work
        name = f"{prefix}{datetime.now(UTC):%Y%m%dT%H%M%S}-{secrets.token_hex(3)}"
        work, started = WorkFolder(self._spark, f"{self.location}/{name}"), time.monotonic()
        storage.write_bytes(f"{work.location}/{self._claim}", b"")
        try:
            with console.stage(stage) as progress:
                fill(work, progress)
                storage.remove(work.scratch.location)
        except Exception:
            with suppress(OSError):  # Spark's tasks may still be writing there. A later run will remove it.
                storage.remove(work.location)
            raise
        self._record(work, time.monotonic() - started)
        return work

    def reuse(self, prefix: str, usable: Callable[[WorkFolder], bool], message: str) -> WorkFolder | None:
        """The latest usable folder that this version of the code has finished, among those whose names start so."""
        records = {}
        for name in self._folders(prefix):
            with suppress(FileNotFoundError):
                records[name] = json.loads(storage.read_bytes(f"{self.location}/{name}/{_RECORD}"))
        for name in sorted(records, key=lambda name: (name in self._seconds, records[name]["used_at"]), reverse=True):
            record = records[name]
            work = WorkFolder(self._spark, f"{self.location}/{name}", record["facts"], record["schemas"])
            if record.get("code") == _code_version() and usable(work):
                if name not in self._seconds:
                    console.announce(f"[{name.partition('-')[0]}] {message}")
                    storage.write_bytes(f"{work.location}/{self._claim}", b"")
                    self._record(work, record["seconds"])
                return work
        return None

    def remove_unclaimed(self) -> None:
        expired = time.time() - LONGEST_RUN.total_seconds()
        for name in self._folders():
            with suppress(OSError):  # Another run may be removing it too.
                claims = [file for file in storage.children(f"{self.location}/{name}") if file.startswith("claim-")]
                if all(int(claim.split("-")[1]) < expired for claim in claims) and name not in self._seconds:
                    self._remove(name)

    def release(self) -> None:
        """Gives up this run's claims. Its folders stay for reuse, until a later run finds them unclaimed."""
        for name in self._seconds:
            storage.remove(f"{self.location}/{name}/{self._claim}")

    def remove_all(self) -> None:
        for name in self._folders():
            self._remove(name)

    def _record(self, work: WorkFolder, seconds: float) -> None:
        """Marks the folder as finished, and as used just now."""
        record = {"facts": work.facts, "schemas": work.schemas, "seconds": seconds, "used_at": time.time()}
        storage.write_bytes(f"{work.location}/{_RECORD}", json.dumps(record | {"code": _code_version()}).encode())
        self._seconds[work.name] = seconds

    def _remove(self, name: str) -> None:
        # The record goes first, so that a kill part-way leaves nothing that looks finished.
        storage.remove(f"{self.location}/{name}/{_RECORD}")
        storage.remove(f"{self.location}/{name}")

    def _folders(self, prefix: str = "") -> list[str]:
        return [name for name in storage.children(self.location) if name.startswith(prefix) and _FOLDER.fullmatch(name)]
