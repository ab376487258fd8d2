"""The text of the SQL functions `expertise` and `shortlist`. `answers/expertise.py` computes the same in Python."""

from importlib.resources import files

from gigsignal.models.kind import FunctionContext
from gigsignal.reputation.scale import CAUTION, CONSTANTS, NO_MARGIN, score_sql, within_scale_sql
from gigsignal.spark.sql_text import literal, refusal

FUNCTIONS = ("expertise", "shortlist")
NO_POST = "The published run has no post "
_SHORTLIST_COLUMNS = 9

# From the skill set in `asked`, and the rows of `reputations` in `candidates`, to the terms of each contractor's level.
_ESTIMATES = """
  names AS (
    SELECT array_except(transform(
      transform(coalesce(skills, array()), given -> lower(trim(regexp_replace(given, {spaces}, ' ')))),
      name -> coalesce(try_element_at({aliases}, name), name)
    ), array('', NULL)) AS names
    FROM asked
  ),
  placed AS (
    SELECT /*+ COALESCE(1) */ competency_id, skill, weight, rating_offset
    FROM {skills} JOIN names ON array_contains(names, skill) WHERE model_id = '{model_id}'
  ),
  model AS (
    SELECT /*+ COALESCE(1) */ * FROM (
      SELECT /*+ BROADCAST(known) */ c.*, names, coalesce(known.weight, share) AS weight,
        coalesce(known.rating_offset, no_skill_offset) AS rating_offset, coalesce(known.skills, array()) AS known
      FROM {competencies} c CROSS JOIN names LEFT JOIN (
        SELECT competency_id, avg(weight) AS weight, avg(rating_offset) AS rating_offset, collect_list(skill) AS skills
        FROM placed GROUP BY competency_id
      ) known ON known.competency_id = c.competency_id
      WHERE model_id = '{model_id}'
    )
  ),
  constants AS (
    SELECT sum(weight * entry_level) AS entry_level, max(size(known)) AS known_skills,
      max(sort_array(array_except(names, known))) AS unknown_skills, {constants}
    FROM model
  ),
  in_competencies AS (
    SELECT /*+ BROADCAST(model) */ contractor_id, sum(weight * level) AS mixed_level,
      sum(weight * uncertainty * uncertainty) AS variance, sum(weight * evidence) AS mixed_evidence,
      max(last_task_at) AS last_task_at, max(overall_shift) AS overall_shift,
      max(overall_variance_explained) AS overall_explained
    FROM candidates JOIN model USING (competency_id) GROUP BY contractor_id
  ),
  in_skills AS (
    SELECT /*+ BROADCAST(names) */ contractor_id, sum(level_shift) AS shift, sum(variance_explained) AS explained,
      size(array_distinct(flatten(collect_list(contract_numbers)))) AS contracts
    FROM {skill_reputations} JOIN names ON array_contains(names, skill) GROUP BY contractor_id
  )"""
_FINISHED = """
      coalesce(mixed_level, entry_level)
        + coalesce(if(known_skills = 0, overall_shift, shift / known_skills), 0) AS level,
      sqrt(coalesce(variance, entry_uncertainty * entry_uncertainty)
        - coalesce(if(known_skills = 0, overall_explained, explained / known_skills), 0)) AS uncertainty,
      level + rating_offset AS expected, expected - {caution} * uncertainty AS cautious,
      coalesce(mixed_evidence, 0) AS evidence, coalesce(contracts, {no_contracts}) AS skill_contracts,
      last_task_at, unknown_skills, {constants}"""
# Levels are rounded so that the order of a sum cannot break a tie. A hash breaks it, so that no id is favoured.
_RANK = """CAST(row_number() OVER (
      ORDER BY skill_contracts > 0 DESC, round(coalesce(cautious, expected), 9) DESC, sha2(contractor_id, 256)
    ) AS INT) AS rank"""

# Tables in format 1 know nothing of single skills. They rank as they did, and the columns that need more are null.
_FORMAT_1_TABLES = {
    "reputations": """(
      SELECT contractor_id, competency_id, uncertainty, evidence, last_task_at, expected_rating AS level,
        0D AS overall_shift, 0D AS overall_variance_explained
      FROM {reputations})""",
    "competencies": f"""(
      SELECT competency_id, model_id, share, no_skill_offset, entry_uncertainty, rating_min, rating_max, score_center,
        score_scale, entry_rating AS entry_level, {NO_MARGIN}D AS end_margin
      FROM {{competencies}})""",
    "skill_reputations": """(
      SELECT '' AS contractor_id, '' AS skill, 0D AS level_shift, 0D AS variance_explained, array(0) AS contract_numbers
      WHERE FALSE)""",
}


def definition(name: str, identifier: str, context: FunctionContext) -> str:
    tables, is_format_1, aliases = context.tables, context.format_version == 1, {"": "", **context.skill_aliases}
    if is_format_1:
        tables = {**tables, **{table: query.format(**tables) for table, query in _FORMAT_1_TABLES.items()}}
    constants = [*CONSTANTS, "entry_uncertainty", "rating_offset"]
    estimates = _ESTIMATES.format(
        **tables,
        model_id=context.model_id,
        aliases=f"map({', '.join(literal(text) for pair in aliases.items() for text in pair)})",
        spaces=literal(r"[\s\p{Z}]+"),
        constants=", ".join(f"max({constant}) AS {constant}" for constant in constants),
    )
    finished = _FINISHED.format(
        caution="NULL" if is_format_1 else f"{CAUTION}D",
        no_contracts="NULL" if is_format_1 else 0,
        constants=", ".join(CONSTANTS),
    )
    expected, cautious = (within_scale_sql(level, *CONSTANTS[:3]) for level in ("expected", "cautious"))
    template = files("gigsignal.reputation").joinpath("functions.sql").read_text().split(";")[FUNCTIONS.index(name)]
    return template.format(
        **tables,
        name=identifier,
        estimates=estimates,
        finished=finished,
        unknown_post=refusal(
            _SHORTLIST_COLUMNS, "SELECT 1 FROM asked", f"concat({literal(NO_POST)}, shortlist.post_id)"
        ),
        ranked=f"{_RANK}, {expected} AS expected_rating, {score_sql('level', *CONSTANTS[3:])} AS score",
        cautious=f"{cautious} AS cautious_rating",
    )
