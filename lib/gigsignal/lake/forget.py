"""Removes people from the published tables, from their old versions and from later runs."""

import secrets
from collections.abc import Collection, Iterable
from functools import partial

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.errors import GigsignalError
from gigsignal.inputs.forgotten import Forgotten, people_named
from gigsignal.inputs.people import EMPLOYER_TAG, salted_hash
from gigsignal.kinds import KINDS
from gigsignal.lake.lake import Lake
from gigsignal.lake.tables import RESULTS
from gigsignal.spark.delta import DeltaTables
from gigsignal.spark.delta_files import SEARCH_OPTIONS, TableFiles, erase_old_versions
from gigsignal.spark.parallel import side_by_side
from gigsignal.spark.session import file_by_file, with_options
from gigsignal.spark.tables import Table

PERSONAL = {name: table for name, table in RESULTS.items() if table.among(("contractor_id", "employer_id"))}
"""The published tables that can name a person."""


def record(lake: Lake, people: Collection[str]) -> None:
    """Makes later runs leave out the people with these keys."""
    salt = min(lake.forgotten().by_salt, default=secrets.token_hex(16))
    lake.add_forgotten(Forgotten({salt: [salted_hash(salt, key) for key in people]}))


def search(delta: DeltaTables, tables: Iterable[Table], people: Collection[str]) -> dict[str, set[str]]:
    """For each table whose files, of any version, still name some of these people: which of them."""

    def named_in(table: Table) -> set[str]:
        found: set[str] = set()
        for rows in TableFiles(delta, table).stored_rows() if delta.exists(table.name) else ():
            keys = rows.select(F.explode(people_named(rows)).alias("key"))
            found |= {row.key for row in keys.where(keys.key.isin(*people)).distinct().collect()}
            if len(found) == len(people):
                break
        return found

    with with_options(delta.spark, SEARCH_OPTIONS):
        found = side_by_side({table.name: partial(named_in, table) for table in tables})
    return {name: keys for name, keys in found.items() if keys}


def check_erased(delta: DeltaTables, tables: Iterable[Table], people: Collection[str]) -> None:
    """VACUUM says nothing of a file that it could not delete, so the files are searched again."""
    if left := search(delta, tables, people):
        raise GigsignalError(f"Files of {', '.join(left)} in {delta.place} that name them could not be deleted.")


def erase_published(lake: Lake, people: Collection[str], naming: Collection[str]) -> dict[str, int]:
    """Erases them from the tables `naming` them, and returns how many published rows left each of those.

    Tables are rewritten, because a DELETE would put the ids into the log, as its predicate.
    """
    run, contractors = lake.require_current(), [key for key in people if not key.startswith(EMPLOYER_TAG)]
    tables = side_by_side({name: partial(lake.read, name) for name in RESULTS})
    removed = side_by_side({name: tables[name].where(_names_any(tables[name], people)).count for name in naming})
    remaining = {name: tables[name].where(~_names_any(tables[name], people)) for name in naming}
    for kind in KINDS:
        if contractors and any(removed.get(table.name) for table in kind.tables):
            remaining |= kind.after_forgetting(tables, contractors)

    def write(name: str) -> int:
        if name not in remaining and name in run.table_versions:
            return lake.version(name, run)
        return lake.delta.write(RESULTS[name], remaining.get(name, tables[name])).version

    lake.runs = [other if other is run else other.model_copy(update={"table_versions": {}}) for other in lake.runs]
    lake.claim()
    with file_by_file(lake.delta.spark):
        lake.conclude(run, lake.write_each(write))
    erase_old_versions(lake.delta, [RESULTS[name] for name in naming])
    check_erased(lake.delta, [RESULTS[name] for name in naming], people)
    return removed


def _names_any(rows: DataFrame, people: Collection[str]) -> Column:
    return F.coalesce(F.arrays_overlap(people_named(rows), F.lit(list(people))), F.lit(False))
