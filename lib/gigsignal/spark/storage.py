"""Local paths and URIs, spelled so that Spark and the driver's Python reach the same place."""

import os
import re
import secrets
import shutil
from pathlib import Path
from typing import Any

import fsspec

from gigsignal.errors import SettingsError

_HADOOP_SCHEMES = {
    r"^s3[an]://": "s3://",
    r"^abfss://": "abfs://",  # Both use TLS in Python, but fsspec knows the first only once adlfs is installed.
    r"^dbfs:/+Volumes/": "/Volumes/",
    r"^dbfs:/+": "/dbfs/",
}
_CLIENT_NEEDS = {
    "s3": "the package s3fs, which the extra gigsignal[s3] installs",
    "abfs": "the package adlfs, which the extra gigsignal[azure] installs",
    "gs": "the package gcsfs, which the extra gigsignal[gcs] installs",
    "hdfs": "Hadoop's library libhdfs, with JAVA_HOME, HADOOP_HOME and CLASSPATH set",
}


def absolute(location: str | Path) -> str:
    """A location that means the same from any working directory, without a trailing slash."""
    if re.match(r"file:(//[^/]|[^/])", str(location)):
        raise SettingsError(f"{location} is not a path on this machine. Write it as /path or as file:///path.")
    text = re.sub(r"^file:(//)?", "", str(location))
    return text.rstrip("/") if is_uri(text) else str(Path(text).expanduser().resolve())


def is_uri(location: str) -> bool:
    return bool(re.match(r"^\w{2,}:/", location))


def python_url(location: str) -> str:
    """The location as fsspec and delta-rs spell it."""
    for hadoop, python in _HADOOP_SCHEMES.items():
        location = re.sub(hadoop, python, location)
    return location


def spark_url(location: str) -> str:
    """The location as Spark spells it. On a cluster, Spark would take a plain path to be on HDFS or DBFS."""
    if "DATABRICKS_RUNTIME_VERSION" in os.environ and location.startswith(("/dbfs/", "/Volumes/")):
        return "dbfs:" + location.removeprefix("/dbfs")
    return location if is_uri(location) else f"file:{location}"


def spark_glob(location: str) -> str:
    """`spark_url` for Spark's file readers. They take a glob, in which `sales [2024]` would match nothing."""
    return re.sub(r"([\[\]{}*?\\])", r"\\\1", spark_url(location))


def filesystem(location: str) -> tuple[fsspec.AbstractFileSystem, str]:
    """The file system of a location, and its path there. Listings are never cached, because Spark writes there too."""
    url = python_url(location)
    try:
        return fsspec.core.url_to_fs(url, use_listings_cache=False)
    except (ImportError, OSError) as error:  # pyarrow reports a missing libhdfs as an OSError.
        needs = _CLIENT_NEEDS.get(url.partition(":")[0], "a client for this kind of storage")
        raise SettingsError(f"Cannot reach {location}. Python needs {needs}. ({error.__cause__ or error})") from None
    except ValueError as error:
        raise SettingsError(f"Cannot reach {location}: {error}") from None


def children(location: str) -> dict[str, dict[str, Any]]:
    """What a folder holds, by name, with fsspec's details. Empty when there is no such folder."""
    files, path = filesystem(location)
    if not files.isdir(path):
        return {}
    entries = [entry for entry in files.ls(path, detail=True) if entry["name"].rstrip("/") != path]
    return {entry["name"].rstrip("/").rpartition("/")[2]: entry for entry in entries}


def descendants(location: str) -> list[str]:
    """The path of every file at any depth under a folder, relative to it."""
    files, path = filesystem(location)
    return [name.removeprefix(f"{path}/") for name in files.find(path)]


def exists(location: str) -> bool:
    files, path = filesystem(location)
    return files.exists(path)


def read_bytes(location: str, start: int | None = None) -> bytes:
    """A negative `start` counts from the end."""
    files, path = filesystem(location)
    if start and start < 0:  # Not every file system counts from the end.
        start = max(files.size(path) + start, 0)
    return files.cat_file(path, start=start or None)


def write_bytes(location: str, content: bytes) -> None:
    """Writes a whole file or, if the process dies first, none of it."""
    files, path = filesystem(location)
    folder = path.rpartition("/")[0]
    partial = f"{folder}/.{secrets.token_hex(8)}.partial"
    files.makedirs(folder, exist_ok=True)
    with files.open(partial, "wb") as file:
        file.write(content)
    if "file" in files.protocol:
        Path(partial).replace(path)
    else:
        files.mv(partial, path)


def remove(location: str) -> None:
    files, path = filesystem(location)
    if "file" in files.protocol and Path(path).is_dir():
        # fsspec's own rm would read brackets in the path as a glob.
        shutil.rmtree(path)
    elif files.isdir(path):
        files.rm(path, recursive=True)
    elif files.exists(path):
        files.rm_file(path)
