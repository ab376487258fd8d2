"""Writes the report and the study, and never over a file that gigsignal did not write."""

import re
from typing import TYPE_CHECKING

from gigsignal.errors import PublishError
from gigsignal.lake.location import OutputLocation
from gigsignal.spark import storage
from gigsignal.spreadsheet import as_csv

if TYPE_CHECKING:
    import pandas as pd

    from gigsignal.lake.published import Published

_MARK = b'<meta name="generator" content="gigsignal">'
_BEFORE_THE_PAGE = re.compile(r"checkpoints|\.[0-9a-f]+\.partial")
"""What a study that was stopped early leaves behind."""


def check_pages_are_ours(place: OutputLocation) -> None:
    report, study = f"{place.files}/report.html", f"{place.files}/study"
    if storage.exists(report) and not _our_page(report):
        raise _not_ours(report)
    holds_more = _is_file(study) or not all(map(_BEFORE_THE_PAGE.fullmatch, storage.children(study)))
    if holds_more and not _our_page(f"{study}/study.html"):
        raise _not_ours(study)


def write_report(published: "Published") -> None:
    from gigsignal.report.run_page import run_page

    check_pages_are_ours(published.place)
    storage.write_bytes(f"{published.place.files}/report.html", run_page(published).html().encode())


def write_study(place: OutputLocation, tables: dict[str, "pd.DataFrame"]) -> None:
    """Writes study.html and a CSV for each table. The page's links record which CSV files are ours."""
    from gigsignal.report import hiring_study, reputation_study
    from gigsignal.report.page import Page

    check_pages_are_ours(place)
    folder, files = f"{place.files}/study", {f"{name}.csv": table for name, table in tables.items()}
    earlier = set(re.findall(r'<a download href="(\w+\.csv)">', _our_page(f"{folder}/study.html")))
    if foreign := sorted((files.keys() - earlier) & storage.children(folder).keys()):
        raise _not_ours(f"{folder}/{foreign[0]}")
    studies = {
        "hiring_": ("Who is hired", hiring_study.sections),
        "reputation_": ("Reputations", reputation_study.sections),
    }
    parts = {
        title: sections(tables)
        for prefix, (title, sections) in studies.items()
        if any(name.startswith(prefix) for name in tables)
    }
    page = Page("gigsignal study", "The papers' experiments, repeated on this data.", parts, downloads=list(files))
    content = page.html().encode()
    for name in earlier - files.keys():
        storage.remove(f"{folder}/{name}")
    storage.write_bytes(f"{folder}/study.html", content)
    for name, table in files.items():
        storage.write_bytes(f"{folder}/{name}", as_csv(table).encode())


def _is_file(location: str) -> bool:
    files, path = storage.filesystem(location)
    return files.isfile(path)


def _our_page(location: str) -> str:
    """The page's text, or nothing unless gigsignal wrote it."""
    content = storage.read_bytes(location) if _is_file(location) else b""
    return content.decode(errors="replace") if _MARK in content[:200] else ""


def _not_ours(location: str) -> PublishError:
    return PublishError(f"{location} exists, and gigsignal did not write it. Move it, or choose another --output.")
