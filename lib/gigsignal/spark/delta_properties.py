"""The properties that gigsignal gives its Delta tables. One that the table's owner has set is left alone."""

from collections.abc import Mapping

from gigsignal.settings.root import Settings
from gigsignal.spark.tables import FORMAT, Table
from gigsignal.spark.work import PLAIN_PARQUET

MARK = "gigsignal.format"
STATISTICS = "delta.dataSkippingStatsColumns"
_KEEP_DAYS = "gigsignal.keep_days"
# A version can be read only while the log reaches back to the checkpoint before it, which may be ten commits older.
_FURTHER_DAYS_OF_LOG = 365


def first_properties(table: Table, keep_days: int | None) -> dict[str, str]:
    repeating = [name for name, kind in table.types().items() if kind != "double" and name not in table.seldom_repeated]
    return {
        **PLAIN_PARQUET,
        **{f"parquet.enable.dictionary#{name}": "true" for name in repeating},
        # Small row groups let a reader look up one id without decoding much else.
        "parquet.block.row.count.limit": "131072",
        # Databricks would turn deletion vectors on, and other engines could no longer read the table.
        "delta.enableDeletionVectors": "false",
        **changed_properties(table, {}, keep_days),
    }


def changed_properties(table: Table, stored: Mapping[str, str], keep_days: int | None) -> dict[str, str]:
    """What a table with these properties must be given, to have today's format and keep its files for `keep_days`."""
    earlier_days = int(stored.get(_KEEP_DAYS, 0))
    earlier = _retention(earlier_days) if earlier_days else {}
    wanted = _retention(keep_days or earlier_days or Settings.model_fields["keep_days"].default)
    wanted = {key: value for key, value in wanted.items() if stored.get(key) in (None, earlier.get(key))}
    if stored.get(MARK) != str(FORMAT) and stored.get(STATISTICS) in (None, *table.statistics):
        described = table.among(table.statistics)
        wanted |= {STATISTICS: described[0]} if described else {"delta.dataSkippingNumIndexedCols": "0"}
    return {key: value for key, value in (wanted | {MARK: str(FORMAT)}).items() if stored.get(key) != value}


def _retention(days: int) -> dict[str, str]:
    return {
        _KEEP_DAYS: str(days),
        "delta.deletedFileRetentionDuration": f"interval {days} days",
        "delta.logRetentionDuration": f"interval {days + _FURTHER_DAYS_OF_LOG} days",
    }
