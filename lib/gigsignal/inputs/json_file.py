"""Tells JSON Lines from a JSON document, by a file's first lines."""

import json
from collections.abc import Collection, Iterator
from typing import IO, Any

from gigsignal.errors import InputError
from gigsignal.inputs.csv_file import plain_name

_LARGEST_HEAD = 2**22


def read_head(content: IO[bytes]) -> str:
    return content.read(_LARGEST_HEAD).decode("utf-8-sig", errors="replace").lstrip()


def spans_lines(head: str) -> bool:
    """Whether the first value is written over several lines. A single broken line does not make it seem so."""
    lines = [line.strip() for line in head.split("\n", 2)[:2]]
    if len(lines) < 2 or not head.startswith(("{", "[")) or _parsed(lines[0]) is not None:
        return False
    return lines[0] in ("{", "[") or _parsed(head) is not None or _parsed(lines[1]) is None


def check_holds_rows(head: str, location: str, table: str, wanted: Collection[str]) -> None:
    """Stops at a document that has its rows somewhere inside it, as an API's reply does."""
    first = _parsed(head if spans_lines(head) else head.partition("\n")[0])
    paths = list(_lists_of_objects(first))
    is_a_row = isinstance(first, dict) and set(map(plain_name, first)) & set(map(plain_name, wanted))
    if head.startswith("{") and (spans_lines(head) or (paths and not is_a_row)):
        raise InputError(
            f"{location} is one JSON document, and not a row on each line. Say where its list of rows lies, "
            f"as in --set inputs.{table}.records={paths[0] if paths else 'result.rows'}"
        )


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None


def _lists_of_objects(value: Any, prefix: str = "") -> Iterator[str]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        if isinstance(inner, list) and inner and isinstance(inner[0], dict):
            yield prefix + key
        yield from _lists_of_objects(inner, f"{prefix}{key}.")
