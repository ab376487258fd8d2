"""What a night has to redo under a published hiring model, and what it keeps."""

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from gigsignal.hiring import drift
from gigsignal.hiring.design import FeatureDesign
from gigsignal.hiring.splits import has_winner, shows_fill
from gigsignal.hiring.tallies import RULES_OF_THUMB
from gigsignal.history.earnings import in_typical_amounts
from gigsignal.history.reach import reached_posts
from gigsignal.inputs.market import Market
from gigsignal.models.results import Rows
from gigsignal.models.splits import FORWARD
from gigsignal.models.stage import PublishedModel
from gigsignal.settings.group import SPLITS
from gigsignal.spark.changed_posts import ChangedPosts, on_posts
from gigsignal.spark.work import WorkFolder

_FILL_MODELS = [f"{name}_probability{when}" for name in ("fill", "hire") for when in ("", "_while_open")]
_MODELS = ["dcm", "clm", "chance", "without_profiles", *RULES_OF_THUMB, *_FILL_MODELS]


def find_changes(work: WorkFolder, earlier: Market, now: Market, design: FeatureDesign) -> ChangedPosts:
    if design.typical_amounts is not None:
        earlier, now = (in_typical_amounts(market, design.typical_amounts) for market in (earlier, now))
    reached = work.store(reached_posts(earlier, now, work.scratch.store), "reached")
    return ChangedPosts.among(reached, now.pools, now.rows["bids"])


def pools_to_describe(pools: DataFrame, changed: ChangedPosts) -> DataFrame:
    """The changed pools, the open ones for `predictions`, and those on which the figures for `new` are measured."""
    reached = changed.ids.select("post_id", F.lit(True).alias("is_reached")).distinct()
    is_unseen = F.col("is_new") | (has_winner() & F.isnull("split")) | (shows_fill() & F.isnull("fill_split"))
    return (
        pools.join(reached, "post_id", "left")
        .where(F.col("is_reached") | F.col("is_open") | is_unseen)
        .drop("is_reached")
    )


def published_metrics(published: PublishedModel) -> Rows:
    rows = published.read("metrics").where(F.col("run_id") == published.run_id)
    return rows.drop("run_id").toArrow().to_pylist()


def of_training(metrics: Rows) -> Rows:
    """The figures that describe the model's training, which every later run repeats."""
    return [row for row in metrics if row["model"] in _MODELS and row["split"] in (*SPLITS, FORWARD)]


def moments_of_all_bids(
    described: pd.DataFrame, metrics: Rows, published: PublishedModel, pools: DataFrame, changed: ChangedPosts
) -> pd.DataFrame:
    """The published run's sums, with those of the pools that were `described` tonight in place of their old ones."""
    assert published.market
    stored, moved = published.parameters, [row for row in metrics if (row["model"], row["split"]) == ("drift", "all")]
    earlier = drift.moments_behind(moved, stored["profile"], published.market.rows["bids"])
    posts = pools.select(*changed.ids.columns).union(changed.ids)
    replaced = on_posts(posts, "posted_at")(published.read("bid_features"))
    gone = drift.moments_of_features(replaced, stored["design"]["attributes"])
    return earlier.sub(gone, fill_value=0).add(described[drift.MOMENTS], fill_value=0)
