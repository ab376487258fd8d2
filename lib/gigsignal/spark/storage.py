"""Locations that Spark and Python both reach: local paths and URIs."""

import re
import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq

from gigsignal.errors import SettingsError

PLAIN_PARQUET = {
    "parquet.enable.dictionary": "false",
    "parquet.column.statistics.enabled": "false",
    "parquet.size.statistics.enabled": "false",
}
"""Parquet's options for files that are larger, and quicker to write."""
_HADOOP_SCHEMES = {r"^s3[an]://": "s3://", r"^dbfs:/+Volumes/": "/Volumes/", r"^dbfs:/+": "/dbfs/"}


def absolute(location: str | Path) -> str:
    """A location that means the same from any working directory, without a trailing slash."""
    text = re.sub(r"^file:(//)?", "", str(location))
    return text.rstrip("/") if is_uri(text) else str(Path(text).expanduser().resolve())


def is_uri(location: str) -> bool:
    return bool(re.match(r"^\w{2,}:/", location))


def python_url(location: str) -> str:
    """The location as fsspec and delta-rs spell it."""
    for hadoop, python in _HADOOP_SCHEMES.items():
        location = re.sub(hadoop, python, location)
    return location


def filesystem(location: str) -> tuple[fsspec.AbstractFileSystem, str]:
    """The file system of a location, and its path there. Listings are never cached: Spark writes behind our back."""
    try:
        return fsspec.core.url_to_fs(python_url(location), use_listings_cache=False)
    except (ImportError, ValueError) as error:
        raise SettingsError(f"Cannot reach {location}: {error}") from None


def literal_for_spark(location: str) -> str:
    """Spark's file readers take a glob, so `sales [2024]` would match nothing."""
    return re.sub(r"([\[\]{}*?\\])", r"\\\1", location)


def children(location: str) -> dict[str, dict[str, object]]:
    """What a folder holds, by name, with fsspec's details. Empty when there is no such folder."""
    files, path = filesystem(location)
    if not files.isdir(path):
        return {}
    entries = [entry for entry in files.ls(path, detail=True) if entry["name"].rstrip("/") != path]
    return {entry["name"].rstrip("/").rpartition("/")[2]: entry for entry in entries}


def exists(location: str) -> bool:
    files, path = filesystem(location)
    return files.exists(path)


def read_bytes(location: str) -> bytes:
    files, path = filesystem(location)
    with files.open(path, "rb") as file:
        return file.read()


def read_ranges(ranges: Sequence[tuple[str, int, int]]) -> list[bytes]:
    """The bytes from a start to an end in each file. An object store is asked for them all at once."""
    if not ranges:
        return []
    locations, starts, ends = map(list, zip(*ranges, strict=True))
    return filesystem(locations[0])[0].cat_ranges(list(map(python_url, locations)), starts, ends, on_error="raise")


def write_bytes(location: str, *content: bytes) -> None:
    """Writes a whole file or, if the process dies first, none of it. Two attempts at one task may do so at once."""
    files, path = filesystem(location)
    folder = path.rpartition("/")[0]
    partial = f"{folder}/.{secrets.token_hex(8)}.partial"
    files.makedirs(folder, exist_ok=True)
    with files.open(partial, "wb") as file:
        file.writelines(content)
    if "file" in files.protocol:
        Path(partial).replace(path)
    else:
        files.mv(partial, path)


def read_parquet(location: str) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(read_bytes(location))).read(use_threads=False)


def write_parquet(location: str, rows: pa.Table) -> None:
    """A work file. LZ4 is read four times as fast as Snappy."""
    content = pa.BufferOutputStream()
    pq.write_table(rows, content, compression="lz4", use_dictionary=False, write_statistics=False)
    write_bytes(location, content.getvalue())


def remove(location: str) -> None:
    files, path = filesystem(location)
    if "file" in files.protocol and Path(path).is_dir():
        # fsspec's own rm would read brackets in the path as a glob.
        shutil.rmtree(path)
    elif files.isdir(path):
        files.rm(path, recursive=True)
    elif files.exists(path):
        files.rm_file(path)
