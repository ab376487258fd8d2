"""Train, validation and test splits that no row order or partition count can change."""

from dataclasses import dataclass

import pandas as pd
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.errors import InputError
from gigsignal.settings.group import Shares, SplitBy

FORWARD = "forward"
"""The split, in `metrics`, of a forward trial."""
_SECONDS_IN_AN_HOUR = 3600


def uniform(key: Column | str, seed: int, purpose: str) -> Column:
    """A number in [0, 1) that depends only on the key, the seed and what it is drawn for."""
    return F.pmod(F.xxhash64(F.lit(f"{purpose}:{seed}"), key), F.lit(2**40)) / 2**40


@dataclass(frozen=True)
class Split:
    """Where training and validation end: on a uniform hash of the key, or in Unix hours. Stored with a model."""

    by: SplitBy
    seed: int
    train_end: float
    validation_end: float

    @classmethod
    def plan(cls, rows: DataFrame, time: str, by: SplitBy, shares: Shares, seed: int) -> "Split":
        ends = [shares[0], shares[0] + shares[1]]
        if by == "time":
            hours = count_by(rows, hour_of(time))
            if hours.empty:
                raise InputError(f"split_by: time needs {time}, and no row has it. Use split_by: hash.")
            reached = hours["count"].cumsum() / hours["count"].sum()
            ends = [float(hours.hour[reached >= min(end, 1) - 1e-9].iloc[0] + 1) for end in ends]
        return cls(by, seed, ends[0], ends[1])

    def label(self, key: Column | str, time: Column | str) -> Column:
        """`train`, `validation` or `test`; null where a split by time meets a row without one."""
        position = hour_of(time) if self.by == "time" else uniform(key, self.seed, "split")
        return (
            F.when(position < self.train_end, "train")
            .when(position < self.validation_end, "validation")
            .when(position.isNotNull(), "test")
        )


def count_by(rows: DataFrame, hour: Column) -> pd.DataFrame:
    """`count` by rising `hour`. It gives exact quantiles, and its size is bounded by the calendar."""
    return rows.groupBy(hour.alias("hour")).count().dropna().toPandas().sort_values("hour")


def hour_of(time: Column | str) -> Column:
    return F.floor(F.unix_seconds(time) / _SECONDS_IN_AN_HOUR)
