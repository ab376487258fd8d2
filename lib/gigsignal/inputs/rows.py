"""Gives every input row a fate: used, collapsed, set aside or refused with a reason."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import NullType

from gigsignal.errors import InputError
from gigsignal.inputs.csv_file import BROKEN
from gigsignal.inputs.parse import is_allowed, is_blank, no_value, parse
from gigsignal.inputs.plan import Plan
from gigsignal.settings.input_tables import ColumnKind, InputTable

ROW_STATUS, REASON, ROW = "_fate", "_reason", "_row"
CONTENT, WEIGHT = "_content", "_weight"
"""A hash of a row's values, and how many input rows it stands for."""
USED, REFUSED = "used", "refused"
BROKEN_LINE = "the line is broken, or has too few or too many cells"


@dataclass(frozen=True)
class Forgotten:
    """People who must not appear in any later run, as SHA-256 hashes of a salt and their id."""

    salt: str = ""
    hashes: Sequence[str] = ()

    def owns(self, reason: Column, row: Column) -> Column:
        """Whether a row is one of theirs: by its `contractor_id` or, in a broken line, by any of its words."""
        words = F.concat(*[F.split(row, separators) for separators in (r"""\s*[,;|\t"]\s*""", r"[\s,:{}]")])
        in_broken_line = (reason == BROKEN_LINE) & F.exists(words, self._includes)
        return F.coalesce(self._includes(F.col("contractor_id")) | in_broken_line, F.lit(False))

    def _includes(self, contractor_id: Column) -> Column:
        return F.sha2(F.concat(F.lit(self.salt), contractor_id), 256).isin(*self.hashes)


def typed_rows(
    frame: DataFrame, plan: Plan, spellings: Mapping[str, str], rating_scale: tuple[float, float]
) -> DataFrame:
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
        values.append(parse(raw, given[name], kind, spellings.get(name)).alias(name))
        allowed = F.coalesce(is_allowed(F.col(name), kind, rating_scale), F.lit(False))
        is_key = kind is ColumnKind.ID and name in plan.table.required
        blank = F.when(is_blank(raw, given[name], kind), F.lit(f"{name} is empty" if is_key else None))
        faults.append(F.when(~allowed, blank.otherwise(f"{name} is not {kind.value}")))
    parsed = frame.select(F.struct(*given).alias("_raw"), BROKEN).select("_raw", BROKEN, *values)
    judged = parsed.withColumn(REASON, F.coalesce(*faults))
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


def collapse(rows: DataFrame, table: InputTable) -> DataFrame:
    """Of equal rows one stays used. Rows that share a key and differ are refused."""
    sound, content = F.col(ROW_STATUS) == USED, F.col(CONTENT)
    in_order = Window.partitionBy(*table.key).orderBy(sound.desc(), content)
    every_version = in_order.rowsBetween(Window.unboundedPreceding, Window.unboundedFollowing)
    first, last = (extreme(F.when(sound, content)).over(every_version) for extreme in (F.min, F.max))
    fate = F.when(~sound, REFUSED).when(F.lag(content).over(in_order) == content, "duplicate")
    rows = rows.withColumn(ROW_STATUS, fate.when(first != last, REFUSED).otherwise(USED)).drop(CONTENT)
    conflict = F.when(F.col(ROW_STATUS) == REFUSED, f"another row has the same {table.key[0]} and different values")
    return with_text(rows.withColumn(REASON, F.coalesce(REASON, conflict)), table)


def with_text(rows: DataFrame, table: InputTable) -> DataFrame:
    """Gives a `ROW` to the rows that were refused after they were parsed."""
    parsed = F.when(F.col(ROW_STATUS) == REFUSED, F.to_json(F.struct(*table.names)))
    return rows.withColumn(ROW, F.coalesce(ROW, parsed))


def erase(rows: DataFrame, forgotten: Forgotten) -> DataFrame:
    """Keeps a forgotten person's rows for the count alone."""
    if not forgotten.hashes:
        return rows
    kept = [F.when(~F.col("_theirs"), F.col(name)).alias(name) for name in rows.columns if name != ROW_STATUS]
    fate = F.when(F.col("_theirs"), "forgotten").otherwise(F.col(ROW_STATUS))
    return rows.withColumn("_theirs", forgotten.owns(F.col(REASON), F.col(ROW))).select(*kept, fate.alias(ROW_STATUS))
