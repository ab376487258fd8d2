"""Counts what became of a table's rows, and stops the run when the table cannot be trusted."""

from collections import Counter
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.errors import InputError
from gigsignal.inputs.funnel import Refusal, TableCount
from gigsignal.inputs.read import RawTable
from gigsignal.inputs.tables import REASON, REFUSED, ROW, ROW_STATUS, USED
from gigsignal.settings.input_tables import MAX_SKILLS_PER_POST, POSTS, ColumnKind, InputTable
from gigsignal.settings.root import Settings

_EXAMPLE_LENGTH = 300
_MONEY = ("price", "budget_min", "budget_max")


@dataclass(frozen=True)
class Currency:
    """How the money in one currency, in one table, is converted."""

    code: str
    origin: str
    unconverted: bool
    """Some row has no rate."""
    rates: tuple[float, ...]
    """The lowest and highest rate, if any row has one."""


def tally(rows: DataFrame, raw: RawTable, settings: Settings) -> tuple[TableCount, list[Currency]]:
    table, origin = raw.plan.table, raw.plan.origin
    ratings = [name for name, kind in table.columns.items() if kind is ColumnKind.RATING]
    money = [name for name in _MONEY if name in table.columns]
    # These are all numbers, because an aggregate of text would make Spark sort every row.
    summaries = [F.count("*").alias("_rows")]
    summaries += [F.count_if(_is_filled(name, table)).alias(f"filled {name}") for name in table.names]
    summaries += [F.array(F.min(name), F.max(F.nanvl(name, F.lit(None)))).alias(f"range {name}") for name in ratings]
    currency = F.lit(None).cast("string")
    if money:
        currency = F.when(F.coalesce(*money).isNotNull() & (F.col(ROW_STATUS) == USED), F.col("currency"))
        summaries.append(F.array(F.min("exchange_rate"), F.max("exchange_rate")).alias("_rates"))
    if table is POSTS:
        summaries.append(F.max(F.size("skills")).alias("_most_skills"))
    groups = [row.asDict() for row in rows.groupBy(ROW_STATUS, REASON, currency.alias("_in")).agg(*summaries).collect()]

    if not groups:
        raise InputError(f"{origin} has no rows.")
    used = [group for group in groups if group[ROW_STATUS] == USED]
    refusals = _refusals(rows) if any(group[ROW_STATUS] == REFUSED for group in groups) else []
    statuses = Counter[str]()
    for group in groups:
        statuses[group[ROW_STATUS]] += group["_rows"]
    count = TableCount(
        origin=origin,
        fates=dict(sorted(statuses.items())),
        refusals=sorted(refusals, key=lambda refusal: (-refusal.rows, refusal.reason)),
        filled=[name for name in table.names if any(group[f"filled {name}"] for group in used)],
        ignored=raw.ignored,
    )
    seen = {name: [end for group in groups for end in group[f"range {name}"] if end is not None] for name in ratings}
    _check_rejects(count, seen, settings)
    if any(group.get("_most_skills", 0) > MAX_SKILLS_PER_POST for group in used):
        post_id = rows.where(F.col(ROW_STATUS) == USED).agg(F.max_by("post_id", F.size("skills"))).collect()[0][0]
        raise InputError(f"{origin}: post {post_id} has more than {MAX_SKILLS_PER_POST} skills, which is the limit.")
    return count, [
        Currency(own["_in"], origin, own["filled exchange_rate"] < own["_rows"], tuple(filter(None, own["_rates"])))
        for own in used
        if own["_in"]
    ]


def check_currencies(currencies: list[Currency]) -> None:
    """Money without a rate is taken to be in the common currency, so only that one currency may lack rates."""
    unconverted = {currency.code: currency.origin for currency in currencies if currency.unconverted}
    common = {currency.code for currency in currencies if set(currency.rates) == {1}}
    foreign = {currency.code for currency in currencies if set(currency.rates) - {1}}
    if len(unconverted) > 1 or foreign & set(unconverted) or (common and set(unconverted) - common):
        raise InputError(
            f"{' and '.join(sorted(set(unconverted.values())))}: column currency holds several currencies "
            f"({', '.join(sorted({currency.code for currency in currencies}))}), and rows in "
            f"{', '.join(sorted(unconverted))} have no exchange_rate. "
            "Fill that column, or map it in inputs.<table>.columns.exchange_rate."
        )


def _refusals(rows: DataFrame) -> list[Refusal]:
    by_reason = rows.where(F.col(ROW_STATUS) == REFUSED).groupBy(REASON)
    return [Refusal(*row) for row in by_reason.agg(F.count("*"), F.min(F.substring(ROW, 1, _EXAMPLE_LENGTH))).collect()]


def _is_filled(name: str, table: InputTable) -> Column:
    """Whether a used row has a value in this column. Required ids always do, so they need not be read."""
    if table.columns[name] is ColumnKind.ID and name in table.required:
        return F.lit(True)
    return F.size(name) > 0 if table.columns[name] is ColumnKind.SKILLS else F.col(name).isNotNull()


def _check_rejects(count: TableCount, ratings_seen: dict[str, list[float]], settings: Settings) -> None:
    low, high = settings.ratings.scale

    def wrong_scale(name: str) -> str:
        return (
            f"ratings.scale is [{low:g}, {high:g}], but column {name} runs from {min(ratings_seen[name]):g} "
            f"to {max(ratings_seen[name]):g}. If that is another scale, add --set 'ratings.scale=[LOW,HIGH]'."
        )

    refused = count.fates.get(REFUSED, 0)
    if refused > settings.max_reject_share * count.read or not count.used:
        outside = [name for name, ends in ratings_seen.items() if ends and (min(ends) < low or max(ends) > high)]
        raise InputError(
            "\n".join(
                [
                    f"{count.origin}: {refused:,} of {count.read:,} rows ({refused / count.read:.1%}) were refused, "
                    f"which leaves {count.used:,} to use. max_reject_share is {settings.max_reject_share:g}.",
                    *(f"  {refusal}" for refusal in count.refusals),
                    *map(wrong_scale, outside[:1]),
                ]
            )
        )
    inside = [end for end in ratings_seen.get("rating", []) if end <= high]
    if inside and max(inside) < (low + high) / 2:
        raise InputError(f"{count.origin}: no rating is in the upper half of the scale. {wrong_scale('rating')}")
