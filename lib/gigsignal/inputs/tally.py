"""Counts what became of a table's rows, and stops the run when the table cannot be trusted."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.errors import InputError
from gigsignal.inputs.common_currency import Currency
from gigsignal.inputs.funnel import LATER, LEFT_OUT, Refusal, TableCount
from gigsignal.inputs.read import RawTable
from gigsignal.inputs.tables import OWN_POST, REASON, REFUSED, ROW, ROW_STATUS, USED, WITHDRAWN
from gigsignal.numerics.time_units import EPOCH
from gigsignal.settings.input_tables import EVENT_TIMES, MAX_SKILLS_PER_POST, ColumnKind, InputTable
from gigsignal.settings.root import Settings

_EXAMPLE_LENGTH = 300
_MONEY = ("price", "budget_min", "budget_max")
FALLBACKS = {
    "bids": {"currency": "post_currency", "exchange_rate": "post_exchange_rate"},
    "contracts": {"rated_at": "ended_at"},
}
"""Where cleaning takes a value from, for an empty cell. Only a value that differs from that is the column's own."""


@dataclass(frozen=True)
class Tally:
    table: str
    count: TableCount
    currencies: list[Currency]
    ratings_seen: dict[str, list[float]]
    """Some values of each column of ratings, with its lowest and highest among them."""
    latest: datetime | None
    """The latest event in a used row."""


def tally(rows: DataFrame, raw: RawTable, unread: Mapping[str, int]) -> Tally:
    """`unread` counts the source's rows that are not among these, by why."""
    table, origin = raw.plan.table, raw.plan.origin
    ratings = [name for name, kind in table.columns.items() if kind is ColumnKind.RATING]
    money = [name for name in _MONEY if name in table.columns]
    fallbacks, times = FALLBACKS.get(table.name, {}), EVENT_TIMES.get(table.name, ())
    filled = {name: _is_filled(name, table) for name in table.names}
    given = filled | {name: filled[name] & ~F.col(name).eqNullSafe(F.col(other)) for name, other in fallbacks.items()}
    given |= {f"{name}=yes": F.col(name) for name, kind in table.columns.items() if kind is ColumnKind.FLAG}
    # These are all numbers, because an aggregate of text would make Spark sort every row.
    summaries = [F.count("*").alias("_rows")]
    summaries += [F.count_if(has_value).alias(f"given {name}") for name, has_value in given.items()]
    summaries += [F.count_if(filled[name]).alias(f"filled {name}") for name in table.names]
    summaries += [F.array(F.min(name), F.max(F.nanvl(name, F.lit(None)))).alias(f"range {name}") for name in ratings]
    summaries += [F.unix_micros(F.max(name)).alias(f"latest {name}") for name in times]
    currency = F.lit(None).cast("string")
    if money:
        currency = F.when(F.coalesce(*money).isNotNull() & (F.col(ROW_STATUS) == USED), F.col("currency"))
        summaries.append(F.array(F.min("exchange_rate"), F.max("exchange_rate")).alias("_rates"))
    if table.name == "posts":
        summaries.append(F.max(F.size("skills")).alias("_most_skills"))
    groups = [row.asDict() for row in rows.groupBy(ROW_STATUS, REASON, currency.alias("_in")).agg(*summaries).collect()]

    if not groups:
        raise InputError(
            f"{origin} has no rows{f' that meet inputs.{table.name}.where' if unread.get(LEFT_OUT) else ''}."
        )
    used = [group for group in groups if group[ROW_STATUS] == USED]
    sound = [group for group in groups if group[ROW_STATUS] in (USED, WITHDRAWN, OWN_POST)]
    refusals = _refusals(rows) if any(group[ROW_STATUS] == REFUSED for group in groups) else []
    statuses = +Counter(unread)
    for group in groups:
        statuses[group[ROW_STATUS]] += group["_rows"]
    count = TableCount(
        origin=origin,
        fates=dict(sorted(statuses.items())),
        refusals=sorted(refusals, key=lambda refusal: (-refusal.rows, refusal.reason)),
        filled=[name for name in table.names if any(group[f"filled {name}"] for group in used)],
        ignored=raw.ignored,
        values={name: sum(group[f"given {name}"] for group in sound) for name in given},
    )
    if any(group.get("_most_skills", 0) > MAX_SKILLS_PER_POST for group in used):
        post_id = rows.where(F.col(ROW_STATUS) == USED).agg(F.max_by("post_id", F.size("skills"))).collect()[0][0]
        raise InputError(f"{origin}: post {post_id} has more than {MAX_SKILLS_PER_POST} skills, which is the limit.")
    currencies = [
        Currency(own["_in"], own["filled exchange_rate"] < own["_rows"], tuple(filter(None, own["_rates"])))
        for own in used
        if own["_in"]
    ]
    seen = {name: [end for group in groups for end in group[f"range {name}"] if end is not None] for name in ratings}
    latest = [group[f"latest {name}"] for group in used for name in times if group[f"filled {name}"]]
    latest_event = EPOCH + timedelta(microseconds=max(latest)) if latest else None
    return Tally(table.name, count, currencies, seen, latest_event)


