"""Names and schemas, as SQL must spell them."""

from collections.abc import Mapping


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def ddl(columns: Mapping[str, str]) -> str:
    return ", ".join(f"{quoted(name)} {kind}" for name, kind in columns.items())
