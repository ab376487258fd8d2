"""What the subqueries in a mapping read, and whether they say which table's column they mean."""

import re
from collections.abc import Collection

from gigsignal.errors import InputError
from gigsignal.settings.input_tables import INPUT_TABLES

_NAME = r"(?:`[^`]+`|[^\W\d]\w*)"
_COLUMN = rf"{_NAME}(?:\.{_NAME})*"
_COMPARISON = re.compile(rf"(?<![\w.`])({_COLUMN})\s*(?:<=>|[<>!=]=?|<>)\s*({_COLUMN})(?![\w.`(])")


def inputs_read(sql: str) -> list[str]:
    """The input tables that it reads through their `input_<table>` views."""
    return [name for name in INPUT_TABLES if re.search(rf"\binput_{name}\b", _from_first_select(sql))]


def check_unambiguous(sql: str, table: str, own: Collection[str], inner: Collection[str]) -> None:
    """Stops at a comparison such as `p.post_id = post_id`. SQL takes both sides from the subquery's own table.

    `own` holds the columns of the table being mapped, and `inner` those of the inputs that its subqueries read.
    """
    own, inner = ({name.lower() for name in names} for names in (own, inner))
    for found in _COMPARISON.finditer(_from_first_select(sql)):
        sides = [[part.strip("`") for part in re.findall(_NAME, side)] for side in found.groups()]
        bare, other = sorted(sides, key=len)
        other_is_inner = len(other) > 1 and other[0] not in {table, *own}
        in_both = bare[0] in own and (bare[0] in inner or bare[0] == other[-1])
        if len(bare) == 1 and in_both and (other_is_inner or other == bare):
            raise InputError(
                f"inputs.{table}: in '{found[0]}', {bare[0]} is the subquery's own column, and not that of the row "
                f"being mapped. For that one, write {table}.{bare[0]}."
            )


def _from_first_select(sql: str) -> str:
    """In lower case, and without what stands in quotes."""
    found = re.search(r"\bselect\b.*", re.sub(r"'[^']*'|\"[^\"]*\"", "''", sql.lower()), re.DOTALL)
    return found[0] if found else ""
