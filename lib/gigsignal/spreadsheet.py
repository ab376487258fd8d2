"""Tables as CSV files that are safe to open in a spreadsheet."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")


def as_csv(table: "pd.DataFrame") -> str:
    """It begins with a byte order mark, which is how Excel knows UTF-8."""
    cells = table.astype(object).map(_as_text).rename(columns=_as_text)
    return "\ufeff" + cells.to_csv(index=False, lineterminator="\r\n")


def _as_text(cell: object) -> object:
    """A leading apostrophe stops a spreadsheet from running the text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
