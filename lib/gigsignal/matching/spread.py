"""How widely the invitations are spread among contractors."""

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.matching.tables import OPEN
from gigsignal.models.results import Rows

_FEW = 10


def spread_metrics(invitations: DataFrame | None, open_posts: int, family: str) -> Rows:
    """Rows of `metrics`. The driver gets only how many contractors have each number of invitations."""
    figures = {"open_posts": open_posts} | ({} if invitations is None else _figures(invitations))
    return [{"model": family, "split": OPEN, "metric": name, "value": float(value)} for name, value in figures.items()]


def _figures(invitations: DataFrame) -> dict[str, float]:
    people = invitations.groupBy("contractor_id", "is_newcomer").agg(
        F.count("*").alias("each"), F.count_if(F.col("rank") == 1).alias("firsts")
    )
    counts = people.groupBy("each", "is_newcomer").agg(F.count("*").alias("people"), F.sum("firsts").alias("firsts"))
    loads = counts.toPandas().sort_values("each", ascending=False)
    held = loads.each * loads.people
    figures = {
        "posts_with_invitations": loads.firsts.sum(),
        "invitations": held.sum(),
        "contractors_invited": loads.people.sum(),
    }
    if len(loads):
        among_few = np.diff(np.minimum(loads.people.cumsum(), _FEW), prepend=0)
        figures |= {
            "most_for_one_contractor": loads.each.max(),
            "share_to_ten_most_invited": among_few @ loads.each / held.sum(),
            "share_to_newcomers": held[loads.is_newcomer].sum() / held.sum(),
        }
    return figures
