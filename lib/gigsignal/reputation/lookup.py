"""The published expertise of many contractors, each for a set of skills of their own, as `expertise` would give it."""

from collections.abc import Callable

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.reputation.scale import within_scale_sql


def expected_ratings(pairs: DataFrame, read: Callable[[str], DataFrame], model_id: str) -> DataFrame:
    """Adds `expected_rating` to rows with `contractor_id` and `skills`. `read` opens a reputation table by its name."""
    skills, competencies = (read(name).where(F.col("model_id") == model_id) for name in ("skills", "competencies"))
    # A set with no known skill counts as the one skill "", whose weights are the competencies' shares.
    overall = competencies.selectExpr(
        "'' AS skill", "competency_id", "share AS weight", "no_skill_offset AS rating_offset"
    )
    terms = F.struct("competency_id", "weight", "rating_offset", "entry_level")
    placed = (
        skills.select(*overall.columns)
        .union(overall)
        .join(competencies.select("competency_id", "entry_level"), "competency_id")
    )
    by_skill = placed.groupBy("skill").agg(F.collect_list(terms).alias("terms"))
    levels = (
        read("reputations")
        .join(pairs.select("contractor_id"), "contractor_id", "left_semi")
        .groupBy("contractor_id")
        .agg(
            F.map_from_entries(F.collect_list(F.struct("competency_id", "level"))).alias("levels"),
            F.max("overall_shift").alias("overall_shift"),
        )
    )
    asked = pairs.select(
        F.struct(*pairs.columns).alias("pair"),
        "contractor_id",
        F.explode(F.array_append(F.coalesce("skills", F.array()), "")).alias("skill"),
    )
    in_skills = (
        asked.join(F.broadcast(by_skill), "skill")
        .join(levels, "contractor_id", "left")
        .join(
            read("skill_reputations").select("contractor_id", "skill", "level_shift"),
            ["contractor_id", "skill"],
            "left",
        )
    )
    in_competency = "coalesce(try_element_at(levels, term.competency_id), term.entry_level)"
    mixed = f"aggregate(terms, 0D, (sum, term) -> sum + term.weight * {in_competency})"
    level = F.expr(f"{mixed} + terms[0].rating_offset + coalesce(if(skill = '', overall_shift, level_shift), 0)")
    is_overall = F.col("skill") == ""
    means = in_skills.groupBy("pair").agg(
        F.coalesce(*(F.avg(F.when(own, level)) for own in (~is_overall, is_overall))).alias("level")
    )
    scale = F.broadcast(competencies.select("rating_min", "rating_max", "end_margin").distinct())
    return means.crossJoin(scale).select(
        "pair.*", F.expr(within_scale_sql("level", *scale.columns)).alias("expected_rating")
    )
