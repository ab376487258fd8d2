"""People who bid on their own posts, where employers and contractors share one set of ids."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.inputs.tables import OWN_POST, ROW_STATUS, USED

_ROWS_SAMPLED = 500_000
_NEIGHBOURS = 5
_FEWEST_PEOPLE, _TIMES_CHANCE = 5, 5


def set_own_aside(rows: DataFrame) -> DataFrame:
    """For bids or contracts that have been joined with their posts."""
    is_own = (F.col(ROW_STATUS) == USED) & (F.col("contractor_id") == F.col("post_employer_id"))
    return rows.withColumn(ROW_STATUS, F.when(is_own, OWN_POST).otherwise(F.col(ROW_STATUS)))


def ids_seem_shared(posts: DataFrame, bids: DataFrame, contracts: DataFrame, rows: int) -> bool:
    """Whether far more people turn up on their own posts than chance explains, in a hashed sample of the posts."""
    drawn = F.xxhash64("post_id") % (1 + rows // _ROWS_SAMPLED) == 0
    work = bids.select("post_id", "contractor_id").union(contracts.select("post_id", "contractor_id"))
    pairs = work.where(drawn).join(posts.where(drawn), "post_id").select("employer_id", "contractor_id")
    # Each two people count once, so that one employer's loyalty to a namesake proves nothing.
    pairs = pairs.dropna().distinct()
    distance = F.abs(F.try_subtract(F.col("employer_id").try_cast("long"), F.col("contractor_id").try_cast("long")))
    roles = pairs.select(
        F.posexplode(F.array("employer_id", "contractor_id")).alias("role", "person"),
        (F.col("employer_id") == F.col("contractor_id")).alias("own"),
        distance.between(1, _NEIGHBOURS).alias("near"),
    )
    employs = F.col("role") == 0
    counts = {"employs": employs, "works": ~employs, "own": employs & F.col("own"), "near": employs & F.col("near")}
    people = roles.groupBy("person").agg(*[F.count_if(counted).alias(name) for name, counted in counts.items()])
    own, at_random, near = people.selectExpr(
        "sum(own)", "try_divide(sum(employs * works), sum(employs))", "sum(near)"
    ).collect()[0]
    # Where both kinds of id rise with time, equal ones meet more often than at random. So do those that are close.
    return bool(own) and own >= _FEWEST_PEOPLE + _TIMES_CHANCE * max(at_random, near / (2 * _NEIGHBOURS))
