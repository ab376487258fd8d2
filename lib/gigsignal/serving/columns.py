"""Finds gigsignal's columns among those of a request, as `inputs.<table>.columns` names them, and parses them."""

import re
from collections.abc import Callable, Collection, Hashable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from gigsignal.errors import InputError, SettingsError
from gigsignal.inputs.csv_file import plain_name
from gigsignal.serving.cells import BadCell, parse_column
from gigsignal.settings.input_tables import ColumnKind, InputTable
from gigsignal.settings.inputs import InputSource

_CONSTANT = re.compile(r"'([^'\\]*)'|(-?\d+(?:\.\d+)?|true|false)", re.IGNORECASE)
_PLAIN_NAME = re.compile(r"`([^`]+)`|\w+")
_OUTCOME = "hired"
"""A new bid has no outcome yet, so a mapping of this column that cannot be followed is no obstacle."""
_LAYOUTS_KEPT = 64


class _Constant(NamedTuple):
    text: str


class ColumnReader:
    """Reads one table's part of a request. `needed` columns must be there, though their cells may be empty."""

    def __init__(self, table: InputTable, source: InputSource, needed: Collection[str], called: str) -> None:
        self.table, self._source, self._needed, self._called = table, source, needed, called
        self._locate = lru_cache(_LAYOUTS_KEPT)(self._locations)

    def read(
        self, given: tuple[Hashable, ...], cells_of: Callable[[Any], Sequence[Any]], labels: Sequence[Any] | None
    ) -> list[dict[str, Any]]:
        """Rows with every column of the table. `labels` name a frame's rows. Without them, there is one row."""
        count, columns = 1 if labels is None else len(labels), dict[str, list[Any]]()
        for name, location in self._locate(given).items():
            cells = [location.text] * count if isinstance(location, _Constant) else cells_of(location)
            try:
                columns[name] = parse_column(name, self.table.columns[name], cells, self._source)
            except BadCell as bad:
                row = "" if labels is None else f", row {labels[bad.position]!r}"
                raise InputError(f"{self._called}{row}, column {location}: {cells[bad.position]!r} {bad}.") from None
        blank = {name: () if kind is ColumnKind.SKILLS else None for name, kind in self.table.columns.items()}
        return [blank | dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _locations(self, given: tuple[Hashable, ...]) -> dict[str, Any]:
        """For each of our columns that the request has: its own name for it, or a constant."""
        found = {name: location for name in self.table.names if (location := self._location(name, given)) is not None}
        if missing := [name for name in self.table.names if name in self._needed and name not in found]:
            spelled = ", ".join(str(self._source.columns.get(name) or name) for name in missing)
            raise InputError(
                f"{self._called}: there is no column {spelled}, which the published model's input had. Give None where "
                f"a value is unknown. The columns given are: {', '.join(map(str, given)) or 'none'}."
            )
        return found

    def _location(self, name: str, given: tuple[Hashable, ...]) -> Any:
        if name not in self._source.columns:
            return self._named(name, given, plain_name)
        if (mapping := self._source.columns[name]) is None:
            return None
        text = str(mapping).strip()
        plain = _PLAIN_NAME.fullmatch(text)
        renamed = self._named((plain and plain[1]) or text, given, lambda spelled: spelled.strip().lower())
        if renamed is not None:
            return renamed
        if constant := _CONSTANT.fullmatch(text):
            return _Constant(constant[1] or constant[2] or "")
        # If the SQL reads a column of our name, then a column of that name may still be waiting for it.
        reads_itself = not plain and re.search(rf"(?i)\b{name}\b", text)
        own = None if reads_itself else self._named(name, given, plain_name)
        words = {word.strip("`").lower() for word in re.findall(r"`[^`]+`|\w+", text)}
        matters = name in self._needed or any(str(spelled).strip().lower() in words for spelled in given)
        if own is None and not plain and matters and name != _OUTCOME:
            setting = f"inputs.{self.table.name}.columns.{name}"
            remedy = f", and load the scorer with {setting} set to {name}" if reads_itself else ""
            raise SettingsError(
                f"{setting} is SQL, which the scorer cannot evaluate without Spark: {text}. Work the value out "
                f"yourself, pass it in a column called {name}{remedy}."
            )
        return own

    def _named(self, name: str, given: tuple[Hashable, ...], simplified: Callable[[str], str]) -> Any:
        spellings = [spelled for spelled in given if simplified(str(spelled)) == simplified(name)]
        if len(spellings) > 1:
            raise InputError(
                f"{self._called}: the column {name} is there twice, as {' and '.join(map(repr, spellings))}."
            )
        return spellings[0] if spellings else None
