"""The rows that share a number, such as a contractor's."""

import numpy as np

from gigsignal.serving.numbering import ABSENT


class Groups:
    """Rows keep their order within a group. Those with `ABSENT` are in none."""

    def __init__(self, numbers: np.ndarray, count: int) -> None:
        present = np.flatnonzero(numbers != ABSENT)
        # Sorting whole numbers is several times quicker than a stable argsort.
        self.rows = np.sort(numbers[present].astype(np.int64) << 32 | present).astype(np.int32)
        self.bounds = group_bounds(np.bincount(numbers[present], minlength=count))

    def __getitem__(self, number: int) -> np.ndarray:
        return self.rows[self.bounds[number + 1] : self.bounds[number + 2]]


def group_bounds(sizes: np.ndarray) -> np.ndarray:
    """Group n lies from position n + 1 to n + 2 of these, so that `ABSENT` finds an empty one."""
    return np.concatenate([[0, 0], np.cumsum(sizes)])
