"""The SQL functions `expertise` and `shortlist`, and views of the published tables."""

from collections.abc import Collection
from importlib.resources import files

from pyspark.sql import SparkSession

from gigsignal.inputs.tables import CLEAN_TABLES
from gigsignal.lake.location import OutputLocation
from gigsignal.lake.published import Published
from gigsignal.lake.runs import RunRecord
from gigsignal.lake.tables import RUNS
from gigsignal.settings.root import Settings
from gigsignal.spark.delta import DeltaTables

_FUNCTIONS = ("expertise", "shortlist")

# The skill set in `asked`, as a weight for each competency.
_MIXTURE = """
  names AS (
    SELECT array_except(transform(coalesce(skills, array()), s -> lower(trim(s))), array('', NULL)) AS names FROM asked
  ),
  known AS (
    SELECT competency_id, avg(weight) AS weight, avg(rating_offset) AS rating_offset, collect_list(skill) AS skills
    FROM {skills} JOIN names ON array_contains(names, skill) GROUP BY competency_id
  ),
  mixture AS (
    SELECT c.competency_id, coalesce(k.weight, c.share) AS weight,
      coalesce(k.rating_offset, c.no_skill_offset) AS rating_offset,
      array_except(names, coalesce(k.skills, array())) AS unknown_skills,
      c.entry_rating, c.score_center, c.score_scale, c.rating_min, c.rating_max
    FROM {competencies} c CROSS JOIN names LEFT JOIN known k ON k.competency_id = c.competency_id
    WHERE c.model_id = '{model_id}'
  )"""
# These are all numbers, because an aggregate of an array would make Spark sort every row.
_CONSTANTS = ("rating_offset", "score_center", "score_scale", "rating_min", "rating_max")
# Expertise is rounded so that the order of a sum cannot break a tie. A hash breaks it, so that no id is favoured.
_RANKING = """
    CAST(row_number() OVER (ORDER BY round(expertise, 9) DESC, xxhash64(contractor_id)) AS INT) AS rank,
    least(greatest(expertise + rating_offset, rating_min), rating_max) AS expected_rating,
    1 / (1 + exp((score_center - expertise) / score_scale)) AS score"""


def register(settings: Settings, spark: SparkSession, names: Collection[str] | None = None) -> None:
    """Defines temporary views of the published and clean tables, and the SQL functions: all, or those named."""
    place = OutputLocation.of(settings)
    run = Published(place, spark).run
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
    template = files("gigsignal.lake").joinpath("functions.sql").read_text().split(";")[_FUNCTIONS.index(name)]
    return template.format(
        **tables,
        name=identifier,
        mixture=_MIXTURE.format(**tables, model_id=run.model_id("reputation")),
        constants=", ".join(f"max(m.{constant}) AS {constant}" for constant in _CONSTANTS),
        ranking=_RANKING,
    )


def _as_published(place: OutputLocation, run: RunRecord) -> dict[str, str]:
    return {
        name: f"SELECT * FROM {place.identifier(name)} VERSION AS OF {version}"
        for name, version in run.table_versions.items()
    }
