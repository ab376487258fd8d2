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


def refusal(columns: int, wanted: str, message: str) -> str:
    """A query with no rows, which fails with `message` if the query `wanted` has none. Unite it with an answer."""
    # The error is raised in a filter, because Spark drops a column that nobody reads.
    nulls = ", ".join(f"NULL AS none_{column}" for column in range(columns))
    fails = f"if(found > 0, FALSE, raise_error({message}))"
    return f"SELECT {nulls} FROM (SELECT count(*) AS found FROM ({wanted})) WHERE {fails}"
