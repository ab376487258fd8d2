"""The scorer's request as the one table that an MLflow model takes: a row for each bid, with its post's columns."""

from typing import NamedTuple

import pandas as pd

from gigsignal.lake.published import Published
from gigsignal.serving.hiring_model import hiring_parameters
from gigsignal.serving.request import request_columns
from gigsignal.settings.input_tables import POSTS, ColumnKind

RESULT_TYPES = {
    **dict.fromkeys(("post_id", "contractor_id"), "string"),
    # A bid that does not count has no rank, and MLflow's integers cannot be missing.
    **dict.fromkeys(("probability", "rank", "clm_probability", "hire_probability"), "double"),
    "run_id": "string",
}
_NOT_READ = {("bids", "post_id"), ("bids", "hired"), ("posts", "employer_rating")}
_MADE_UP = {
    ColumnKind.CODE: "XX",
    ColumnKind.PRICE_TYPE: "fixed",
    ColumnKind.TIME: "2020-01-01T12:00:00Z",
    ColumnKind.FLAG: False,
}


class RequestColumn(NamedTuple):
    table: str
    name: str
    """Its name in that input table."""
    kind: ColumnKind
    required: bool

    @property
    def mlflow_type(self) -> str:
        """Times are text, because MLflow's own times cannot have a zone."""
        return "double" if self.kind.is_numeric else "boolean" if self.kind is ColumnKind.FLAG else "string"


def flat_columns(published: Published) -> dict[str, RequestColumn]:
    """By their names in the request. A post's own column, or one that bids have too, is called `posts_NAME`."""
    attributes = hiring_parameters(published)["model"]["attributes"]
    tables = {name: request_columns(published.run, name, attributes) for name in ("posts", "bids")}
    shared = tables["bids"][0].columns.keys() - {"post_id"}
    columns = {}
    for table, (declared, needed) in tables.items():
        for name, kind in declared.columns.items():
            if name in needed or (table, name) not in _NOT_READ:
                is_prefixed = table == "posts" and (name in shared or name not in POSTS.columns)
                columns[f"posts_{name}" if is_prefixed else name] = RequestColumn(table, name, kind, name in needed)
    return columns


def example_request(columns: dict[str, RequestColumn]) -> pd.DataFrame:
    """Two bids that nobody made. MLflow shows the example to every reader of the model."""
    row = {
        name: 1.0 if column.kind.is_numeric else _MADE_UP.get(column.kind, "example")
        for name, column in columns.items()
        if column.required
    }
    return pd.DataFrame([row | {"contractor_id": f"example-{number}"} for number in (1, 2)])
