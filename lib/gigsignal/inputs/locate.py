"""Finds a table's files and tells their format."""

from dataclasses import dataclass

from gigsignal.errors import InputError
from gigsignal.spark import storage

_FORMATS = {
    "csv": "csv",
    "tsv": "csv",
    "txt": "csv",
    "jsonl": "json",
    "ndjson": "json",
    "json": "json",
    "parquet": "parquet",
    "pq": "parquet",
}
_SUPPORTED = "CSV (.csv, .tsv, .txt), JSON (.jsonl, .ndjson, .json), Parquet or Delta"


@dataclass(frozen=True)
class Files:
    location: str
    format: str
    listing: dict[str, tuple[int, str]]
    """Each file's size, and a mark that changes when the file does."""

    @property
    def size(self) -> int:
        return sum(size for size, _ in self.listing.values())


def find_table(folder: str, table: str, also_named: str | None) -> str | None:
    """The file or folder of this table's name, whatever its letter case."""
    entries = storage.children(folder)
    if not entries:
        state = "holds nothing, or is not a folder" if storage.exists(folder) else "does not exist"
        raise InputError(f"--input {folder} {state}. It should hold posts, bids, contractors and contracts.")
    named = sorted(name for name in entries if name.lower().split(".")[0].strip() in (table, also_named))
    readable = [name for name in named if _format(name) or entries[name]["type"] != "file"]
    if len(readable) > 1:
        raise InputError(f"{folder} holds both {' and '.join(readable)}. Keep one, or set inputs.{table}.path.")
    # An unreadable one, such as bids.xlsx, is refused by name later and not passed over.
    return next((f"{folder}/{name}" for name in readable or named), None)


def list_files(location: str) -> Files:
    files, path = storage.filesystem(location)
    if not files.exists(path):
        raise InputError(f"{location} does not exist.")
    found = files.find(path, detail=True) if files.isdir(path) else {path: files.info(path)}
    listing = {
        name.removeprefix(path): files.info(name) if entry.get("islink") else entry for name, entry in found.items()
    }
    marks = {
        location + name: (entry["size"], str(entry.get("mtime") or entry.get("ETag") or entry))
        for name, entry in sorted(listing.items())
    }
    if any(name.startswith("/_delta_log/") for name in listing):
        return Files(location, "delta", marks)
    if not files.isdir(path) and _is_hidden("/" + path.rpartition("/")[2]):
        raise InputError(f"Spark skips a file whose name begins with a dot or an underscore. Rename {location}.")
    visible = {name: mark for name, mark in marks.items() if not _is_hidden(name.removeprefix(location))}
    if not any(size for size, _ in visible.values()):
        raise InputError(f"{location} is empty.")
    formats = {_format(name): name for name in visible}
    if None in formats:
        raise InputError(f"{formats[None]} is not in a format that gigsignal reads: {_SUPPORTED}.")
    if len(formats) > 1:
        raise InputError(f"{location} mixes formats: {' and '.join(formats.values())}.")
    return Files(location, str(next(iter(formats))), {name: mark for name, mark in visible.items() if mark[0]})


def _format(name: str) -> str | None:
    return _FORMATS.get(name.lower().removesuffix(".gz").removesuffix(".bz2").rpartition(".")[2])


def _is_hidden(relative: str) -> bool:
    return "/_" in relative or "/." in relative
