"""Work files: a folder for each attempt at a stage, reused while the stage's input and settings are unchanged."""

import hashlib
import json
import re
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType

from gigsignal import storage

_FOLDER = re.compile(r"(?P<stage>[a-z_]+)-(?P<key>[0-9a-f]{16})-(?P<time>\d{8}T\d{6})-[0-9a-f]{6}")
_TIME = "%Y%m%dT%H%M%S"
_DONE = "done.json"
_LONGEST_RUN = timedelta(days=2)


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


@cache
def _code_digest() -> str:
    """Work files are private to the code that wrote them."""
    package = Path(__file__).parent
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
    _schemas: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.location.rpartition("/")[2]

    def store(self, frame: DataFrame, name: str) -> DataFrame:
        frame.write.mode("overwrite").parquet(f"{self.location}/{name}")
        return self.adopt(name, frame.schema)

    def adopt(self, name: str, schema: StructType) -> DataFrame:
        """Records a frame that has been written into this folder."""
        self._schemas[name] = schema.jsonValue()
        return self.frame(name)

    def frame(self, name: str) -> DataFrame:
        schema = StructType.fromJson(self._schemas[name])
        return self.spark.read.schema(schema).parquet(storage.literal_for_spark(f"{self.location}/{name}"))

    def finish(self) -> None:
        storage.write_bytes(f"{self.location}/{_DONE}", json.dumps([self.facts, self._schemas]).encode())


class Workspace:
    """Only folders named in our own pattern are ever read or removed."""

    def __init__(self, spark: SparkSession, location: str) -> None:
        self._spark, self.location = spark, location
        self._in_use: set[str] = set()

    def finished(self, stage: str, key: Any = None) -> Iterator[Work]:
        """A stage's finished attempts, newest first: those with this key, or all."""
        wanted = None if key is None else digest(key, _code_digest())
        for folder in sorted(self._folders(), key=lambda folder: folder["time"], reverse=True):
            done = f"{self.location}/{folder[0]}/{_DONE}"
            if folder["stage"] == stage and wanted in (None, folder["key"]) and storage.exists(done):
                yield Work(self._spark, f"{self.location}/{folder[0]}", *json.loads(storage.read_bytes(done)))

    def keep(self, work: Work) -> Work:
        self._in_use.add(work.name)
        return work

    def build(self, stage: str, key: Any, fill: Callable[[Work], None]) -> Work:
        name = f"{stage}-{digest(key, _code_digest())}-{datetime.now(UTC):{_TIME}}-{secrets.token_hex(3)}"
        work = Work(self._spark, f"{self.location}/{name}")
        try:
            fill(work)
        except Exception:
            storage.remove(work.location)
            raise
        work.finish()
        return self.keep(work)

    def prune(self, *, only_abandoned: bool = False) -> None:
        """Removes what this run has not used. A run that has not published yet spares what another may be using."""
        for folder in self._folders():
            age = datetime.now(UTC) - datetime.strptime(folder["time"], _TIME).replace(tzinfo=UTC)
            if folder[0] not in self._in_use and (age > _LONGEST_RUN or not only_abandoned):
                # Unfinished first, so that a kill part-way leaves nothing that looks reusable.
                storage.remove(f"{self.location}/{folder[0]}/{_DONE}")
                storage.remove(f"{self.location}/{folder[0]}")

    def _folders(self) -> list[re.Match[str]]:
        return [match for name in storage.children(self.location) if (match := _FOLDER.fullmatch(name))]
