"""Parses a column into its declared type, however it was typed or spelled. A cell that cannot be read becomes null."""

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql.types import (
    ArrayType,
    BooleanType,
    DataType,
    DateType,
    DoubleType,
    FloatType,
    NumericType,
    StringType,
    TimestampNTZType,
    TimestampType,
)

from gigsignal.inputs import spellings
from gigsignal.settings.input_tables import MEMBERSHIP_PLANS, ColumnKind

_WORDED_DATES = ("d MMM yyyy", "d MMMM yyyy", "d-MMM-yyyy", "MMM d[,] yyyy", "MMMM d[,] yyyy", "yyyy-M-d")
_CLOCKS = ("[[,] H:mm[:ss]]", "[,] h:mm[:ss] a")


def no_value(kind: ColumnKind) -> Column:
    return (F.array() if kind is ColumnKind.SKILLS else F.lit(None)).cast(kind.sql_type)


def is_blank(raw: Column, given: DataType, kind: ColumnKind) -> Column:
    """Words such as `NA` mean empty only in numbers, flags and times: in a code, it is Namibia."""
    if not isinstance(given, StringType):
        return raw.isNull()
    missing = spellings.MISSING if kind.sql_type in ("double", "boolean", "timestamp") else ("",)
    return raw.isNull() | F.lower(_trimmed(raw)).isin(*missing)


def parse(raw: Column, given: DataType, kind: ColumnKind, spelling: str | None) -> Column:
    match kind:
        case ColumnKind.ID:
            return _id(raw, given)
        case ColumnKind.SKILLS:
            return _skills(raw, given)
        case ColumnKind.TIME:
            return _time(raw, given, spelling)
        case ColumnKind.FLAG:
            return _flag(raw, given)
        case ColumnKind.CODE:
            return F.upper(_name(raw))
        case ColumnKind.CATEGORY:
            return _name(raw)
        case ColumnKind.LABEL:
            # pandas turns labels that are whole numbers into floats when one is missing.
            return F.regexp_replace(F.lower(_name(raw)), spellings.WHOLE_NUMBER_LABEL, "$1")
        case ColumnKind.PRICE_TYPE:
            return F.when(_word(raw).isin("fixed", "hourly"), _word(raw))
        case ColumnKind.MEMBERSHIP:
            plans = F.create_map(*[F.lit(item) for plan in MEMBERSHIP_PLANS.items() for item in plan])
            return F.coalesce(F.try_element_at(plans, _word(raw)), _number(raw, given, spelling))
        case _:
            return _number(raw, given, spelling)


def is_plain_date(raw: Column, given: DataType) -> Column:
    """Whether a cell that was read as a time has no time of day."""
    if isinstance(given, StringType | NumericType):
        text = _trimmed(raw)
        is_unix = text.rlike(spellings.UNIX_TIME) & ~text.try_cast("double").between(*spellings.COMPACT_DATES)
        return ~text.rlike(spellings.TIME_OF_DAY) & ~is_unix
    return F.lit(isinstance(given, DateType))


def end_of_day(midnight: Column) -> Column:
    return midnight + F.expr("INTERVAL '23:59:59.999999' HOUR TO SECOND")


def is_allowed(value: Column, kind: ColumnKind, rating_scale: tuple[float, float]) -> Column:
    """Whether a parsed value is within its kind's range. Spark sorts NaN above infinity, so it is within none."""
    infinity = float("inf")
    match kind:
        case ColumnKind.NUMBER:
            return F.abs(value) < infinity
        case ColumnKind.AMOUNT:
            return (value >= 0) & (value < infinity)
        case ColumnKind.RATE:
            return (value > 0) & (value < infinity)
        case ColumnKind.SHARE:
            return value.between(0, 1)
        case ColumnKind.MEMBERSHIP:
            return value.between(1, 6)
        case ColumnKind.RATING:
            return value.between(*rating_scale)
        case _:
            return value.isNotNull()


def _trimmed(raw: Column) -> Column:
    return F.btrim(raw.cast("string"), F.lit(spellings.SPACE))


def _name(raw: Column) -> Column:
    """A no-break space, or a run of spaces, is one plain space."""
    return F.nullif(F.trim(F.regexp_replace(raw.cast("string"), r"[\s\p{Z}]+", " ")), F.lit(""))


def _word(raw: Column) -> Column:
    return F.lower(_trimmed(raw))


