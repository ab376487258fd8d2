"""Times `load_scorer`, a pool of 20, and `advise` for a bid not yet made, on a simulated market and its output.

python scripts/benchmarks/scorer.py MARKET OUTPUT
"""

import argparse
import resource
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq
from processes import GIB, heading, row

import gigsignal

POOL_SIZE, POOLS = 20, 500


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[Any, np.ndarray]:
    """The result, and the seconds by the clock and of the CPU."""
    before = np.array([time.perf_counter(), time.process_time()])
    result = call(*arguments)
    return result, np.array([time.perf_counter(), time.process_time()]) - before


def main(market: Path, output: Path) -> None:
    settings = gigsignal.load_settings(output=output)
    scorer, seconds = timed(lambda: gigsignal.load_scorer(settings))
    heading("loading, with imports", "seconds", "CPU seconds", "peak GiB")
    row("`load_scorer`", *seconds, f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / GIB:.2f}")

    # Bids are drawn, not bidders, so that the busy ones turn up as often as they do in a real pool.
    bids, lot = pq.read_table(market / "bids.parquet"), np.random.default_rng(0)
    posts = pq.read_table(market / "posts.parquet")
    posts = posts.take(lot.choice(len(posts), POOLS)).to_pylist()
    counts = pc.value_counts(bids["contractor_id"]).flatten()
    by_bids = pd.Series(counts[1].to_numpy(), counts[0].to_numpy()).sort_values(ascending=False)
    drawn = bids.take(lot.choice(len(bids), (POOLS * 3 * POOL_SIZE))).to_pandas()
    drawn = drawn.drop(columns=["post_id", "hired"]).assign(bid_at=scorer.as_of + timedelta(hours=1))
    typical = [drawn.iloc[start::POOLS].drop_duplicates("contractor_id").head(POOL_SIZE) for start in range(POOLS)]
    busiest = [pool.assign(contractor_id=by_bids.index[: len(pool)]) for pool in typical]
    new_posts = [post | {"post_id": "new", "posted_at": scorer.as_of} for post in posts]
    heading(f"a pool of {POOL_SIZE}", "median ms", "99th percentile ms", "median CPU ms", "99th percentile CPU ms")
    for name, pools in {"of typical bidders": typical, "of the busiest bidders": busiest}.items():
        times = [timed(scorer.score, post, pool)[1] for post, pool in zip(new_posts, pools, strict=True)]
        row(name, *1000 * np.percentile(times, [50, 99], axis=0).T.ravel())

    published = gigsignal.open_published(settings)
    post_id = published.table("pools", ["post_id", "size"]).query(f"size == {POOL_SIZE}").post_id.max()
    rivals = published.table("bid_scores", ["contractor_id"], post_id=[post_id]).contractor_id
    others = by_bids[~by_bids.index.astype(str).isin(rivals)]
    middle = others.index[np.searchsorted(others.cumsum(), others.sum() / 2)]
    heading("`advise`", "seconds", "CPU seconds")
    row("for a bid that was made", *timed(gigsignal.advise, published, post_id, rivals.iloc[0])[1])
    for contractor in (middle, others.index[0]):
        seconds = timed(gigsignal.advise, published, post_id, contractor)[1]
        row(f"for a new bid by somebody with {others[contractor]:,} bids", *seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("market", type=Path)
    parser.add_argument("output", type=Path)
    main(**vars(parser.parse_args()))
