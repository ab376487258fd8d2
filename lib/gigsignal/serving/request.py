"""From a request's post and bids to the pool that a run would have formed of them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gigsignal.errors import InputError, SettingsError
from gigsignal.inputs.given import with_named_columns
from gigsignal.inputs.people import EMPLOYER_TAG, salted_hash
from gigsignal.lake.published import Published
from gigsignal.lake.runs import RunRecord
from gigsignal.numerics.time_units import DAY, SECOND
from gigsignal.numerics.xxhash import xxhash64
from gigsignal.serving.columns import ColumnReader
from gigsignal.serving.times import end_of_day
from gigsignal.settings.attributes import ATTRIBUTES
from gigsignal.settings.input_tables import INPUT_TABLES, InputTable
from gigsignal.settings.inputs import InputSettings, InputSource
from gigsignal.settings.own_columns import OwnColumn

Row = dict[str, Any]
"""Parsed cells by our columns' names."""

_ALWAYS_READ = {
    "posts": (
        *("employer_id", "category", "posted_at", "budget_min", "budget_max"),
        *("price_type", "currency", "exchange_rate"),
    ),
    "bids": ("bid_at", "currency", "exchange_rate"),
}
"""The columns that matter whichever attributes the model has."""
_END_OF_1970 = 365 * DAY


@dataclass(frozen=True)
class Request:
    post: Row
    bids: list[Row]
    """The bids that count, in the order given."""
    positions: list[int]
    """Their positions in the frame."""


