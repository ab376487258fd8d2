"""The text of the SQL functions `expertise` and `shortlist`."""

from collections.abc import Mapping
from importlib.resources import files

FUNCTIONS = ("expertise", "shortlist")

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


def definition(name: str, identifier: str, tables: Mapping[str, str], model_id: str | None) -> str:
    """What follows CREATE. `tables` holds a subquery for each table that the published run has."""
    template = files("gigsignal.lake").joinpath("functions.sql").read_text().split(";")[FUNCTIONS.index(name)]
    return template.format(
        **tables,
        name=identifier,
        mixture=_MIXTURE.format(**tables, model_id=model_id),
        constants=", ".join(f"max(m.{constant}) AS {constant}" for constant in _CONSTANTS),
        ranking=_RANKING,
    )
