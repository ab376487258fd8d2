"""Whose each published post is, and how often each employer had hired by a given time."""

import numpy as np
import pyarrow as pa

from gigsignal.history.columns import times
from gigsignal.history.ledger import NEVER
from gigsignal.serving.earlier_posts import EarlierPosts
from gigsignal.serving.groups import Groups
from gigsignal.serving.numbering import ABSENT, Numbering


class Employers:
    def __init__(self, employers: pa.Table, posts: EarlierPosts) -> None:
        self.ids, rows = Numbering.of(employers["employer_id"]), posts.ids.column(employers["post_id"])
        self.of_post = np.full(len(posts.ids), ABSENT, np.int32)
        self.of_post[rows] = self.ids.column(employers["employer_id"])
        self._settled_at = np.full(len(posts.ids), NEVER)
        self._settled_at[rows] = times(employers["settled_at"], NEVER)
        self._posts, self._hired = (
            Groups(np.where(posts.has_bids, self.of_post, ABSENT), len(self.ids)),
            posts.chance > 0,
        )

    def record(self, employer_id: str | None, before: int, own_row: int) -> tuple[int, int]:
        """The employer's other posts with bids that had settled strictly before then, and those of them that hired."""
        rows = self._posts[self.ids.number(employer_id)]
        rows = rows[(self._settled_at[rows] < before) & (rows != own_row)]
        return len(rows), int(np.count_nonzero(self._hired[rows]))
