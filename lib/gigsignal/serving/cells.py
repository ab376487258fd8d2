"""Parses a column's cells as `inputs.parse` does in Spark. A time becomes microseconds, and an empty cell None."""

import ast
import math
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from gigsignal.inputs import spellings
from gigsignal.serving.times import date_order_of, parse_time
from gigsignal.settings.input_tables import ENDING_TIMES, MEMBERSHIP_PLANS, ColumnKind
from gigsignal.settings.inputs import TextFormat

_NUMBERS = (int, float, np.integer, np.floating, np.bool_, Decimal)
_MAY_BE_NAN = (float, np.floating, np.datetime64, type(pd.NaT))
_LISTS = (list, tuple, set, frozenset, np.ndarray)
_FLAGS = dict.fromkeys(spellings.TRUE, True) | dict.fromkeys(spellings.FALSE, False)
_NUMBER_PATTERNS = {mark: re.compile(spellings.number_pattern(mark), re.ASCII) for mark in ".,"}
_TO_PLAIN_DIGITS = {mark: str.maketrans(mark, ".", other + spellings.THOUSANDS_SPACES) for mark, other in (".,", ",.")}
_RANGES: dict[ColumnKind, Callable[[float], bool]] = {
    ColumnKind.AMOUNT: lambda number: number >= 0,
    ColumnKind.RATE: lambda number: number > 0,
    ColumnKind.SHARE: lambda number: 0 <= number <= 1,
    ColumnKind.MEMBERSHIP: lambda number: 1 <= number <= 6,
}


class BadCell(ValueError):
    """A cell that a run would refuse. Its text completes a sentence that starts with the cell."""

    def __init__(self, position: int, cause: str) -> None:
        super().__init__(cause)
        self.position = position


def parse_column(name: str, kind: ColumnKind, cells: Sequence[Any], text_format: TextFormat) -> list[Any]:
    """Empty skills are an empty tuple."""
    parse = _parser(name, kind, cells, text_format)
    empty_words = spellings.MISSING if kind.sql_type in ("double", "boolean", "timestamp") else ("",)
    empty, values = () if kind is ColumnKind.SKILLS else None, list[Any]()
    for position, cell in enumerate(cells):
        if cell.strip(spellings.SPACE).lower() in empty_words if isinstance(cell, str) else is_null(cell):
            values.append(empty)
            continue
        try:
            value = parse(cell.encode().decode() if isinstance(cell, str) and not cell.isascii() else cell)
        except UnicodeError:
            value = None
        except ValueError as error:
            raise BadCell(position, str(error)) from None
        if value is None:
            raise BadCell(position, f"is not {kind.value}")
        values.append(value)
    return values


def is_null(cell: Any) -> bool:
    return cell is None or cell is pd.NA or (isinstance(cell, _MAY_BE_NAN) and bool(cell != cell))


def _parser(name: str, kind: ColumnKind, cells: Sequence[Any], text_format: TextFormat) -> Callable[[Any], Any]:
    """A function that gives None for a cell that it cannot read."""
    if kind.is_numeric:
        mark, is_allowed = text_format.decimal or _decimal_mark_of(cells), _RANGES.get(kind, math.isfinite)
        words = {"true": 1, "false": 0} | (MEMBERSHIP_PLANS if kind is ColumnKind.MEMBERSHIP else {})
        return lambda cell: _number(cell, mark, words, is_allowed)
    if kind is ColumnKind.TIME:
        order = text_format.date_order or date_order_of(cells)
        return lambda cell: parse_time(cell, order, ends_day=name in ENDING_TIMES)
    return _PLAIN_PARSERS[kind]


def _decimal_mark_of(cells: Sequence[Any]) -> str:
    """A point, unless a value such as 12,5 can only be read with a comma."""
    texts = (cell.strip(spellings.SPACE) for cell in cells if isinstance(cell, str))
    fits = [tuple(bool(pattern.match(text)) for pattern in _NUMBER_PATTERNS.values()) for text in texts]
    return "," if fits.count((False, True)) > fits.count((True, False)) else "."


def _number(cell: Any, mark: str, words: dict[str, int], is_allowed: Callable[[float], bool]) -> float | None:
    if isinstance(cell, str):
        text = cell.strip(spellings.SPACE)
        is_digits = _NUMBER_PATTERNS[mark].match(text)
        cell = float(text.translate(_TO_PLAIN_DIGITS[mark])) if is_digits else words.get(text.lower())
    try:
        number = float(cell) if isinstance(cell, _NUMBERS) else math.nan
    except OverflowError:
        return None
    return number if math.isfinite(number) and is_allowed(number) else None


def _id(cell: Any) -> str | None:
    if isinstance(cell, str):
        return None if "E+" in cell and re.match(spellings.ROUNDED_ID, cell) else str(cell)
    if isinstance(cell, float | np.floating):
        # Large floats have lost their last digits.
        is_exact = abs(float(cell)) < (2**53 if isinstance(cell, float) else 2**24)
        return str(int(cell)) if is_exact and cell % 1 == 0 else None
    return _text(cell)


def _text(cell: Any) -> str | None:
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    return None if isinstance(cell, (*_LISTS, dict, bytes)) else str(cell)


def _name(cell: Any) -> str | None:
    return " ".join((_text(cell) or "").split()) or None


def _code(cell: Any) -> str | None:
    return (name := _name(cell)) and name.upper()


def _label(cell: Any) -> str | None:
    return (name := _name(cell)) and re.sub(spellings.WHOLE_NUMBER_LABEL, r"\1", name.lower())


def _price_type(cell: Any) -> str | None:
    word = str(cell).strip(spellings.SPACE).lower()
    return word if word in ("fixed", "hourly") else None


def _flag(cell: Any) -> bool | None:
    if isinstance(cell, str):
        return _FLAGS.get(cell.strip(spellings.SPACE).lower())
    return bool(cell) if isinstance(cell, _NUMBERS) and cell in (0, 1) else None


def _skills(cell: Any) -> tuple[str, ...] | None:
    listed = cell if isinstance(cell, _LISTS) else _split_skills(cell)
    if any(isinstance(skill, (*_LISTS, dict)) for skill in listed):
        return None
    return tuple(sorted({name.lower() for skill in listed if not is_null(skill) and (name := _name(skill))}))


def _split_skills(cell: Any) -> list[Any]:
    if (text := _text(cell)) is None:
        return [cell]
    if re.match(spellings.SAVED_LIST, text):
        try:
            return list(ast.literal_eval(re.sub(r",\s*null(?=\s*[,\]])", "", text).replace("\\/", "/")))
        except (SyntaxError, ValueError, TypeError):
            pass
    return re.split(spellings.SKILL_SEPARATORS, text)


_PLAIN_PARSERS: dict[ColumnKind, Callable[[Any], Any]] = {
    ColumnKind.ID: _id,
    ColumnKind.CODE: _code,
    ColumnKind.CATEGORY: _name,
    ColumnKind.LABEL: _label,
    ColumnKind.PRICE_TYPE: _price_type,
    ColumnKind.FLAG: _flag,
    ColumnKind.SKILLS: _skills,
}
