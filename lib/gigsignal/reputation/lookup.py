"""The published expertise of many contractors, each for a set of skills of their own, as `expertise` would give it."""

from collections.abc import Callable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.reputation.scale import within_scale_sql


def expected_ratings(pairs: DataFrame, read: Callable[[str], DataFrame], model_id: str) -> DataFrame:
    """Adds `expected_rating` to rows with `contractor_id` and `skills`. `read` opens a reputation table by its name."""
    skills, competencies = (read(name).where(F.col("model_id") == model_id) for name in ("skills", "competencies"))
    # A set with no known skill counts as the one skill "", whose weights are the competencies' shares.
    overall = competencies.selectExpr(
        "'' AS skill", "competency_id", "share AS weight", "no_skill_offset AS rating_offset"
    )
    by_skill = (
        skills.select(*overall.columns)
        .union(overall)
        .join(competencies.select("competency_id", "entry_level"), "competency_id")
        .groupBy("skill")
        .agg(
            _by_competency("weight").alias("weights"),
            F.sum(F.col("weight") * F.col("entry_level")).alias("entry_level"),
            F.max("rating_offset").alias("rating_offset"),
        )
    )
    levels = (
        read("reputations")
        .join(pairs.select("contractor_id"), "contractor_id", "left_semi")
        .groupBy("contractor_id")
        .agg(_by_competency("level").alias("levels"), F.max("overall_shift").alias("overall_shift"))
    )
    asked = pairs.select(F.struct(*pairs.columns).alias("pair"), "contractor_id", "skills")
    mixed = "aggregate(zip_with(weights, levels, (weight, level) -> weight * level), 0D, (sum, term) -> sum + term)"
    shifts = read("skill_reputations").select("contractor_id", "skill", "level_shift")
    # The arrays are multiplied out before the last join, which would otherwise shuffle them with every row.
    in_skills = (
        asked.join(levels, "contractor_id", "left")
        .withColumn("skill", F.explode(F.array_append(F.coalesce("skills", F.array()), "")))
        .join(F.broadcast(by_skill), "skill")
        .withColumn("unshifted", F.expr(f"coalesce({mixed}, entry_level) + rating_offset"))
        .join(shifts.hint("shuffle_hash"), ["contractor_id", "skill"], "left")
    )
    level = F.expr("unshifted + coalesce(if(skill = '', overall_shift, level_shift), 0)")
    is_overall = F.col("skill") == ""
    means = in_skills.groupBy("pair").agg(
        F.coalesce(*(F.avg(F.when(own, level)) for own in (~is_overall, is_overall))).alias("level")
    )
    scale = F.broadcast(competencies.select("rating_min", "rating_max", "end_margin").distinct())
    return means.crossJoin(scale).select(
        "pair.*", F.expr(within_scale_sql("level", *scale.columns)).alias("expected_rating")
    )


def _by_competency(column: str) -> Column:
    """A group's values in the order of their competencies. Every skill and every rated contractor has a row in each."""
    return F.sort_array(F.collect_list(F.struct("competency_id", column)))[column]