def _refusals(rows: DataFrame) -> list[Refusal]:
    by_reason = rows.where(F.col(ROW_STATUS) == REFUSED).groupBy(REASON)
    return [Refusal(*row) for row in by_reason.agg(F.count("*"), F.min(F.substring(ROW, 1, _EXAMPLE_LENGTH))).collect()]


def _is_filled(name: str, table: InputTable) -> Column:
    """Whether a used row has a value in this column. Required ids always do, so they need not be read."""
    if table.columns[name] is ColumnKind.ID and name in table.required:
        return F.lit(True)
    return F.size(name) > 0 if table.columns[name] is ColumnKind.SKILLS else F.col(name).isNotNull()


def check_rejects(tallied: Tally, settings: Settings) -> None:
    count, ratings_seen, (low, high) = tallied.count, tallied.ratings_seen, settings.ratings.scale

    def wrong_scale(name: str) -> str:
        return (
            f"ratings.scale is [{low:g}, {high:g}], but column {name} runs from {min(ratings_seen[name]):g} "
            f"to {max(ratings_seen[name]):g}. If that is another scale, add --set 'ratings.scale=[LOW,HIGH]'."
        )

    refused = count.fates.get(REFUSED, 0)
    wanted = count.read - count.fates.get(LEFT_OUT, 0) - count.fates.get(LATER, 0)
    if refused > settings.max_reject_share * wanted or not count.used:
        outside = [name for name, ends in ratings_seen.items() if ends and (min(ends) < low or max(ends) > high)]
        raise InputError(
            "\n".join(
                [
                    f"{count.origin}: {refused:,} of {wanted:,} rows ({refused / wanted:.1%}) were refused, "
                    f"which leaves {count.used:,} to use. max_reject_share is {settings.max_reject_share:g}.",
                    *(f"  {refusal}" for refusal in count.refusals),
                    *map(wrong_scale, outside[:1]),
                    *_not_numbers(tallied, settings),
                ]
            )
        )
    inside = [end for end in ratings_seen.get("rating", []) if end <= high]
    if inside and max(inside) < (low + high) / 2:
        raise InputError(f"{count.origin}: no rating is in the upper half of the scale. {wrong_scale('rating')}")


def _not_numbers(tallied: Tally, settings: Settings) -> list[str]:
    reasons = {refusal.reason for refusal in tallied.count.refusals}
    return [
        f"If {column.attribute} holds labels, list it in hiring.categorical_features, and not in hiring.extra_features."
        for column in settings.hiring.own_columns(tallied.table)
        if f"{column.name} is not {ColumnKind.NUMBER.value}" in reasons
    ]