def _id(raw: Column, given: DataType) -> Column:
    if isinstance(given, FloatType | DoubleType):
        # pandas turns whole numbers into floats when one is missing. Large ones have lost their last digits.
        exact = F.abs(raw) < (2**53 if isinstance(given, DoubleType) else 2**24)
        return F.when(exact & (raw % 1 == 0), raw.try_cast("long").cast("string"))
    if not isinstance(given, StringType):
        return raw.cast("string")
    rounded_by_a_spreadsheet = raw.contains("E+") & raw.rlike(spellings.ROUNDED_ID)
    return F.when((F.trim(raw) != "") & ~rounded_by_a_spreadsheet, raw)


def _skills(raw: Column, given: DataType) -> Column:
    if isinstance(given, ArrayType):
        names = raw.try_cast("array<string>")
    else:
        # pandas saves a list in a CSV cell as ['a', 'b'].
        text = raw.cast("string")
        listed = F.when(text.rlike(spellings.SAVED_LIST), F.from_json(text, "array<string>"))
        names = F.coalesce(listed, F.split(text, spellings.SKILL_SEPARATORS))
    words = F.transform(names, lambda name: F.coalesce(F.lower(_name(name)), F.lit("")))
    return F.coalesce(F.sort_array(F.array_remove(F.array_distinct(words), "")), no_value(ColumnKind.SKILLS))


def _flag(raw: Column, given: DataType) -> Column:
    if isinstance(given, BooleanType):
        return raw
    if isinstance(given, NumericType):
        return F.when(raw.isin(0, 1), raw == 1)
    return F.when(_word(raw).isin(*spellings.TRUE), True).when(_word(raw).isin(*spellings.FALSE), False)


def _number(raw: Column, given: DataType, decimal: str | None) -> Column:
    if isinstance(given, NumericType | BooleanType):
        return raw.cast("double")
    text, mark = _trimmed(raw), decimal or "."
    # Spark's own cast would also take NaN, inf and 5d.
    digits = F.translate(text, mark + ".,".replace(mark, "") + spellings.THOUSANDS_SPACES, ".")
    truth = F.when(F.lower(text) == "true", 1.0).when(F.lower(text) == "false", 0.0)
    return F.when(text.rlike(spellings.number_pattern(mark)), digits.try_cast("double")).otherwise(truth)


def _time(raw: Column, given: DataType, date_order: str | None) -> Column:
    if isinstance(given, TimestampType | TimestampNTZType | DateType):
        return raw.cast("timestamp")
    if isinstance(given, NumericType):
        # Parquet's nanosecond times, which pandas writes, reach Spark as plain numbers.
        nanoseconds = F.when(
            raw.between(1e17, 9e18), F.timestamp_micros(F.call_function("div", raw.try_cast("long"), F.lit(1000)))
        )
        return F.coalesce(nanoseconds, _time_from_number(raw.cast("double")))
    text = _trimmed(raw)
    year_first = F.regexp_replace(text, spellings.YEAR_FIRST_DATE, "$1-$2-")
    iso = F.regexp_replace(
        year_first, spellings.NUMERIC_DATE, "$3-$1-$2" if date_order == "month_first" else "$3-$2-$1"
    )
    worded = [F.try_to_timestamp(iso, F.lit(date + clock)) for date in _WORDED_DATES for clock in _CLOCKS]
    return F.coalesce(
        _time_from_iso(text),
        F.when(text.rlike(spellings.UNIX_TIME), _time_from_number(text.try_cast("double"))),
        _time_from_iso(iso),
        F.when(text.rlike("[A-Za-z]{2}"), F.coalesce(*worded)),
    )


def _time_from_iso(text: Column) -> Column:
    # Spark's own cast would also take a bare year, or a bare clock time as today's.
    return F.when(text.rlike(r"^\d{4}-\d{1,2}-\d{1,2}"), text.try_cast("timestamp"))


def _time_from_number(number: Column) -> Column:
    """Unix seconds, or a date such as 20240131. Milliseconds and a spreadsheet's day numbers are refused."""
    compact_date = F.try_to_timestamp(number.try_cast("long").cast("string"), F.lit("yyyyMMdd"))
    is_seconds = number.between(0, 1e10) & ~number.between(*spellings.SPREADSHEET_DAYS)
    return F.coalesce(
        F.when(number.between(*spellings.COMPACT_DATES), compact_date), F.when(is_seconds, F.timestamp_seconds(number))
    )
