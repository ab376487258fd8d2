"""One self-contained page: no script, no network, and all text escaped."""

import base64
import io
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, Literal

import jinja2
import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gigsignal.report.section import Section

Outcome = Literal["better", "unclear", "worse", "untested"]

_PIXELS_PER_INCH = 96
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NUMBER = re.compile(r"[-+]?[\d.,]+%?")


@dataclass(frozen=True)
class Bar:
    """A table cell that shows its value as a bar. `start` and `width` are shares of the cell's width."""

    text: str
    start: float
    width: float
    tone: Literal["main", "muted", "negative"]


def bars(values: Iterable[float], texts: Iterable[str], muted: Iterable[bool] | bool = False) -> list[Bar]:
    """A column of bars from zero, on one scale."""
    lengths = np.nan_to_num(np.fromiter(values, float))
    low, high = lengths.min(initial=0), lengths.max(initial=0)
    span = high - low or 1
    return [
        Bar(text, (min(length, 0) - low) / span, abs(length) / span, "muted" if dim else _tone(length))
        for length, text, dim in zip(lengths, texts, np.broadcast_to(np.array(muted), len(lengths)), strict=True)
    ]


def _tone(length: float) -> Literal["main", "negative"]:
    return "negative" if length < 0 else "main"


@dataclass(frozen=True)
class Verdict:
    """Whether a model beats its baselines."""

    question: str
    outcome: Outcome
    headline: str
    text: str
    table: pd.DataFrame | None = None
    """The model beside its baselines. It is shown below the first screen."""
    baseline: str = "best baseline"
    """The name of the one that the outcome is against."""


@dataclass(frozen=True)
class Step:
    """Something to do next. In its text, what stands between backticks is shown as code."""

    action: str
    text: str


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    parts: Mapping[str, Sequence[Section]]
    verdicts: Sequence[Verdict] = ()
    notes: Sequence[str] = ()
    downloads: Sequence[str] = ()
    alerts: Sequence[str] = ()
    live_verdicts: Sequence[Verdict] = ()
    steps: Sequence[Step] = ()
    examples: Sequence[Section] = ()
    footer: str = ""

    def html(self) -> str:
        environment = jinja2.Environment(
            autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        environment.filters |= {"picture": _picture, "columns": _columns}
        folder = files("gigsignal.report")
        template = environment.from_string(folder.joinpath("page.html.jinja").read_text("utf-8"))
        return template.render(page=self, style=folder.joinpath("page.css").read_text("utf-8"))


def _picture(figure: Figure) -> dict[str, Any]:
    """Embeds a figure as an SVG image, which cannot run scripts. The browser draws its text, so any alphabet shows."""
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "gigsignal"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    content = base64.b64encode(_NOT_XML.sub("\ufffd", svg.getvalue()).encode()).decode()
    return {"source": f"data:image/svg+xml;base64,{content}", "width": round(figure.get_figwidth() * _PIXELS_PER_INCH)}


def _columns(table: pd.DataFrame) -> list[dict[str, Any]]:
    columns = []
    for name, values in table.items():
        if any(isinstance(value, Bar) for value in values):
            kind, cells = "bars", list(values)
        else:
            is_whole = values.dtype.kind == "f" and (values.dropna() % 1 == 0).all()
            cells = [_text(value, is_whole) for value in values]
            is_numeric = all(_NUMBER.match(cell) for cell in cells if cell)
            kind = "number" if is_numeric and name != table.columns[0] else "words"
        columns.append({"name": str(name).replace("_", " "), "kind": kind, "cells": cells})
    return columns


def _text(value: Any, is_whole: bool) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.{0 if is_whole or isinstance(value, int) or abs(value) >= 1000 else 3}f}"
    return str(value)
