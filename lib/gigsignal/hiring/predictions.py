"""The table `predictions`: what is added to it tonight, and how what it holds is judged."""

from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from gigsignal.hiring import evaluation, tallies
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.scores import tally_totals
from gigsignal.hiring.splits import has_winner, shows_fill
from gigsignal.history.columns import codes, numbers
from gigsignal.inputs.market import Market
from gigsignal.models.results import Amendment, Rows, as_rows
from gigsignal.models.stage import PublishedModel
from gigsignal.models.track import LIVE
from gigsignal.spark.buckets import bucket_count, hash_bucket, map_arrow_buckets
from gigsignal.spark.sql_text import ddl


def kept_for(days: int, as_of: datetime | None) -> Amendment:
    """Adds tonight's rows, and drops those that are older than `days`. Without a today, only tonight's stay."""

    def amend(_: DataFrame, rows: DataFrame, run_id: str) -> tuple[DataFrame, Column]:
        if as_of is None:
            return rows, F.lit(True)
        time = F.col("as_of")
        is_tonights = (time == F.lit(as_of)) & (F.col("run_id") == run_id)
        return rows, time.isNull() | (time < F.lit(as_of - timedelta(days=days))) | is_tonights

    return amend


def judge(market: Market, previous: PublishedModel) -> Rows:
    """Judges who is hired by the last predictions for pools that have closed, and whether anybody is by the first.

    The last would flatter the chances all told, because a post that is about to lapse is known to be.
    """
    earlier = previous.read("pools")
    was_open = earlier.where("is_open AND split IS NULL AND fill_split IS NULL").select(
        "post_id", F.lit(True).alias("was_open")
    )
    has_settled_since = F.col("was_open") | (F.col("settled_at") > F.lit(previous.as_of).cast("timestamp"))
    pools = market.pools.join(was_open, "post_id", "left").select(
        "post_id",
        (F.col("was_open") & has_winner()).alias("was_decided"),
        (has_settled_since & shows_fill()).alias("has_settled"),
        (F.col("hires") > 0).alias("has_hired"),
    )
    pools = pools.where("was_decided OR has_settled")
    trained = previous.read("models").select("model_id", "trained_as_of")
    predictions = previous.read("predictions").join(F.broadcast(trained), "model_id", "left")
    predictions = predictions.where(~(F.col("trained_as_of") > F.col("as_of")).eqNullSafe(True))
    first = F.min(F.struct("as_of", "run_id")).over(Window.partitionBy("post_id"))["run_id"]
    rows = predictions.join(pools, "post_id").withColumns(
        {
            "is_last": (F.col("was_decided") & (F.col("run_id") == previous.run_id)).eqNullSafe(True),
            "is_first": (
                F.col("has_settled") & (F.col("run_id") == first) & F.isnotnull("fill_probability")
            ).eqNullSafe(True),
        }
    )
    hires = market.hires.select("post_id", "contractor_id", "hired")
    rows = rows.where("is_last OR is_first").join(hires, ["post_id", "contractor_id"], "left").fillna({"hired": False})
    family, trained_on = previous.row["family"], previous.parameters["design"]["attributes"]
    attributes = [name for name in tallies.RULE_ATTRIBUTES if name in trained_on]
    count = bucket_count(market.rows["bids"] // 20)
    sums = map_arrow_buckets(
        lambda own: _tally(own, family, attributes),
        ddl(tallies.COLUMNS),
        rows.drop("as_of", "trained_as_of"),
        hash_bucket("post_id", count),
        count,
    )
    metrics = evaluation.metric_rows(tally_totals(sums, attributes), family)
    return as_rows([row for row in metrics if row["model"] != "dcm" or family == "dcm"])


def _tally(rows: pa.Table, family: str, attributes: list[str]) -> pa.Table:
    tally, rows = (
        tallies.Tally(LIVE, tallies.quantities(attributes)),
        rows.sort_by([("post_id", "ascending"), ("contractor_id", "ascending")]),
    )
    first, last = rows.filter(rows["is_first"]), rows.filter(rows["is_last"])
    posts = first.take(np.unique(codes(first["post_id"])[0], return_index=True)[1])
    found = [
        *tally.chances("fill_probability", numbers(posts["fill_probability"]), numbers(posts["has_hired"])),
        *tally.chances("hire_probability", numbers(first["hire_probability"]), numbers(first["hired"])),
    ]
    if len(last):
        (post,) = codes(last["post_id"])
        sizes, starts, won = (
            np.bincount(post),
            np.unique(post, return_index=True)[1],
            np.flatnonzero(numbers(last["hired"])),
        )
        # A pool is judged if its hire had bid by then and had a rival, as `probability` supposes.
        winner = np.full(len(sizes), -1)
        winner[post[won]] = won - starts[post[won]]
        values = np.array([numbers(last[name]) for name in attributes]).reshape(len(attributes), len(last)).T
        pools = Pools.of(sizes, values, np.where(sizes > 1, winner, -1))
        # Somebody may have been forgotten since.
        chances = {
            name: _renormalised(numbers(last[column]), post)
            for name, column in (("dcm", "probability"), ("clm", "clm_probability"))
        }
        found += tally.choices(
            family,
            attributes,
            pools,
            chances,
            pa.repeat("", len(sizes)),
            tallies.groups_of(last["post_id"].take(starts)),
        )
    return pa.concat_tables([tallies.NO_TALLIES, *found])


def _renormalised(chances: np.ndarray, post: np.ndarray) -> np.ndarray:
    return chances / np.maximum(np.bincount(post, chances), np.finfo(float).tiny)[post]
