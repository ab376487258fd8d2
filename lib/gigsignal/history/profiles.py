"""The version of each bidder's profile that was in force at the bid."""

import pyarrow as pa

from gigsignal.history.columns import codes, times
from gigsignal.history.ledger import UNKNOWN, Ledger

BID_TIME = "_time"


class Profiles:
    def __init__(self, bids: pa.Table, versions: pa.Table) -> None:
        bidder, owner = codes(bids["contractor_id"], versions["contractor_id"])
        self._versions = versions
        ledger = Ledger(owner, times(versions["valid_from"], UNKNOWN))
        self.row = ledger.latest(bidder, times(bids[BID_TIME], UNKNOWN) + 1)
        """For each bid, the row of that version, or -1."""

    def column(self, name: str) -> pa.ChunkedArray:
        return self._versions[name].take(pa.array(self.row, mask=self.row < 0))
