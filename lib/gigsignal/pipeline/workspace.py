"""Work files: a folder for each attempt at a stage, reused while the stage's input and settings are unchanged."""

import hashlib
import json
import re
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from gigsignal.pipeline.console import Console
from gigsignal.spark import storage
from gigsignal.spark.sql_text import ddl

_FOLDER = re.compile(r"[a-z_]+-[0-9a-f]{16}-(?P<time>\d{8}T\d{6})-[0-9a-f]{6}")
_TIME = "%Y%m%dT%H%M%S"
_DONE = "done.json"
_LONGEST_RUN = timedelta(days=2)


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


@cache
def _code_digest() -> str:
    """Work files are private to the code that wrote them."""
    package = Path(__file__).parents[1]
    sources = sorted(package.rglob("*.py")) if package.is_dir() else []
    return digest(
        version("gigsignal") if not sources else [hashlib.sha256(path.read_bytes()).hexdigest() for path in sources]
    )


@dataclass
class Work:
    """One stage's folder, with its frames and the small facts that describe them."""

    spark: SparkSession
    location: str
    facts: dict[str, Any] = field(default_factory=dict)
    schemas: dict[str, str] = field(default_factory=dict)
    """The columns of each folder of Parquet files, as DDL."""
    seconds: float = 0
    used_at: float = 0

    @property
    def name(self) -> str:
        return self.location.rpartition("/")[2]

    @property
    def stage(self) -> str:
        return self.name.partition("-")[0]

    @property
    def scratch(self) -> str:
        """A folder that is removed when the stage ends."""
        return f"{self.location}/scratch"

    def store(self, frame: DataFrame, name: str) -> DataFrame:
        # Work files are read whole, and few times, so dictionaries and statistics cost more than they save.
        frame.write.options(**storage.PLAIN_PARQUET).mode("overwrite").parquet(f"{self.location}/{name}")
        self.schemas[name] = ddl(dict(frame.dtypes))
        return self.frame(name)

    def frame(self, name: str) -> DataFrame:
        return self.spark.read.schema(self.schemas[name]).parquet(storage.literal_for_spark(f"{self.location}/{name}"))

    def save(self) -> None:
        """Marks the work as finished, and as used just now."""
        record = {"facts": self.facts, "schemas": self.schemas, "seconds": self.seconds, "used_at": time.time()}
        storage.write_bytes(f"{self.location}/{_DONE}", json.dumps(record).encode())


class Workspace:
    """Only folders named in our own pattern are ever read or removed."""

    def __init__(self, spark: SparkSession, location: str, console: Console) -> None:
        self._spark, self.location, self._console = spark, location, console
        self._in_use: dict[str, Work] = {}

    @property
    def stage_seconds(self) -> dict[str, float]:
        """How long each stage in use took, whichever process ran it."""
        seconds: dict[str, float] = {}
        for work in self._in_use.values():
            seconds[work.stage] = round(seconds.get(work.stage, 0) + work.seconds, 1)
        return seconds

    def stage(self, stage: str, key: Any, fill: Callable[[Work], None]) -> Work:
        """The stage's work for this key: an earlier attempt's if one finished, and otherwise what `fill` makes."""
        prefix = f"{stage}-{digest(key, _code_digest())}-"
        for work in chain(self._in_use.values(), self.finished(prefix)):
            if work.name.startswith(prefix):
                return self.reuse(work)
        work = Work(self._spark, f"{self.location}/{prefix}{datetime.now(UTC):{_TIME}}-{secrets.token_hex(3)}")
        started = time.monotonic()
        try:
            with self._console.stage(stage):
                fill(work)
                storage.remove(work.scratch)
        except Exception:
            with suppress(OSError):  # Spark's tasks may still be writing there, and the next run will prune it
                storage.remove(work.location)
            raise
        work.seconds = time.monotonic() - started
        return self.keep(work)

    def finished(self, prefix: str) -> Iterator[Work]:
        """Finished attempts whose names start so, the latest used first."""
        done = {name: f"{self.location}/{name}/{_DONE}" for name in self._folders() if name.startswith(prefix)}
        found = {name: json.loads(storage.read_bytes(file)) for name, file in done.items() if storage.exists(file)}
        for name in sorted(found, key=lambda name: found[name]["used_at"], reverse=True):
            yield Work(self._spark, f"{self.location}/{name}", **found[name])

    def reuse(self, work: Work) -> Work:
        if work.name not in self._in_use:
            self._console.announce(f"[{work.stage}] reused: its input and settings are unchanged")
        return self.keep(work)

    def keep(self, work: Work) -> Work:
        if work.name not in self._in_use:
            work.save()
        return self._in_use.setdefault(work.name, work)

    def prune(self, *, only_abandoned: bool = False) -> None:
        """Removes what this run has not used. A run that has not published yet spares what another may be using."""
        for name, made in self._folders().items():
            if name not in self._in_use and (datetime.now(UTC) - made > _LONGEST_RUN or not only_abandoned):
                # Unfinished first, so that a kill part-way leaves nothing that looks reusable.
                storage.remove(f"{self.location}/{name}/{_DONE}")
                with suppress(OSError):  # another run may be writing there
                    storage.remove(f"{self.location}/{name}")

    def _folders(self) -> dict[str, datetime]:
        matches = filter(None, map(_FOLDER.fullmatch, storage.children(self.location)))
        return {match[0]: datetime.strptime(match["time"], _TIME).replace(tzinfo=UTC) for match in matches}
