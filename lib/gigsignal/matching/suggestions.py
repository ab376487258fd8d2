"""Each open post's invitations, as of the market's today."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.scaling import per_bid
from gigsignal.inputs.market import Market
from gigsignal.matching.attributes import candidate_attributes, categories
from gigsignal.matching.candidates import CANDIDATES, Candidates, find_candidates
from gigsignal.matching.model import MatchingModel
from gigsignal.matching.reasons import reasons
from gigsignal.matching.retrieval import Retrieval, today
from gigsignal.matching.tables import INVITATIONS
from gigsignal.matching.trial import ranks_within_pools
from gigsignal.reputation.lookup import expected_ratings
from gigsignal.settings.matching import MatchingSettings
from gigsignal.spark.changed_posts import on_posts
from gigsignal.spark.sql_text import ddl

COLUMNS = INVITATIONS.types("post_id", "contractor_id", "rank", "probability", "reason")
COLUMNS |= {"is_newcomer": "boolean", "skills": "array<string>"}


def suggest(market: Market, model: MatchingModel, settings: MatchingSettings) -> DataFrame:
    """Rows of `COLUMNS`."""
    limit = settings.max_per_contractor
    top = CANDIDATES if limit else settings.top

    def rank(posts: pa.Table, places: pa.Table) -> Iterator[pa.Table]:
        return (best_of(found, model, top) for found in find_candidates(posts, places, beside_named=True))

    pools = market.pools.where("is_open")
    posts = pools.select("post_id", "category_key", "skills", "employer_id", F.lit(0).alias("cut"))
    retrieval = Retrieval(market, model.memory, [today(market)])
    bidders = on_posts(pools)(market.every_bid).select("post_id", "contractor_id").distinct()
    ranked = retrieval.map_posts(rank, ddl(COLUMNS), posts, bidders, market.funnel.open_posts)
    return within_limit(ranked, limit, settings.top) if limit else ranked


def best_of(found: Candidates, model: MatchingModel, top: int) -> pa.Table:
    """Those who have bid keep their part of the probability, but are not suggested."""
    pools = Pools.of(found.sizes, candidate_attributes(found), category=categories(found))
    probability = model.found_share * model.choice_probabilities(pools)
    ranks = ranks_within_pools(np.where(found.is_named, -1, probability), found.sizes)
    rows, post = np.flatnonzero((ranks <= top) & ~found.is_named), per_bid(np.arange(len(pools)), found.sizes)
    rows = rows[np.lexsort((ranks[rows], post[rows]))]
    return pa.table(
        {
            "post_id": found.posts["post_id"].take(post[rows]),
            "contractor_id": found.ids.take(rows),
            "rank": ranks[rows],
            "probability": probability[rows],
            "reason": pa.array(reasons(found, rows, model.memory.bid_days), pa.string()),
            "is_newcomer": (found.overall["market_all_hires"] + found.overall["contracts"])[rows] == 0,
            "skills": found.posts["skills"].take(post[rows]),
        }
    )


def within_limit(ranked: DataFrame, limit: int, top: int) -> DataFrame:
    """Each contractor keeps the posts that rank them highest. A lot breaks ties, so that alike posts share people."""
    theirs = Window.partitionBy("contractor_id").orderBy("rank", F.xxhash64("post_id", "contractor_id"))
    kept = ranked.withColumn("turn", F.row_number().over(theirs)).where(F.col("turn") <= limit).drop("turn")
    return without_gaps(kept).where(F.col("rank") <= top)


def without_gaps(invitations: DataFrame) -> DataFrame:
    return invitations.withColumn("rank", F.row_number().over(Window.partitionBy("post_id").orderBy("rank")))


def with_expected_ratings(tables: Mapping[str, DataFrame], reputation_model_id: str) -> DataFrame:
    invitations, pair = tables[INVITATIONS.name], ["post_id", "contractor_id"]
    rated = expected_ratings(invitations.select(*pair, "skills"), tables.__getitem__, reputation_model_id)
    # Grouping shows Spark that the join adds no rows. It then skips the join for the audit, which reads no rating.
    rated = rated.groupBy(*pair).agg(F.max("expected_rating").alias("expected_rating"))
    return invitations.drop("expected_rating").join(rated, pair, "left")
