"""Where the supply of experts is short of demand."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

_EXPERT_SCORE = 0.75


def skill_market(posts: DataFrame, skill_reputations: DataFrame) -> DataFrame:
    demand = posts.select(F.explode("skills").alias("skill")).groupBy("skill").agg(F.count("*").alias("demand"))
    supply = skill_reputations.groupBy("skill").agg(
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
