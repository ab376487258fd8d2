"""Merges some posts' new rows into a table that is laid out by time, and keeps that layout.

Time is cut into spans of whole days. A span that holds a changed post is written again as one file, so files neither
grow without end nor pile up. Delta's MERGE would mix the spans that it touches.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import reduce
from itertools import groupby
from operator import or_

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.numerics.time_units import EPOCH
from gigsignal.spark.buckets import spread

_SPANS, _FEWEST_BIDS_IN_A_SPAN = 128, 50_000
_CROWDED = 4
"""A span with this many times the usual number of posts gets a further file."""
_UNDATED = -(2**31)


def on_posts(posts: DataFrame, time: str = "post_posted_at") -> Callable[[DataFrame], DataFrame]:
    """A function that keeps a table's rows on these posts. Delta skips the files from before the earliest of them."""
    first, undated = posts.agg(F.unix_micros(F.min("posted_at")), F.count_if(F.isnull("posted_at"))).collect()[0]
    is_recent = F.lit(False) if first is None else F.col(time) >= F.lit(EPOCH + timedelta(microseconds=first))
    is_near = is_recent | F.isnull(time) if undated else is_recent
    return lambda rows: rows.where(is_near).join(posts.select("post_id"), "post_id", "left_semi")


@dataclass(frozen=True)
class ChangedPosts:
    ids: DataFrame
    """Their `post_id` and `posted_at`. A post whose time has changed is there with both times."""
    span_days: int
    files: dict[int, int]
    """For each span that holds one of them, how many files it gets."""

    @classmethod
    def among(cls, ids: DataFrame, posts: DataFrame, bids: int) -> "ChangedPosts":
        """`posts` are all of the market's, and `bids` is how many bids they have."""
        marked = [
            rows.select(_span("posted_at", 1).alias("day"), F.lit(rows is ids).alias("changed"))
            for rows in (ids, posts)
        ]
        counts = F.count_if(~F.col("changed")).alias("posts"), F.bool_or("changed").alias("changed")
        days = marked[0].union(marked[1]).groupBy("day").agg(*counts).toArrow().to_pandas()
        dated, spans = days.day[days.day != _UNDATED], min(_SPANS, max(1, bids // _FEWEST_BIDS_IN_A_SPAN))
        # A power of two seldom changes as the market grows, so tonight's spans are last night's files.
        span_days = 2 ** int(math.log2(max(1, (dated.max() - dated.min()) / spans))) if len(dated) else 1
        by_span = days.groupby((days.day // span_days).where(days.day != _UNDATED, _UNDATED)).sum()
        files = 1 + by_span.posts[by_span.changed > 0] * spans // max(1, _CROWDED * days.posts.sum())
        return cls(ids, span_days, {int(span): int(count) for span, count in files.items()})

    def own(self, rows: DataFrame) -> DataFrame:
        """The rows of these posts."""
        return self._joined(rows, "left_semi")

    def merged(self, stored: DataFrame, rows: DataFrame, time: str = "posted_at") -> tuple[DataFrame, Column]:
        """All the rows of the changed spans, from the `stored` table and the posts' new `rows`, and their condition."""
        if not self.files:
            return rows, F.lit(False)
        is_replaced = self._covers(time)
        kept = self._joined(stored.where(is_replaced), "left_anti")
        places, count = [], 0
        for span, files in self.files.items():
            places += [F.lit(span), F.lit([count, files])]
            count += files
        place = F.create_map(*places)[_span(time, self.span_days)]
        file = place[0] + F.pmod(F.xxhash64("post_id"), place[1])
        together = kept.unionByName(rows, allowMissingColumns=True)
        return spread(together, file, count).select(*together.columns), is_replaced

    def _covers(self, time: str) -> Column:
        """Whether a row lies in a changed span. Delta can tell this of a whole file, from its log."""
        conditions = [F.col(time).isNull()] if _UNDATED in self.files else []
        dated = sorted(self.files.keys() - {_UNDATED})
        for _, run in groupby(enumerate(dated), lambda pair: pair[1] - pair[0]):
            spans = [span for _, span in run]
            start, end = (EPOCH + timedelta(days=span * self.span_days) for span in (spans[0], spans[-1] + 1))
            conditions.append((F.col(time) >= F.lit(start)) & (F.col(time) < F.lit(end)))
        return reduce(or_, conditions) if conditions else F.lit(False)

    def _joined(self, rows: DataFrame, how: str) -> DataFrame:
        # Refused bids may have no post, and count as one.
        ids = self.ids.select(F.col("post_id").alias("_changed"))
        return rows.join(ids, F.col("post_id").eqNullSafe(F.col("_changed")), how)


def _span(time: str, days: int) -> Column:
    return F.coalesce(F.floor(F.unix_date(F.col(time).cast("date")) / days).cast("int"), F.lit(_UNDATED))
