"""Finds posts' candidates in two shuffles: by contractor to make each topic's list, then by post to unite its lists."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, timedelta

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from gigsignal.history.profiles import BID_TIME
from gigsignal.inputs.market import Market
from gigsignal.matching import lists
from gigsignal.matching.cuts import Memory
from gigsignal.matching.topics import TopicKind
from gigsignal.numerics.time_units import DAY, EPOCH
from gigsignal.settings.input_tables import SKILL_SEPARATOR
from gigsignal.spark.buckets import bucket_count, hash_bucket, map_bucket_pairs
from gigsignal.spark.sql_text import ddl

_POSTS_PER_BUCKET = 5000


@dataclass(frozen=True)
class Retrieval:
    market: Market
    memory: Memory
    cuts: Sequence[int]

    def map_posts(
        self,
        function: Callable[[pa.Table, pa.Table], Iterator[pa.Table]],
        schema: str,
        pools: DataFrame,
        named: DataFrame,
        about_posts: int,
    ) -> DataFrame:
        """Calls `function` on the executors with a bucket of posts, and the places on the lists of their topics.

        Each of `pools` has the number of its `cut`. It gains `topics`, and the contractors `named` for it.
        """
        count = 2 * math.ceil(max(about_posts, 1) / _POSTS_PER_BUCKET / 2)
        pools = pools.withColumns({"topics": _topics(), "bucket": hash_bucket("post_id", count).cast("int")})
        posts = pools.join(
            named.groupBy("post_id").agg(F.collect_list("contractor_id").alias("named")), "post_id", "left"
        )
        asked = pools.select("cut", "bucket", F.inline("topics")).groupBy("cut", "topic", "kind", "name")
        places = self._lists(asked.agg(F.collect_set("bucket").alias("buckets")))

        def run(posts: pa.Table, places: pa.Table) -> pa.Table:
            found = list(function(posts, places)) if len(posts) else []
            # Spark takes a table with no rows and no columns for any schema.
            return pa.concat_tables(found) if found else pa.table({})

        return map_bucket_pairs(run, schema, (posts, places), F.col("bucket"), count)

    def _lists(self, asked: DataFrame) -> DataFrame:
        market, memory, cuts = self.market, self.memory, list(self.cuts)
        count = bucket_count(memory.bids)
        of_contractor = hash_bucket("contractor_id", count).cast("int").alias("part")
        bids = opened_since(market, at(cuts[0] - memory.bid_days * DAY)).select(
            of_contractor,
            *("contractor_id", "post_category", "post_skills", "post_employer_id"),
            *("hired", "pool_opened_at", "pool_decided_at"),
            # A bid that is dated before its post would otherwise be part of that post's own history.
            F.greatest("bid_at", "pool_opened_at").alias(BID_TIME),
        )
        is_recent = F.greatest("ended_at", "rated_at") >= at(cuts[0] - memory.contract_days * DAY)
        skills = F.array_join("skills", SKILL_SEPARATOR).alias("skills")
        # Spark groups two frames at most, so these three travel as one.
        contracts, profiles, topics = (
            market.contracts.where(is_recent).select(of_contractor, "contractor_id", "ended_at", "rated_at", "rating"),
            market.contractors.select(of_contractor, "contractor_id", "valid_from", skills),
            asked.withColumn("part", F.explode(F.sequence(F.lit(0), F.lit(count - 1)))),
        )
        others = contracts.withColumn("source", F.lit(0))
        for source, rows in enumerate((profiles, topics), 1):
            others = others.unionByName(rows.withColumn("source", F.lit(source)), allowMissingColumns=True)

        def run(bids: pa.Table, others: pa.Table) -> pa.Table:
            contracts, profiles, topics = (others.filter(pc.field("source") == source) for source in range(3))
            return lists.Records(bids, contracts, profiles, topics).lists(cuts, memory, count)

        return map_bucket_pairs(run, ddl(lists.COLUMNS), (bids, others), F.col("part"), count)


def opened_since(market: Market, time: Column) -> DataFrame:
    """The bids of posts that opened at this time or later. Delta skips files by the first condition."""
    posted_at = F.col("post_posted_at")
    return market.bids.where(((posted_at >= time) | posted_at.isNull()) & (F.col("pool_opened_at") >= time))


def at(microseconds: int) -> Column:
    return F.timestamp_micros(F.lit(microseconds))


def today(market: Market) -> int:
    """The cut that sees everything up to and including the market's latest event."""
    as_of = market.as_of or EPOCH
    return (as_of.replace(tzinfo=as_of.tzinfo or UTC) - EPOCH) // timedelta(microseconds=1) + 1


def _topics() -> Column:
    def topic(kind: TopicKind, name: Column) -> Column:
        number = F.lit(int(kind))
        return F.struct(F.xxhash64("cut", number, name).alias("topic"), number.alias("kind"), name.alias("name"))

    skills = F.coalesce("skills", F.array().cast("array<string>"))
    single = F.array(
        topic(TopicKind.MARKET, F.lit("")),
        topic(TopicKind.CATEGORY, F.col("category_key")),
        topic(TopicKind.SKILL_SET, F.array_join(skills, SKILL_SEPARATOR)),
        topic(TopicKind.EMPLOYER, F.col("employer_id")),
    )
    named = F.filter(single, lambda own: own["name"].isNotNull())
    return F.concat(named, F.transform(skills, lambda skill: topic(TopicKind.SKILL, skill)))
