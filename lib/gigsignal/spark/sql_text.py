"""Names and schemas, as SQL must spell them."""

from collections.abc import Mapping


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def literal(text: str) -> str:
    """Text as its bytes, which no quote, backslash or parser setting can turn into anything else."""
    return f"CAST(X'{text.encode().hex()}' AS STRING)"


def ddl(columns: Mapping[str, str]) -> str:
    return ", ".join(f"{quoted(name)} {kind}" for name, kind in columns.items())


def list_of(columns: Mapping[str, str]) -> str:
    """The type of a cell that holds many rows with these columns."""
    return f"array<struct<{ddl(columns)}>>"
