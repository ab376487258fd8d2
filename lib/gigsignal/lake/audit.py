"""Checks on the results themselves, before anyone can read them."""

from collections.abc import Mapping
from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.errors import PublishError
from gigsignal.inputs.funnel import Funnel
from gigsignal.spark.parallel import side_by_side

_SUM_TOLERANCE = 1e-6


def audit(tables: Mapping[str, DataFrame], bids: int | None, has_reputations: bool) -> list[str]:
    """The checks that passed. Stops at any that did not. `bids` is how many should have a score, if any should."""
    jobs = {}
    if bids is not None:
        jobs["bid_scores"] = partial(_check_scores, tables["bid_scores"], bids)
    if has_reputations:
        jobs["reputations"] = partial(_check_estimates, tables["reputations"], tables["task_predictions"])
    checks = {claim: held for found in side_by_side(jobs).values() for claim, held in found.items()}
    if failed := [claim for claim, held in checks.items() if not held]:
        raise PublishError(f"The audit failed, so nothing was published. It is not true that: {'; '.join(failed)}.")
    return list(checks)


def check_not_shrunk(now: Funnel, published: Funnel, share: float) -> None:
    for name, earlier in published.tables.items():
        rows = now.tables[name].read if name in now.tables else 0
        if rows < (1 - share) * earlier.read:
            raise PublishError(
                f"{name} shrank from {earlier.read:,} rows to {rows:,} since the published run, so nothing was scored. "
                f"Each table must be a full snapshot. If the loss is meant, raise max_shrink_share from {share:g}."
            )


def _check_scores(scores: DataFrame, bids: int) -> dict[str, bool]:
    chances = ("probability", "clm_probability")
    pools = scores.groupBy("post_id").agg(
        F.count("*").alias("bids"),
        F.count_if(F.col(chances[0]).between(0, 1) & F.col(chances[1]).between(0, 1)).alias("proper"),
        F.greatest(*[F.abs(F.sum(name) - 1) for name in chances]).alias("gap"),
    )
    found = pools.agg(F.sum("bids"), F.sum("proper"), F.max("gap")).collect()[0]
    return {
        f"Each of the {bids:,} bids has one score": found[0] == bids,
        "Every probability is between 0 and 1": found[1] == found[0],
        "Each pool's probabilities add up to 1": (found[2] or 0) < _SUM_TOLERANCE,
    }


def _check_estimates(reputations: DataFrame, predictions: DataFrame) -> dict[str, bool]:
    columns = ("expected_rating", "uncertainty", "score")
    finite = (F.abs("expected_rating") < float("inf")) & (F.abs("uncertainty") < float("inf"))
    estimates = reputations.select(*columns).union(predictions.select(*columns))
    found = estimates.agg(F.count("*"), F.count_if(finite), F.count_if(F.col("score").between(0, 1))).collect()[0]
    return {
        "Every expected rating and uncertainty is a finite number": found[1] == found[0],
        "Every reputation score is between 0 and 1": found[2] == found[0],
    }
