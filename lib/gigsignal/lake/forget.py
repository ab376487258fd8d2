"""Removes a person from the output, from its old versions and from later runs."""

import hashlib
import secrets

from pyspark.sql import functions as F

from gigsignal.inputs.forgotten import Forgotten
from gigsignal.kinds import KINDS
from gigsignal.lake.lake import Lake
from gigsignal.lake.tables import FORGOTTEN, RESULTS
from gigsignal.spark.delta import small_frame
from gigsignal.spark.session import file_by_file

_PERSONAL = [name for name, table in RESULTS.items() if "contractor_id" in table.columns]


def forget_contractor(lake: Lake, contractor_id: str) -> dict[str, int]:
    """Returns how many rows left each table. Safe to repeat, which is also how an interrupted one is finished.

    Tables are rewritten, because a DELETE would put the id into the log, as its predicate.
    """
    run, spark = lake.require_current(), lake.delta.spark
    earlier = lake.forgotten()
    salt = earlier.salt or secrets.token_hex(16)
    person = Forgotten(salt, [hashlib.sha256((salt + contractor_id).encode()).hexdigest()])
    tables = {name: lake.read(name) for name in RESULTS}
    theirs = dict.fromkeys(_PERSONAL, F.col("contractor_id").eqNullSafe(contractor_id))
    theirs["rejects"] = person.owns(F.col("reason"), F.col("row"))
    removed = {name: tables[name].where(theirs[name]).count() for name in _PERSONAL}

    remaining = {name: tables[name].where(~theirs[name]) for name in _PERSONAL}
    for kind in KINDS:
        remaining |= kind.after_forgetting(tables, contractor_id)

    def write(name: str) -> int:
        if name not in remaining and name in run.table_versions:
            return run.table_versions[name]
        return lake.delta.write(RESULTS[name], remaining.get(name, tables[name])).version

    lake.runs = [other if other is run else other.model_copy(update={"table_versions": {}}) for other in lake.runs]
    lake.claim()
    hashes = [{"salt": salt, "hash": value} for value in sorted({*earlier.hashes, *person.hashes})]
    lake.delta.write(FORGOTTEN, small_frame(spark, FORGOTTEN, hashes))
    with file_by_file(spark):
        lake.conclude(run, lake.write_each(write))
    lake.delta.erase_old_versions(_PERSONAL)
    return removed
