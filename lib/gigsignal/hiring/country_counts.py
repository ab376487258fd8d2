"""Counts the training pools' hires by country, and the hires that the same bids would get by chance."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from gigsignal.hiring.country import NO_FOLD, PAIR
from gigsignal.hiring.splits import Trial, fold_of
from gigsignal.history.bidders import map_with_countries
from gigsignal.inputs.market import Market
from gigsignal.models.splits import Split
from gigsignal.spark.sql_text import ddl

_KEYS = dict.fromkeys(PAIR, "string") | {"fold": "int", "before_trial": "boolean"}
_WHOLE_HIRE = 2**20
"""Expected hires are summed as whole numbers, so that no order of the rows changes the rounding."""


def count_countries(market: Market, split: Split, trial: Trial | None) -> pd.DataFrame:
    """`hires` and `expected`, by `PAIR`, `fold`, and whether the outcome was known `before_trial`."""
    decided_at = F.col("pool_decided_at")
    is_known = F.coalesce(decided_at <= F.lit(market.as_of), F.lit(not market.has("posts.closed_at")))
    bids = market.bids.withColumn("fold", fold_of(split, "pool_opened_at")).where(
        (F.col("fold") != NO_FOLD) & is_known & F.col("pool_hires").between(1, F.col("pool_size") - 1)
    )
    columns = (
        F.coalesce("post_category", F.lit("")).alias("category"),
        F.col("post_employer_country").alias("employer_country"),
        "fold",
        (trial.is_before(decided_at) if trial else F.lit(False)).alias("before_trial"),
        F.col("hired").eqNullSafe(True).cast("long").alias("hires"),
        F.round(F.col("pool_hires") * float(_WHOLE_HIRE) / F.col("pool_size")).cast("long").alias("expected"),
    )

    def add_up(bids: pa.Table) -> pa.Table:
        known = bids.filter(pc.and_(bids["employer_country"].is_valid(), bids["country"].is_valid()))
        sums = known.group_by(list(_KEYS), use_threads=False).aggregate([("hires", "sum"), ("expected", "sum")])
        return sums.rename_columns({"hires_sum": "hires", "expected_sum": "expected"})

    sums = map_with_countries(add_up, f"{ddl(_KEYS)}, hires long, expected long", market, bids, *columns)
    totals = sums.groupBy(*_KEYS).agg(
        F.sum("hires").alias("hires"), (F.sum("expected") / _WHOLE_HIRE).alias("expected")
    )
    return totals.toArrow().to_pandas().sort_values(list(_KEYS), ignore_index=True)
