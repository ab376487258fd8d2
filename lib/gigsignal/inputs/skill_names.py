"""Skills that are spelled in more than one way."""

from collections.abc import Mapping

import yaml
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

_PUNCTUATION = r"(?<!\d)[ ._/-]|[ ._/-](?!\d)"
"""What spellings of one skill may differ by. `+` and `#` tell skills apart, and so does the point in `2.0`."""
_MOST_SHOWN = 20


def with_aliases(rows: DataFrame, aliases: Mapping[str, str]) -> DataFrame:
    """Replaces each spelling in the column `skills`, if there is one, by the skill that it means."""
    if not aliases or "skills" not in rows.columns:
        return rows
    meanings = F.create_map(*[F.lit(name) for pair in aliases.items() for name in pair])
    skills = F.transform("skills", lambda name: F.coalesce(F.try_element_at(meanings, name), name))
    return rows.withColumn("skills", F.sort_array(F.array_distinct(skills)))


def likely_aliases(posts: DataFrame, profiles: DataFrame) -> list[str]:
    """Lines of YAML for the commonest skills that differ only in punctuation. The commoner spelling is kept."""
    skills = posts.select("skills").union(profiles.select("skills"))
    uses = skills.select(F.explode("skills").alias("skill")).groupBy("skill").count()
    alike = uses.groupBy(F.regexp_replace("skill", _PUNCTUATION, "")).agg(
        F.sort_array(F.collect_list(F.struct("count", "skill")), asc=False)["skill"].alias("spellings"),
        F.sum("count").alias("uses"),
    )
    found = alike.where("size(spellings) > 1").orderBy(F.desc("uses"), "spellings").take(_MOST_SHOWN)
    lead = "These skills look alike. Where they are one skill, add the line to inputs.skill_aliases:"
    pairs = [{other: row.spellings[0]} for row in found for other in row.spellings[1:]]
    return [lead, *(f"  {yaml.safe_dump(pair, allow_unicode=True).strip()}" for pair in pairs)] if pairs else []
