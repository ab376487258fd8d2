"""Finds the version of a table that holds a run's rows today.

`runs` records the version that the run wrote. Maintenance adds versions with the same rows, and Delta lets the older
ones go, so the one to read is the last before the next write.
"""

import re

from gigsignal.errors import GigsignalError
from gigsignal.lake.readers import Reader
from gigsignal.lake.runs import RunRecord
from gigsignal.lake.tables import RESULTS
from gigsignal.spark.tables import changes_rows

_MISSING_FILE = re.compile(r"FILE_NOT_EXIST|FileNotFound|\.parquet.*not found")


def readable_version(reader: Reader, run: RunRecord, name: str) -> int:
    """Stops, and says why, if no version that Delta can still read holds the run's rows."""
    recorded = run.table_versions[name]
    operations = reader.operations(name, recorded)
    if not operations:
        raise _lost(reader, run, name, f"the table has been made again, and has no version {recorded}")
    writes = [version for version, operation in operations.items() if version > recorded and changes_rows(operation)]
    version = min(writes) - 1 if writes else max(operations)
    log_has_gap = min(operations) > recorded + 1
    if not writes and not log_has_gap:
        return version
    kept_by = RESULTS[name].kept_by
    try:
        writers = reader.distinct(name, version, kept_by or "run_id")
    except Exception as error:
        if kept_by:  # Later writes leave a model's and a run's rows in place.
            return max(operations)
        cause = "VACUUM has removed their files"
        if not _MISSING_FILE.search(f"{error!r} {error}"):
            cause = f"Delta cannot read version {version}: {str(error).strip().splitlines()[0].rstrip('.')}"
        raise _lost(reader, run, name, f"a later write replaced them, and {cause}" if writes else cause) from error
    # Run ids begin with their time, and a table may hold rows that earlier runs wrote.
    if log_has_gap and not kept_by and max(writers, default="") > run.run_id:
        raise _lost(reader, run, name, f"a later write replaced them, and Delta's log has dropped version {recorded}")
    return version


def _lost(reader: Reader, run: RunRecord, name: str, cause: str) -> GigsignalError:
    remedy = " `gigsignal run` publishes every table afresh." if run.status == "published" else ""
    return GigsignalError(
        f"Run {run.run_id}'s rows of {name} in {reader.place} can no longer be read: {cause}.{remedy}"
    )
