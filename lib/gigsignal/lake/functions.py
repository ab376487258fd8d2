"""Defines the SQL functions, and views of the published tables, in a session or a schema."""

from collections.abc import Collection
from functools import partial

from pyspark.sql import SparkSession

from gigsignal.inputs.tables import CLEAN_TABLES
from gigsignal.kinds import KINDS
from gigsignal.lake.location import OutputLocation
from gigsignal.lake.published import Published
from gigsignal.lake.readers import open_reader
from gigsignal.lake.runs import RunRecord
from gigsignal.lake.tables import RUNS
from gigsignal.lake.versions import readable_version
from gigsignal.models.kind import FunctionContext
from gigsignal.settings.root import Settings
from gigsignal.spark.delta import DeltaTables
from gigsignal.spark.parallel import side_by_side

_FUNCTIONS = {name: kind for kind in KINDS for name in kind.functions}


def register(settings: Settings, spark: SparkSession, names: Collection[str] | None = None) -> None:
    """Defines temporary views of the published and clean tables, and the SQL functions: all, or those named."""
    place = OutputLocation.of(settings)
    run = Published(place, spark).run
    calls_function = names is None or any(name in names for name in _FUNCTIONS)
    needed = [name for name in run.table_versions if calls_function or name in (names or ())]
    reader = open_reader(place, spark)
    versions = side_by_side({name: partial(readable_version, reader, run, name) for name in needed})
    run = run.model_copy(update={"table_versions": versions})
    queries = _as_published(place, run) | {RUNS.name: f"SELECT * FROM {place.identifier(RUNS.name)}"}
    clean = place.as_used_by(run.settings).clean_tables
    for table in CLEAN_TABLES.values():
        if (names is None or table.name in names) and DeltaTables(spark, clean).exists(table.name):
            queries[table.name] = f"SELECT * FROM {clean.identifier(table.name)}"
    for name in [*queries, *_FUNCTIONS]:
        if names is None or name in names:
            definition = f"VIEW {name} AS {queries[name]}" if name in queries else _function(place, run, name, name)
            spark.sql(f"CREATE OR REPLACE TEMPORARY {definition}")


def define_in_schema(spark: SparkSession, place: OutputLocation, run: RunRecord) -> None:
    for name in _FUNCTIONS:
        spark.sql(f"CREATE OR REPLACE {_function(place, run, name, place.identifier(name))}")


def _function(place: OutputLocation, run: RunRecord, name: str, identifier: str) -> str:
    """It reads the versions that the run recorded, so it never mixes runs, even while another is publishing."""
    tables = {table: f"({query})" for table, query in _as_published(place, run).items()}
    kind = _FUNCTIONS[name]
    context = FunctionContext(tables, run.model_id(kind.name), run.format_version, run.skill_aliases)
    return kind.define(name, identifier, context)


def _as_published(place: OutputLocation, run: RunRecord) -> dict[str, str]:
    return {
        name: f"SELECT * FROM {place.identifier(name)} VERSION AS OF {version}"
        for name, version in run.table_versions.items()
    }
