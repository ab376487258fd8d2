"""Judges the published invitations by the bids and hires that have come since, and says when they have gone wrong."""

import math
from collections.abc import Iterator

from pyspark.sql import functions as F

from gigsignal.inputs.market import Market
from gigsignal.matching.figures import hit_rates
from gigsignal.matching.tables import INVITATIONS, PLACEMENTS, RANKER, RULE, SAME_TEN, TOP_N
from gigsignal.models.results import Rows
from gigsignal.models.stage import PublishedModel
from gigsignal.models.track import LIVE, Figures, Track, is_beyond_chance
from gigsignal.numerics.bootstrap import GROUPS
from gigsignal.spark.buckets import hash_bucket
from gigsignal.spark.changed_posts import on_posts

_SHARE_KEPT = 0.5
"""Those who bid late are harder to foresee than a new post's bidders, so only a loss of half the hits counts."""


def judge(market: Market, previous: PublishedModel) -> Rows:
    """A hire counts if their bid came after the previous run, because nobody who had bid by then was suggested."""
    if previous.as_of is None:
        return []
    family, invitations = previous.row["family"], previous.read(INVITATIONS.name)
    were_open = previous.read("pools").where("is_open").select("post_id", "posted_at", "size")
    is_later = (F.col("bid_at") > F.lit(previous.as_of)) | (F.col("size") == 0)
    later = on_posts(were_open)(market.bids).select("post_id", "contractor_id", "hired", "bid_at")
    later = later.join(were_open.select("post_id", "size"), "post_id").where(is_later)
    favourites = invitations.groupBy("contractor_id").agg(F.round(F.sum("probability"), 9).alias("total"))
    favourites = favourites.orderBy(F.desc("total"), "contractor_id").limit(max(TOP_N))
    ranks = invitations.select("post_id", "contractor_id", "rank")
    later = later.join(ranks, ["post_id", "contractor_id"], "left").join(favourites, "contractor_id", "left")

    hired, rank = F.col("hired"), F.col("rank")
    hits = {f"{family} hire_in_{n}": hired & (rank <= n) for n in TOP_N} | {
        f"{SAME_TEN} hire_in_10": hired & F.isnotnull("total")
    }
    counts = {name: F.count_distinct(F.when(hit, F.col("post_id"))) for name, hit in (hits | {"posts": hired}).items()}
    counts |= {"bids": F.count("*"), "foreseen": F.count_if(rank <= max(TOP_N))}
    groups = later.groupBy(hash_bucket("post_id", GROUPS).alias("group"))
    groups = groups.agg(*(count.alias(name) for name, count in counts.items())).toPandas().sort_values("group")
    if groups.empty:
        return []
    bids = {"later_bids": groups.bids.sum(), "later_bids_in_top_10": groups.foreseen.sum() / groups.bids.sum()}
    rows = [{"model": family, "split": LIVE, "metric": name, "value": float(value)} for name, value in bids.items()]
    groups = groups[groups.posts > 0]
    return rows + (hit_rates(groups[list(hits)], groups.posts, family, LIVE) if len(groups) else [])


def alerts(track: Track) -> Iterator[str]:
    live, expected = track.live(PLACEMENTS), track.expected(PLACEMENTS)
    if not (live and expected):
        return
    found, usual = _first_ten(live), _first_ten(expected)
    least = _SHARE_KEPT * usual
    if is_beyond_chance(least - found, math.sqrt(least * (1 - least)), live.cases):
        yield (
            f"The invitations' accuracy has fallen. Of {live.cases:,} hires {live.since}, {found:.1%} had been among "
            f"the first ten suggested, against {usual:.1%} in the forward trial. Check that the bids and their ids "
            "are exported as before. If they are, train again with `gigsignal run`."
        )


def _first_ten(figures: Figures) -> float:
    """Where there is a ranker, the rule is only its baseline."""
    return figures.of(RANKER if (RANKER, "hire_in_10") in figures.values else RULE, "hire_in_10")
