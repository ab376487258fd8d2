"""How far a pool's bidding has come, which is what the model of whether posts hire reads besides its attributes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from gigsignal.hiring.model.bidding import Bidding
from gigsignal.history.ledger import UNKNOWN
from gigsignal.numerics.time_units import DAY, SECOND
from gigsignal.serving.attributes import floats
from gigsignal.serving.request import Row
from gigsignal.serving.state import State

_ONLY_FOR_TRAINING = {field.name: np.zeros(1) for field in fields(Bidding)}


def opened_at(post: Row, bids: Sequence[Row]) -> int | None:
    return min(_known(bid["bid_at"] for bid in bids), default=None) if post["posted_at"] is None else post["posted_at"]


@dataclass(frozen=True)
class Progress:
    """Follows `inputs.closing.Closing`, for one post."""

    state: State
    has_closed_at: bool
    open_days: float

    def bidding(self, post: Row, bids: Sequence[Row], as_of: int | None) -> Bidding:
        """Without `as_of`, today is what a run would take: the latest time in its input, this pool included."""
        bid_times, opened = _known(bid["bid_at"] for bid in bids), opened_at(post, bids)
        events = _known([post["posted_at"], *bid_times])
        today = max(_known([self.state.as_of if as_of is None else as_of, *events]), default=None)
        if self.has_closed_at or post["closed_at"] is not None:
            settled_at = None if post["closed_at"] is None else max([post["closed_at"], *bid_times])
            is_open = settled_at is None or (today is not None and settled_at > today)
        else:
            settled_at = max(events) + round(self.open_days * 86_400) * SECOND if events else None
            is_open = settled_at is not None and settled_at > (today or 0) and not any(bid["hired"] for bid in bids)

        moment, own_row = (
            min(_known([settled_at, today]), default=UNKNOWN),
            self.state.posts.ids.number(post["post_id"]),
        )
        posts, fills = self.state.employers.record(post["employer_id"], moment, own_row)
        days_open = 0 if opened is None or today is None else (today - opened) / DAY
        of_post = {"days_open": days_open if is_open else np.nan, "employer_posts": posts, "employer_fills": fills}
        bid_day = np.fmax(floats(bids, "bid_at") / DAY - (opened or 0) / DAY, 0).astype(np.float32)
        known = {name: np.array([value], float) for name, value in of_post.items()} | {"bid_day": bid_day}
        return Bidding(**_ONLY_FOR_TRAINING | known)


def _known(times: Iterable[int | None]) -> list[int]:
    return [time for time in times if time is not None]
