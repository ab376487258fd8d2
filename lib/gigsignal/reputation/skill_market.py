"""Where the supply of experts is short of demand."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.inputs.market import Market
from gigsignal.settings.input_tables import SKILL_SEPARATOR

_EXPERT_SCORE = 0.75


def skill_market(market: Market, reputations: DataFrame, skills: DataFrame, center: float, scale: float) -> DataFrame:
    """`reputations` and `skills` are joined by `competency_id`. `center` and `scale` turn expertise into a score."""
    demand = market.posts.select(F.explode("skills").alias("skill")).groupBy("skill").agg(F.count("*").alias("demand"))
    rated = market.contracts.where(F.col("rating").isNotNull() & F.col("rated_at").isNotNull())
    practised = rated.select("contractor_id", F.explode(F.split("post_skills", SKILL_SEPARATOR)).alias("skill"))
    expertise = F.sum(F.col("weight") * F.col("expected_rating"))
    scores = (
        practised.distinct()
        .join(skills.select("skill", "competency_id", "weight"), "skill", "left")
        .join(
            reputations.select("contractor_id", "competency_id", "expected_rating"),
            ["contractor_id", "competency_id"],
            "left",
        )
        .groupBy("skill", "contractor_id")
        .agg((1 / (1 + F.exp((center - expertise) / scale))).alias("score"))
    )
    supply = scores.groupBy("skill").agg(
        F.count("*").alias("supply"),
        F.count_if(F.col("score") >= _EXPERT_SCORE).alias("experts"),
        F.percentile("score", [0.1, 0.5, 0.9]).alias("spread"),
    )
    return (
        demand.join(supply, "skill", "left")
        .fillna(0, ["supply", "experts"])
        .withColumn("posts_per_expert", F.try_divide("demand", "experts"))
        .withColumns({name: F.col("spread")[at] for at, name in enumerate(("score_p10", "score_median", "score_p90"))})
        .drop("spread")
    )
