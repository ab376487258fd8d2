"""Stops when the ids of two tables plainly fail to meet. It looks at a hashed sample of the ids."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import reduce
from itertools import combinations

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.errors import InputError
from gigsignal.inputs.funnel import TableCount
from gigsignal.settings.input_tables import INPUT_TABLES

_ROWS_SAMPLED, _IDS_SAMPLED = 500_000, 20_000
_FEWEST_IDS = 20
"""With fewer in a table, it may be chance that it has none in common with another."""
_LEAST_OVERLAP, _MOST_RESPELLED = 0.01, 0.02
_EXAMPLES = 3


def check_ids_meet(tables: Mapping[str, DataFrame], counts: Mapping[str, TableCount], column: str) -> None:
    """Compares this column between every two of the tables that were read and have it."""
    names = [name for name in INPUT_TABLES if name in counts and column in INPUT_TABLES[name].key]
    if len(names) < 2:
        return
    one_in = 1 + max(counts[name].read for name in names) // _ROWS_SAMPLED
    ids = _sample({name: tables[name] for name in names}, column, one_in)
    for first, second in combinations(names, 2):
        # Bids and contracts may well be on different posts.
        must_overlap = column == "contractor_id" or first == "posts"
        if fault := mismatch(ids[first], ids[second], must_overlap=must_overlap):
            cause, *examples = fault
            sides = [
                f"  {name}: {shown} ({counts[name].origin})"
                for name, shown in zip((first, second), examples, strict=True)
            ]
            advice = f"Ids are compared as text. Export them alike, or convert them in inputs.<table>.columns.{column}."
            raise InputError(
                "\n".join([f"{first}.{column} and {second}.{column} do not meet: {cause}.", *sides, advice])
            )


def mismatch(first: Collection[str], second: Collection[str], *, must_overlap: bool) -> tuple[str, str, str] | None:
    """Why two sets of ids fail to meet, with examples from each, or None if they do meet."""
    spellings: dict[str, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
    for side, ids in enumerate((first, second)):
        for text in ids:
            spellings[_undecorated(text).lower().lstrip("0")][side].add(text)
    shared = [(ours, theirs) for ours, theirs in spellings.values() if ours and theirs]
    # A table that holds both 007 and 7, or both aB and Ab, shows that such ids are different ones.
    told_apart = sum(len(set(map(_undecorated, side))) > 1 for sides in spellings.values() for side in sides)
    respelled = sorted(
        (min(ours - theirs or ours), min(theirs - ours or theirs))
        for ours, theirs in shared
        if not ours & theirs or any(text != _undecorated(text) for text in ours ^ theirs)
    )
    if len(respelled) > max(told_apart, _MOST_RESPELLED * len(shared)):
        cause = f"{len(respelled) / len(shared):.0%} of the ids in both differ by a decimal point, case or padding"
        return cause, _shown([pair[0] for pair in respelled]), _shown([pair[1] for pair in respelled])
    fewer = min(len(first), len(second))
    if must_overlap and fewer >= _FEWEST_IDS and len(shared) < _LEAST_OVERLAP * fewer:
        return "they have next to no id in common", _shown(sorted(first)), _shown(sorted(second))
    return None


def _sample(tables: Mapping[str, DataFrame], column: str, one_in: int) -> dict[str, set[str]]:
    """Takes the same ids from every table, however they are spelled there."""
    lot = F.xxhash64(F.btrim(F.lower("id"), F.lit("0., \t\u00a0")))
    ids = [rows.select(F.lit(name).alias("table"), F.col(column).alias("id")) for name, rows in tables.items()]
    drawn = reduce(lambda a, b: a.union(b), ids).where(F.col("id").isNotNull() & (lot % one_in == 0)).distinct()
    found: dict[str, set[str]] = {name: set() for name in tables}
    for table, text in drawn.orderBy(lot, "id", "table").take(_IDS_SAMPLED):
        found[table].add(text)
    return found


def _undecorated(text: str) -> str:
    """Without outer spaces, or the `.0` that pandas gives whole numbers once one is missing."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text.strip())


def _shown(ids: list[str]) -> str:
    return ", ".join(map(repr, ids[:_EXAMPLES]))
