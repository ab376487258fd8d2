"""What the published run knows of contractors and employers, arranged so that a pool's histories take little time."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
import pyarrow as pa

from gigsignal.errors import GigsignalError
from gigsignal.hiring.serving_tables import SERVING_CONTRACTS, SERVING_EMPLOYERS, SERVING_PROFILES, SERVING_TABLES
from gigsignal.history.ledger import UNKNOWN
from gigsignal.lake.published import Published
from gigsignal.serving import earlier_posts, employers, track_records
from gigsignal.serving.contracts import Contracts
from gigsignal.serving.numbering import Numbering
from gigsignal.serving.profiles import ProfileVersions
from gigsignal.serving.request import Row
from gigsignal.serving.times import to_micros


class State:
    """Everybody's state or, with `only`, just enough for these contractors' attributes."""

    def __init__(self, published: Published, attributes: Sequence[str], only: Sequence[str] | None = None) -> None:
        check_has_state(published)
        as_of = published.run.row_counts.as_of
        self.as_of = to_micros(datetime.fromisoformat(as_of)) if as_of else None
        people = {} if only is None else {"contractor_id": only}
        bids = published.arrow("bid_scores", track_records.COLUMNS, ("post_id", "contractor_id"), **people)
        contracts = published.arrow(
            SERVING_CONTRACTS.name, [name for name in SERVING_CONTRACTS.columns if name != "run_id"], **people
        )
        profiles = published.arrow(SERVING_PROFILES.name, **people)
        worked_on, bid_on = (_posts_in(table) if people else [] for table in (contracts, bids))
        pools = published.arrow("pools", earlier_posts.COLUMNS, **({"post_id": worked_on + bid_on} if people else {}))
        posted = published.arrow(
            SERVING_EMPLOYERS.name, employers.COLUMNS, **({"post_id": worked_on} if people else {})
        )

        self.contractors = Numbering.of(*(table["contractor_id"] for table in (bids, contracts, profiles)))
        self.posts = earlier_posts.EarlierPosts(pools)
        self.employers = employers.Employers(posted, self.posts)
        del pools, posted
        self._track_records = track_records.TrackRecords(bids, self.contractors, self.posts, self.as_of or 0)
        del bids
        self._contracts = Contracts(contracts, self.contractors, self.posts, self.employers.of_post)
        self._profiles = ProfileVersions(profiles, self.contractors, attributes)
        del contracts, profiles
        pa.default_memory_pool().release_unused()

    def describe(self, post: Row, bids: Sequence[Row]) -> tuple[dict[str, np.ndarray], list[str | None]]:
        """The attributes that come from each bidder's history and profile as of their bid, and their country."""
        undated = UNKNOWN if post["posted_at"] is None else post["posted_at"]
        times = np.array([undated if bid["bid_at"] is None else bid["bid_at"] for bid in bids], np.int64)
        bidders = self.contractors.numbers(bid["contractor_id"] for bid in bids)
        subject = self.posts.subject(post["post_id"], post["category"], post["skills"])
        with np.errstate(invalid="ignore"):
            history = self._contracts.attributes(
                bidders, times, subject, self.employers.ids.number(post["employer_id"])
            )
            history.update(self._track_records.attributes(bidders, times, subject))
        if post["employer_id"] is None:
            history["rehires"][:] = np.nan
        if (times == UNKNOWN).any():
            history = {name: np.where(times == UNKNOWN, np.nan, values) for name, values in history.items()}
        profile, countries = self._profiles.at(bidders, times, post["skills"])
        return history | profile, countries


def check_has_state(published: Published) -> None:
    # Once an output has these tables, `rollback` and `forget` give an earlier run empty ones.
    run = published.run
    if run.format_version < 2 or any(table.name not in run.table_versions for table in SERVING_TABLES):
        raise GigsignalError(
            f"Run {run.run_id} in {published.place} is from an earlier version, which did not publish what a new bid "
            "needs. One `gigsignal score` adds it."
        )


def _posts_in(table: pa.Table) -> list[str]:
    return table["post_id"].cast(pa.string()).to_pylist()
