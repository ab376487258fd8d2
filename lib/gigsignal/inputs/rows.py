"""Parses the input's rows, and gives each a status: used, duplicate, repeat, forgotten, or refused with a reason."""

from collections.abc import Mapping

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import NullType

from gigsignal.errors import InputError
from gigsignal.inputs.csv_file import BROKEN
from gigsignal.inputs.parse import end_of_day, is_allowed, is_blank, is_plain_date, no_value, parse
from gigsignal.inputs.plan import Plan
from gigsignal.inputs.skill_names import with_aliases
from gigsignal.inputs.tables import BROKEN_LINE, REASON, REFUSED, ROW, ROW_STATUS, USED
from gigsignal.settings.input_tables import ENDING_TIMES, ColumnKind, InputTable
from gigsignal.settings.root import Settings

CONTENT = "_content"
"""A hash of a row's values."""


def typed_rows(frame: DataFrame, plan: Plan, spellings: Mapping[str, str], settings: Settings) -> DataFrame:
    """Every declared column, parsed. A row that breaks a rule has the first one as `REASON`, and its text as `ROW`."""
    given = {field.name: field.dataType for field in frame.schema if field.name != BROKEN}
    values, faults = [], [F.when(F.col(BROKEN).isNotNull(), BROKEN_LINE)]
    for name, kind in plan.table.columns.items():
        if isinstance(given.get(name, NullType()), NullType):
            values.append(no_value(kind).alias(name))
            continue
        shape = given[name].simpleString()
        if "struct<" in shape or "map<" in shape or ("array<" in shape and kind is not ColumnKind.SKILLS):
            raise InputError(
                f"{plan.origin}, column {name}: {shape} is not {kind.value}. "
                f"Pick the value out of it in inputs.{plan.table.name}.columns.{name}."
            )
        raw = F.col(f"_raw.{name}")
        value = parse(raw, given[name], kind, spellings.get(name))
        if name in ENDING_TIMES and kind is ColumnKind.TIME:
            value = F.when(is_plain_date(raw, given[name]), end_of_day(value)).otherwise(value)
        values.append(value.alias(name))
        allowed = F.coalesce(is_allowed(F.col(name), kind, settings.ratings.scale), F.lit(False))
        is_key = kind is ColumnKind.ID and name in plan.table.required
        blank = F.when(is_blank(raw, given[name], kind), F.lit(f"{name} is empty" if is_key else None))
        faults.append(F.when(~allowed, blank.otherwise(f"{name} is not {kind.value}")))
    parsed = frame.select(F.struct(*given).alias("_raw"), BROKEN).select("_raw", BROKEN, *values)
    judged = with_aliases(parsed, settings.inputs.skill_aliases).withColumn(REASON, F.coalesce(*faults))
    text = F.when(F.col(REASON).isNotNull(), F.coalesce(BROKEN, F.to_json("_raw")))
    # Spark's hash skips nulls, so (5, null) and (null, 5) would pass for duplicates.
    blanks = [F.col(name).isNull() for name in plan.table.names if name not in plan.table.key]
    return judged.select(
        *plan.table.names,
        F.when(F.col(REASON).isNull(), USED).otherwise(REFUSED).alias(ROW_STATUS),
        REASON,
        text.alias(ROW),
        F.xxhash64(*plan.table.names, *blanks).alias(CONTENT),
    )


def deduplicate(rows: DataFrame, table: InputTable) -> DataFrame:
    """Leaves at most one used row for each key, whatever the order of the rows.

    Of equal rows, one stays. Of rows that differ, the latest stays, or all are refused if the table has no `latest_by`.
    """
    valid, content = F.col(ROW_STATUS) == USED, F.col(CONTENT)
    latest_first = Window.partitionBy(*table.key).orderBy(valid.desc(), *map(F.desc, table.latest_by), content)
    every_version = latest_first.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    previous = F.lag(content).over(latest_first)
    status = F.when(~valid, F.col(ROW_STATUS)).when(previous == content, "duplicate")
    if table.latest_by:
        changes = {ROW_STATUS: status.when(previous.isNotNull(), "repeat").otherwise(USED)}
        if "hired" in table.columns:  # The bid that stays is hired if any of its versions was.
            changes["hired"] = F.when(valid, F.max(F.when(valid, F.col("hired"))).over(every_version))
        return rows.withColumns(changes)
    least, greatest = (extreme(F.when(valid, content)).over(every_version) for extreme in (F.min, F.max))
    rows = rows.withColumns({ROW_STATUS: status.otherwise(USED), "_conflicts": least != greatest})
    return refuse(rows, table, {f"another row has the same {table.key[0]} and different values": F.col("_conflicts")})


def refuse(rows: DataFrame, table: InputTable, faults: Mapping[str, Column]) -> DataFrame:
    """Refuses the used rows that have one of these faults, and keeps their parsed values as their text."""
    reason = F.coalesce(*[F.when(condition, reason) for reason, condition in faults.items()])
    refused = (F.col(ROW_STATUS) == USED) & reason.isNotNull()
    values = {ROW_STATUS: F.lit(REFUSED), REASON: reason, ROW: F.to_json(F.struct(*table.names))}
    return rows.withColumns({name: F.when(refused, value).otherwise(F.col(name)) for name, value in values.items()})