class RequestReader:
    """Applies the published run's rules for a row. A row that a run would refuse is an error here."""

    def __init__(self, published: Published, inputs: InputSettings, attributes: Sequence[str]) -> None:
        self._run, self._forgotten = published.run, published.forgotten()
        sources = {table: self._source(table, inputs) for table in _ALWAYS_READ}
        if where := sources["bids"].where:
            raise SettingsError(
                f"inputs.bids.where is SQL, which the scorer cannot evaluate without Spark: {where}. Pass only the "
                "bids that meet it, and load the scorer with inputs.bids.where set to null."
            )
        self._posts = self._column_reader("posts", sources["posts"], attributes, "The post")
        self._bids = self._column_reader("bids", sources["bids"], attributes, "The bids")

    def read(self, post: Mapping[str, Any], bids: pd.DataFrame, *, closes_by_day: bool) -> Request:
        """With `closes_by_day`, the input keeps `closed_at` as plain dates, which may arrive as midnights."""
        if not isinstance(post, Mapping | pd.Series):
            raise InputError(f"The post must be a mapping, such as a dict, not {type(post).__name__}.")
        if not isinstance(bids, pd.DataFrame):
            raise InputError(f"The bids must be a pandas DataFrame, not {type(bids).__name__}.")
        parsed = self._post(post, closes_by_day)
        rows = self._bid_rows(bids, parsed["post_id"]) if len(bids) else []
        kept = [position for position in self._latest(rows) if self._counts(rows[position], parsed)]
        return Request(parsed, [rows[position] for position in kept], kept)

    def _source(self, table: str, inputs: InputSettings) -> InputSource:
        """The run's settings for this table, except for those that are given again."""
        recorded = InputSettings.model_validate(self._run.settings["inputs"]).model_dump(exclude_defaults=True)
        given, earlier = inputs.model_dump(exclude_unset=True), recorded.get(table, {})
        own = earlier | given.get(table, {}) | {"path": None, "table": None, "query": None}
        own["columns"] = earlier.get("columns", {}) | own.get("columns", {})
        return InputSettings.model_validate(recorded | given | {table: own}).source(table)

    def _column_reader(self, name: str, source: InputSource, attributes: Sequence[str], called: str) -> ColumnReader:
        table, needed = request_columns(self._run, name, attributes)
        return ColumnReader(table, source, needed, called)

    def _post(self, given: Mapping[str, Any], closes_by_day: bool) -> Row:
        (post,) = self._posts.read(tuple(given.keys()), lambda name: [given[name]], None)
        if post["post_id"] is None:
            raise InputError("The post, column post_id: it is empty.")
        if fault := self._time_fault(post["posted_at"]):
            raise InputError(f"The post, column posted_at: {fault}.")
        if closes_by_day and post["closed_at"] is not None and post["closed_at"] % DAY == 0:
            post["closed_at"] = end_of_day(post["closed_at"])
        if None not in (post["closed_at"], post["posted_at"]) and post["closed_at"] < post["posted_at"]:
            raise InputError("The post, column closed_at: it is before posted_at.")
        if post["employer_id"] is not None and self._is_forgotten(EMPLOYER_TAG + post["employer_id"]):
            post |= {name: None for name in post if name.startswith("employer_")}
        aliases = self._run.skill_aliases
        return post | {"skills": tuple(sorted({aliases.get(skill, skill) for skill in post["skills"]}))}

    def _bid_rows(self, given: pd.DataFrame, post_id: str) -> list[Row]:
        frame, labels = with_named_columns(given) if any(given.index.names) else given, given.index.tolist()
        rows = self._bids.read(tuple(frame.columns), lambda name: _cells(frame[name]), labels)
        for label, bid in zip(labels, rows, strict=True):
            if bid["contractor_id"] is None:
                raise InputError(f"The bids, row {label!r}, column contractor_id: it is empty.")
            if bid["post_id"] not in (None, post_id):
                raise InputError(
                    f"The bids, row {label!r}, column post_id: {bid['post_id']} is not {post_id}, the post."
                )
            if fault := self._time_fault(bid["bid_at"]):
                raise InputError(f"The bids, row {label!r}, column bid_at: {fault}.")
            bid["post_id"] = post_id
        return rows

    def _time_fault(self, micros: int | None) -> str | None:
        if micros is None:
            return None
        # It is already tomorrow in some time zones.
        if micros // DAY > time.time() * SECOND // DAY + 1:
            return "it is in the future"
        if micros < _END_OF_1970 and (self._run.row_counts.as_of or "") > "1981":
            return "it is a placeholder, such as 0, and not a real time"
        return None

    def _latest(self, rows: list[Row]) -> list[int]:
        """The position of each contractor's latest bid. That bid is hired if any of its versions was."""
        versions: dict[str, list[int]] = {}
        for position, bid in enumerate(rows):
            versions.setdefault(bid["contractor_id"], []).append(position)
        for positions in filter(lambda positions: len(positions) > 1, versions.values()):
            positions.sort(key=lambda position: self._lateness(rows[position]))
            said = [rows[position]["hired"] for position in positions if rows[position]["hired"] is not None]
            rows[positions[0]]["hired"] = max(said, default=None)
        return sorted(positions[0] for positions in versions.values())

    def _lateness(self, bid: Row) -> tuple[bool, int, int]:
        """Sorts the latest first. As in a run, a hash of the values decides between versions of the same time."""
        blanks = [value is None for name, value in bid.items() if name not in self._bids.table.key]
        return bid["bid_at"] is None, -(bid["bid_at"] or 0), xxhash64(*bid.values(), *blanks)

    def _counts(self, bid: Row, post: Row) -> bool:
        is_on_own_post = self._run.row_counts.shared_ids and bid["contractor_id"] == post["employer_id"]
        return not (bid["withdrawn"] or is_on_own_post or self._is_forgotten(bid["contractor_id"]))

    def _is_forgotten(self, key: str) -> bool:
        return any(salted_hash(salt, key) in hashes for salt, hashes in self._forgotten.items())


def request_columns(run: RunRecord, name: str, attributes: Sequence[str]) -> tuple[InputTable, set[str]]:
    """The columns of `posts` or `bids` that a request can have, and those that it must have."""
    behind = [OwnColumn.behind(attribute) for attribute in attributes if attribute not in ATTRIBUTES]
    own = {column.name: column.kind for column in behind if column.table == name}
    needs = {need for attribute in attributes if attribute in ATTRIBUTES for need in ATTRIBUTES[attribute].needs}
    table, counted = INPUT_TABLES[name].with_columns(own), run.row_counts.tables.get(name)
    read = {column for column in table.names if f"{name}.{column}" in needs}.union(_ALWAYS_READ[name]) - {"hired"}
    return table, {table.key[-1], *own, *read.intersection(counted.filled if counted else ())}


def _cells(column: pd.Series) -> list[Any]:
    """Plain Python values are the quickest to parse, but they would hide how few digits a float32 has."""
    values = column.values
    if values.dtype.kind == "M" and not isinstance(column.dtype, pd.ArrowDtype):
        return values.astype("datetime64[us]").tolist()
    return list(values) if values.dtype == "float32" else column.tolist()
