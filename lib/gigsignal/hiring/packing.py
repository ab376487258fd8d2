"""Finishes the attributes that depend on the pool, scales them within it, and packs a bucket of pools into blocks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gigsignal.hiring.blocks import BID_COLUMNS, POOLS_PER_BLOCK, POST_COLUMNS, PoolBlock
from gigsignal.hiring.country import CountryMatch
from gigsignal.hiring.labels import from_feature
from gigsignal.hiring.model.bidding import Bidding
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.paper_country import PaperCountryMatch
from gigsignal.hiring.price import price_budget
from gigsignal.history.columns import numbers
from gigsignal.numerics.time_units import DAY
from gigsignal.settings.attributes import BY_COUNTRY
from gigsignal.settings.own_columns import OwnColumn
from gigsignal.spark.buckets import BUCKET

FROM_POOL = (*BY_COUNTRY, "price_budget", "hours_after_post")
"""The attributes that need the post as well as the bid. All others are columns of one or the other."""

Countries = CountryMatch | PaperCountryMatch


def pack_pools(
    posts: pa.Table, bids: pa.Table, attributes: Sequence[str], country: Countries, trial_country: Countries | None
) -> Iterator[PoolBlock]:
    posts = posts.sort_by([("part", "ascending"), ("_order", "ascending")])
    pool_of = pc.index_in(bids["post_id"], posts["post_id"].combine_chunks()).to_numpy()
    by_hash = np.argsort(bids["_order"].to_numpy())
    order = by_hash[np.argsort(pool_of[by_hash].astype(np.min_scalar_type(len(posts))), kind="stable")]
    pool_of, columns = pool_of[order], dict[str, np.ndarray]()
    for name in {*attributes, *{"price"}.intersection(bids.column_names)}.difference(FROM_POOL):
        column = OwnColumn.behind(name)
        table, rows = (posts, pool_of) if column.table == "posts" else (bids, order)
        columns[name] = from_feature(name, table[column.feature])[rows]
    labels = bids.select(["contractor_id", "hired", "bid_at", "_country", "_completed"]).take(order)
    bids = labels.rename_columns([*BID_COLUMNS, "completed"])

    category, bid_at = posts["category_key"].fill_null("").to_numpy(), _micros(bids["bid_at"])
    columns["hours_after_post"] = (bid_at - _micros(posts["posted_at"])[pool_of]) * 24 / DAY
    if "price" in columns:
        columns["price"][posts["mixed_currencies"].to_numpy()[pool_of]] = np.nan
    if "price_budget" in attributes:
        columns["price_budget"] = price_budget(columns["price"], numbers(posts["budget_min"])[pool_of])
    if "same_country" in attributes:
        columns["same_country"] = numbers(pc.equal(posts["employer_country"].take(pool_of), bids["country"]))
    trial_match = np.zeros(len(bids))
    if "country_match" in attributes:
        of_post = {"category": category, "employer_country": posts["employer_country"].to_numpy()}
        pairs = pd.DataFrame({name: pd.Categorical(values)[pool_of] for name, values in of_post.items()})
        bidder_country = bids["country"].dictionary_encode().to_pandas()
        pairs = pairs.assign(country=bidder_country, fold=posts["fold"].to_numpy()[pool_of])
        columns["country_match"] = country.of(pairs)
        if trial_country and (posts["trial_use"].to_numpy() | posts["trial_fill_use"].to_numpy()).any():
            trial_match = trial_country.of(pairs)

    sizes, hired = np.bincount(pool_of), bids["hired"].fill_null(False).to_numpy()
    starts = np.append(0, np.cumsum(sizes))
    won = np.flatnonzero(hired & posts["has_winner"].to_numpy()[pool_of])
    winner, completed = np.full(len(posts), -1), np.zeros(len(posts), bool)
    winner[pool_of[won]], completed[pool_of[won]] = won - starts[pool_of[won]], bids["completed"].to_numpy()[won]
    about_pools = (winner, category, numbers(posts["budget"]), posts["hourly"].fill_null(False).to_numpy(), completed)
    bid_day = np.fmax(bid_at / DAY - posts["opened"].to_numpy()[pool_of], 0)
    of_posts = {
        field.name: posts[field.name].to_numpy() for field in fields(Bidding) if field.name in posts.schema.names
    }
    bidding = Bidding(hired=hired, bid_day=bid_day, trial_country_match=trial_match, **of_posts)

    for first, end in _block_bounds(posts["part"].to_numpy()):
        own = slice(starts[first], starts[end])
        values = np.array([columns[name][own] for name in attributes]).T
        yield PoolBlock(
            part=posts["part"][first].as_py(),
            number=posts["_order"][first].as_py() % 2**63,
            bucket=posts[BUCKET][first].as_py(),
            pools=Pools.of(sizes[first:end], values, *(array[first:end] for array in about_pools)),
            bidding=bidding.select(slice(first, end), own),
            values=values,
            posts=posts.select(list(POST_COLUMNS))[first:end],
            bids=bids.select(list(BID_COLUMNS))[own],
        )


def _micros(times: pa.ChunkedArray) -> np.ndarray:
    """Floats, with NaN for null."""
    return times.cast(pa.int64()).cast(pa.float64(), safe=False).to_numpy()


def _block_bounds(parts: np.ndarray) -> Iterator[tuple[int, int]]:
    """Cuts each part's consecutive pools into blocks of about equal size."""
    _, firsts, counts = np.unique(parts, return_index=True, return_counts=True)
    for first, count in zip(firsts, counts, strict=True):
        yield from pairwise(
            np.linspace(first, first + count, math.ceil(count / POOLS_PER_BLOCK) + 1, dtype=int).tolist()
        )
