"""Answers as plain text."""

import textwrap
from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd

_WIDTH = 110


def printable(text: object) -> str:
    """Escapes control characters, so that users' text cannot move the cursor or fake a line."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def paragraph(text: str) -> str:
    return textwrap.fill(printable(text), _WIDTH, break_long_words=False, break_on_hyphens=False)


def amount(value: float) -> str:
    """Formats a number to about three significant digits, never with an exponent."""
    return f"{value:,.0f}" if abs(value) >= 1000 else np.format_float_positional(value, 3, fractional=False, trim="-")


def cells(values: Iterable[float], spell: Callable[[float], str]) -> list[str]:
    return ["" if pd.isna(value) else spell(value) for value in values]


def table(columns: Mapping[str, Iterable[object]], left_aligned: Iterable[str] = ()) -> str:
    """Lays out a text table. Columns are right-aligned, except those named in `left_aligned`."""
    padded = []
    for name, values in columns.items():
        texts = [printable(value) for value in (name, *values)]
        width = max(map(len, texts))
        padded.append([text.ljust(width) if name in left_aligned else text.rjust(width) for text in texts])
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))
