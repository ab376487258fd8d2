"""All the output tables. Schemas, column comments and the manual come from their declarations."""

from gigsignal.kinds import KINDS
from gigsignal.models import tables as shared
from gigsignal.spark.tables import Table

RESULTS = {table.name: table for tables in (*(kind.tables for kind in KINDS), shared.TABLES) for table in tables}
"""The tables that a run publishes."""

RUNS = Table(
    "runs",
    "run",
    {
        "run_id": ("string", "The run's id, which begins with the time at which it started"),
        "command": ("string", "run or score"),
        "status": ("string", "published (one run at most), superseded, rolled_back, publishing or abandoned"),
        "started_at": ("timestamp", "When it started"),
        "published_at": ("timestamp", "When it was first published"),
        **{f"{kind.name}_model_id": ("string", f"The {kind.name} model that it scored with") for kind in KINDS},
        "notes": ("array<string>", "What it dropped, kept or warned of"),
        "audit": ("array<string>", "The checks that it passed before publishing"),
        "settings": ("string", "JSON: the settings that it ran with"),
        "versions": ("string", "JSON: the version of each package"),
        "row_counts": ("string", "JSON: what became of each input table's rows, and of the pools"),
        "stage_seconds": ("string", "JSON: how long each stage took"),
        "table_versions": ("string", "JSON: the Delta version of each table. Empty if it can no longer be restored"),
        "format_version": ("int", "The version of the layout"),
        "revision": ("bigint", "Counts the changes to this table, which is how two runs at once are noticed"),
        "as_of": ("timestamp", "The run's today: the setting, or else the input's latest event"),
        "previous_run_id": ("string", "The run that was the published one when this one replaced it"),
        "alerts": ("array<string>", "Sentences on what is wrong. Empty when all is well"),
        "changes": ("array<string>", "Sentences on what had changed since the run before"),
        "cleaned": ("string", "JSON: the versions of the clean tables, which the next night compares with"),
    },
    key=("run_id",),
)
FORGOTTEN = Table(
    "forgotten",
    "forgotten person",
    {
        "salt": ("string", "Random text"),
        "hash": ("string", "SHA-256 of the salt and the id. For an employer, `employer` and U+001F lie between them"),
    },
    kept_by="hash",
    key=("hash",),
)
TABLES = RESULTS | {table.name: table for table in (RUNS, FORGOTTEN)}
