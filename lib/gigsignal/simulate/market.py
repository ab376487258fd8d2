"""A marketplace with known truth, simulated week by week and written in the input layout."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa

from gigsignal.errors import GigsignalError, SettingsError
from gigsignal.simulate import hiring
from gigsignal.simulate.bidding import NOBODY, Bidders, draw_posts
from gigsignal.simulate.catalogue import WEEK, WEEKS
from gigsignal.simulate.columns import take
from gigsignal.simulate.files import write_market
from gigsignal.simulate.history import History
from gigsignal.simulate.people import draw_contractors, draw_employers
from gigsignal.simulate.tables import encode
from gigsignal.simulate.work import ContractSimulator

MAX_POSTS = 10_000_000
"""A little above this, a contractor, an employer and a time no longer fit in the history's int64 sort key."""


def simulate(
    output: Path, posts: int, seed: int = 0, file_format: Literal["parquet", "csv"] = "parquet"
) -> dict[str, int]:
    """Writes posts, bids, contractors and contracts to `output`, and their truth to `output/truth`.

    Returns the rows of each of the four tables. Replaces an earlier simulated market, and nothing else.
    """
    if not 1 <= posts <= MAX_POSTS:
        raise SettingsError(f"--posts must be between 1 and {MAX_POSTS:,}, not {posts:,}.")
    if seed < 0:
        raise SettingsError(f"--seed must be 0 or more, not {seed}.")
    if file_format not in ("parquet", "csv"):
        raise SettingsError(f"The file format must be parquet or csv, not {file_format!r}.")
    try:
        return write_market(Path(output), _simulate_weeks(np.random.default_rng(seed), posts), file_format)
    except OSError as error:
        raise GigsignalError(f"Cannot write a market to {output} (--output): {error}") from error


def _simulate_weeks(rng: np.random.Generator, post_count: int) -> Iterator[tuple[str, pa.Table]]:
    """Yields (table, rows) as the weeks pass."""
    contractor_count, employer_count = 200 + post_count // 8, 1 + post_count // 4
    contractors, employers = draw_contractors(rng, contractor_count), draw_employers(rng, employer_count)
    yield "contractors", encode("contractors", contractors | {"contractor_id": np.arange(contractor_count)})

    bidders, simulator = Bidders(contractors), ContractSimulator(rng, contractors)
    history, last_hire = History(employer_count), np.full(employer_count, NOBODY)
    growth = np.linspace(1, 2, WEEKS)
    weekly_posts = rng.multinomial(post_count, growth / growth.sum())
    for week, (count, so_far) in enumerate(zip(weekly_posts, np.cumsum(weekly_posts), strict=True)):
        simulator.pass_week(rng)
        if count == 0:
            continue
        posts = draw_posts(rng, employers, count, week * WEEK) | {"post_id": np.arange(so_far - count, so_far)}
        bids = bidders.draw_bids(rng, posts, last_hire[posts["employer_id"]])
        bids |= history.as_of(bids)
        bids |= hiring.appraise(bids)
        bids["probability"] = hiring.probabilities(bids, bids["pool"])
        bids["hired"] = hiring.draw_hires(rng, bids["probability"], bids["pool"])
        contracts = simulator.draw_contracts(rng, take(bids, bids["hired"]))
        history.record(contracts)
        last_hire[contracts["employer_id"]] = contracts["contractor_id"]

        yield "posts", encode("posts", posts | {"price_type": posts["hourly"]})
        for table, rows in (("bids", bids), ("contracts", contracts)):
            yield table, encode(table, rows)
            yield f"truth/{table}", encode(f"truth/{table}", rows)
