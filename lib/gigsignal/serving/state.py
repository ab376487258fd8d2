"""What the published run knows of contractors and employers, arranged so that a pool's histories take little time."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import pyarrow as pa

from gigsignal.history.ledger import UNKNOWN
from gigsignal.lake.published import Published
from gigsignal.serving.contracts import Contracts
from gigsignal.serving.earlier_posts import EarlierPosts
from gigsignal.serving.employers import Employers
from gigsignal.serving.numbering import Numbering
from gigsignal.serving.profiles import ProfileVersions
from gigsignal.serving.request import Row
from gigsignal.serving.state_tables import read_state_tables
from gigsignal.serving.times import to_micros
from gigsignal.serving.track_records import TrackRecords


class State:
    def __init__(self, tables: dict[str, pa.Table], attributes: Sequence[str], as_of: int | None) -> None:
        """It empties `tables` as it goes, so that each one's memory is free as soon as it has been used."""
        self.as_of = as_of
        # Arrow, numpy and the compiled code all release Python's lock, so a second thread saves seconds.
        with ThreadPoolExecutor(1) as beside:
            posts = beside.submit(EarlierPosts, tables.pop("pools"))
            people = (tables[name]["contractor_id"] for name in ("bids", "contracts", "profiles"))
            self.contractors = Numbering.of(*people)
            self._profiles = ProfileVersions(tables.pop("profiles"), self.contractors, attributes)
            self.posts = posts.result()
            track_records = beside.submit(TrackRecords, tables.pop("bids"), self.contractors, self.posts, as_of or 0)
            self.employers = Employers(tables.pop("employers"), self.posts)
            self._contracts = Contracts(tables.pop("contracts"), self.contractors, self.posts, self.employers.of_post)
            self._track_records = track_records.result()
        pa.default_memory_pool().release_unused()

    @classmethod
    def read(cls, published: Published, attributes: Sequence[str], only: Sequence[str] | None = None) -> "State":
        """Everybody's state or, with `only`, just enough for these contractors' attributes."""
        as_of = published.run.row_counts.as_of
        return cls(
            read_state_tables(published, only), attributes, to_micros(datetime.fromisoformat(as_of)) if as_of else None
        )

    def describe(self, post: Row, bids: Sequence[Row]) -> tuple[dict[str, np.ndarray], list[str | None]]:
        """The attributes that come from each bidder's history and profile as of their bid, and their country."""
        undated = UNKNOWN if post["posted_at"] is None else post["posted_at"]
        times = np.array([undated if bid["bid_at"] is None else bid["bid_at"] for bid in bids], np.int64)
        bidders = self.contractors.numbers([bid["contractor_id"] for bid in bids])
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
