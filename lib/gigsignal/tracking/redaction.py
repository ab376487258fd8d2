"""Keeps credentials and people's ids out of MLflow, which has other readers and which `forget` cannot reach."""

import re
from typing import Any

from gigsignal.lake.runs import RunRecord
from gigsignal.settings.loading import declared_settings

WITHHELD = "(withheld)"
_SQL = ("query", "where", "columns")
"""SQL can hold a password, or name a person whom it leaves out."""
# In abfss://container@account the part before the @ is no secret, and in hdfs://host:8020/a@b it is no password.
_LOGIN = re.compile(r"(?<=://)[^/@:\s]*:(?!\d+/)\S*@|(?:(?<=http://)|(?<=https://))[^/@\s]+@")
_QUERY = re.compile(r"(://[^?\s]*)\?[^\s<>\"]*")


def without_credentials(text: str) -> str:
    """Takes the login and the query, where tokens and signatures go, out of every URI in the text."""
    return _QUERY.sub(r"\1", _LOGIN.sub("", text))


def shareable_settings(run: RunRecord) -> dict[str, Any]:
    """The run's settings by their dotted names, without Spark's."""
    found = {}
    for name, _ in declared_settings():
        *groups, last = name.split(".")
        group = run.settings
        for key in groups:
            group = group.get(key, {})
        if (value := group.get(last)) is None or value == {} or name == "spark":
            continue
        if last in _SQL:
            value = WITHHELD
        found[name] = without_credentials(value) if isinstance(value, str) else value
    return found
