"""Writes a market's files in batches. They appear only when all are complete, and never replace a user's files."""

import hashlib
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from gigsignal.errors import GigsignalError
from gigsignal.simulate.tables import INPUTS, TRUTH

MARKER = ".gigsignal-simulated"
"""Lists the SHA-256 of every file that the simulator has put in its folder."""
ROW_GROUP = 500_000


def write_market(output: Path, batches: Iterable[tuple[str, pa.Table]], file_format: str) -> dict[str, int]:
    """Writes (table, rows) batches, and returns how many rows each input table has."""
    names = {table: f"{table}.{file_format}" for table in INPUTS} | {table: f"{table}.parquet" for table in TRUTH}
    _earlier_files(output)  # Refuse now, not after minutes of work.
    (output / "truth").mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".simulating-", dir=output) as folder:
        staging = Path(folder)
        (staging / "truth").mkdir()
        with ExitStack() as stack:
            files = {table: stack.enter_context(closing(_File(staging / name))) for table, name in names.items()}
            for table, rows in batches:
                files[table].append(rows)
        earlier = _earlier_files(output)
        with (output / MARKER).open("a") as marker:
            marker.writelines(f"{_digest(staging / name)}\n" for name in names.values())
        for path in earlier:
            path.unlink()
        for name in names.values():
            (staging / name).rename(output / name)
    return {table: files[table].rows for table in INPUTS}


def _earlier_files(output: Path) -> list[Path]:
    """Lists an earlier market's files. Refuses anything else named like a table, which would be lost or misread."""
    marker = output / MARKER
    ours = marker.read_bytes().split() if marker.is_file() else []
    found = [path for table in INPUTS | TRUTH for pattern in (table, f"{table}.*") for path in output.glob(pattern)]
    for path in found:
        if path.is_symlink() or not path.is_file() or _digest(path).encode() not in ours:
            raise GigsignalError(
                f"{path} was not written by the simulator, or has been changed since. "
                "Move it away, or choose another --output."
            )
    return found


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class _File:
    """A Parquet or CSV file that gathers small batches into whole row groups."""

    def __init__(self, path: Path) -> None:
        self.rows = 0
        self._path = path
        self._waiting: list[pa.Table] = []
        self._writer: pyarrow.parquet.ParquetWriter | pyarrow.csv.CSVWriter | None = None

    def append(self, batch: pa.Table) -> None:
        if self._writer is None:
            writer = pyarrow.csv.CSVWriter if self._path.suffix == ".csv" else pyarrow.parquet.ParquetWriter
            self._writer = writer(str(self._path), batch.schema)
        if sum(map(len, self._waiting)) + len(batch) > ROW_GROUP:
            self._flush()
        self._waiting.append(batch)
        self.rows += len(batch)

    def close(self) -> None:
        if self._writer is not None:
            self._flush()
            self._writer.close()

    def _flush(self) -> None:
        if self._writer is not None and self._waiting:
            rows = pa.concat_tables(self._waiting).combine_chunks()
            for start in range(0, len(rows), ROW_GROUP):
                self._writer.write_table(rows.slice(start, ROW_GROUP))
        self._waiting = []
