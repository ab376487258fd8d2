"""How exports spell their values. Spark's parser and the scorer's both go by these."""

MISSING = ("", "null", "na", "n/a", "#n/a", "none", "nat", "<na>", "\\n", "-")
TRUE, FALSE = ("1", "1.0", "1,0", "true", "t", "yes", "y"), ("0", "0.0", "0,0", "false", "f", "no", "n")
SPACE = " \t\r\n\u00a0"
THOUSANDS_SPACES = " '\u2019\u00a0\u202f"
COMPACT_DATES = (19_700_101, 21_001_231)
SPREADSHEET_DAYS = (32_000, 55_000)
NUMERIC_DATE = r"^(\d{1,2})[/.-](\d{1,2})[/.-](\d{4}),?"
YEAR_FIRST_DATE = r"^(\d{4})[/.](\d{1,2})[/.]"
UNIX_TIME = r"^\d+(\.\d+)?([eE]\d+)?$"
TIME_OF_DAY = r":|\d[T ]\d\d?$"
ROUNDED_ID = r"^\d([.,]\d+)?E\+\d+$"
WHOLE_NUMBER_LABEL = r"^(-?\d+)\.0+$"
SKILL_SEPARATORS = "[|,;]"
SAVED_LIST = r"""^\[\s*(["']|\])"""


def number_pattern(decimal: str) -> str:
    """Numbers with this decimal mark. Thousands may be set apart by the other mark, a space or an apostrophe."""
    thousands = "[" + ("," if decimal == "." else ".") + THOUSANDS_SPACES + "]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({thousands}\d{{3}})+|[1-9]\d?({thousands}\d\d)+{thousands}\d{{3}})"
    return rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"
