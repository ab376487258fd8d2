"""What each pool is used for: by the choice model, by the model of whether posts hire, and in the forward trial."""

from dataclasses import dataclass

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.hiring.country import FOLDS, NO_FOLD
from gigsignal.hiring.model.bidding import Use
from gigsignal.inputs.funnel import TRAINS
from gigsignal.models.splits import Split, count_by, hour_of, uniform

FEWEST_TRIAL_POOLS = 100
_LATER_SHARE, _VALIDATION_SHARE = 0.2, 0.15
_MOST_LATER, _MOST_EARLIER = 10_000, 30_000
"""These limits make the trial cost the same in a market of any size."""


@dataclass(frozen=True)
class Trial:
    """The forward trial learns from posts from Unix hour `first` on, and is judged on posts from `start` on."""

    first: int
    start: int

    @classmethod
    def plan(cls, pools: DataFrame) -> "Trial | None":
        """None if too few of these pools are dated."""
        hours = count_by(pools, hour_of("opened_at")).iloc[::-1]
        newest = hours["count"].cumsum().to_numpy()
        later = min(_LATER_SHARE * hours["count"].sum(), _MOST_LATER)
        if later < FEWEST_TRIAL_POOLS:
            return None
        start = int(np.searchsorted(newest, later))
        first = min(int(np.searchsorted(newest, newest[start] + _MOST_EARLIER)), len(hours) - 1)
        return cls(int(hours.hour.iloc[first]), int(hours.hour.iloc[start]))

    def is_before(self, time: Column | str) -> Column:
        return F.coalesce(hour_of(time) < self.start, F.lit(False))

    def uses(self, seed: int) -> dict[str, Column]:
        """A pool's `Use` in the trial, for both models. It teaches only if its outcome was known before the start."""
        is_earlier, is_later = (hour_of("opened_at") >= hour for hour in (self.first, self.start))
        teaches = F.when(uniform("post_id", seed, "trial") < _VALIDATION_SHARE, Use.VALIDATION).otherwise(Use.TRAIN)
        choice = F.when(is_later, Use.TEST).when(is_earlier & self.is_before("decided_at"), teaches)
        fill = F.when(is_later, Use.TEST).when(is_earlier & self.is_before("settled_at"), Use.TRAIN)
        return {
            "trial_use": F.when(F.col("status") == TRAINS, choice),
            "trial_fill_use": F.when(shows_fill(), fill),
        }


def has_winner() -> Column:
    """Whether a pool can judge who is hired."""
    return (F.col("status") == TRAINS) & (F.col("hires") == 1)


def shows_fill() -> Column:
    """Whether a pool shows how often posts hire. A recent one does not, even with a hire: its like may yet hire too."""
    return F.col("has_settled") & ~F.col("status").isin("a refused bid", "a self-hire")


def fold_of(split: Split, opened_at: str) -> Column:
    fold = F.floor(uniform("post_id", split.seed, "fold") * FOLDS)
    return F.when(split.label("post_id", opened_at) == "train", fold).otherwise(NO_FOLD).cast("int")


def assign_splits(pools: DataFrame, split: Split, published: DataFrame | None = None) -> DataFrame:
    """Adds `split`, `fill_split`, `fold`, `is_new` and `was_decided`. Pools keep their `published` splits."""
    label, pools = split.label("post_id", "opened_at"), pools.withColumn("fold", fold_of(split, "opened_at"))
    if published is None:
        return pools.withColumns(
            {
                "split": F.when(F.col("status") == TRAINS, label),
                "fill_split": F.when(shows_fill(), F.replace(label, F.lit("validation"), F.lit("train"))),
                "is_new": F.lit(False),
                "was_decided": F.lit(True),
            }
        )
    # A table in format 1 has no fill_split.
    fill_split = F.col("fill_split") if "fill_split" in published.columns else F.lit(None).cast("string")
    kept = published.select(
        "post_id", "split", fill_split.alias("fill_split"), "is_new", has_winner().alias("was_decided")
    )
    return pools.join(kept, "post_id", "left").fillna({"is_new": True, "was_decided": False})
