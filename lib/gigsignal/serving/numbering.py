"""Numbers for ids and names, and for the rows that share one."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

ABSENT = -1


class Numbering:
    """Numbers distinct texts by their positions. Any other text, and a null, is `ABSENT`."""

    def __init__(self, distinct: pa.Array | pa.ChunkedArray) -> None:
        self._texts = distinct
        self._numbers = dict(zip(distinct.to_numpy(zero_copy_only=False), range(len(distinct)), strict=True))

    @classmethod
    def of(cls, *columns: pa.ChunkedArray) -> "Numbering":
        texts = [_entries(chunk) for column in columns for chunk in column.chunks]
        return cls(pc.unique(pa.chunked_array(texts, pa.string())).drop_null())

    def __len__(self) -> int:
        return len(self._numbers)

    def number(self, text: str | None) -> int:
        return self._numbers.get(text, ABSENT)

    def numbers(self, texts: Iterable[str]) -> np.ndarray:
        return np.array([self._numbers.get(text, ABSENT) for text in texts], np.int64)

    def column(self, texts: pa.ChunkedArray) -> np.ndarray:
        """int32, for a whole column. If that is dictionary-encoded, it must have no null."""
        entries = [_entries(chunk) for chunk in texts.chunks]
        found = pc.index_in(pa.chunked_array(entries, pa.string()), self._texts).fill_null(ABSENT).to_numpy()
        if not pa.types.is_dictionary(texts.type):
            return found
        numbers, row, entry = np.empty(len(texts), np.int32), 0, 0
        for chunk in texts.chunks:
            found[entry:].take(chunk.indices.to_numpy(), out=numbers[row : row + len(chunk)], mode="clip")
            row, entry = row + len(chunk), entry + len(chunk.dictionary)
        return numbers


class Groups:
    """The rows that have each number. Those with `ABSENT` are in no group."""

    def __init__(self, numbers: np.ndarray, count: int, within: np.ndarray | None = None) -> None:
        """`within` orders each group's rows."""
        order = np.argsort(numbers, kind="stable") if within is None else np.lexsort((within, numbers))
        self.rows = order[np.count_nonzero(numbers == ABSENT) :]
        self.bounds = group_bounds(np.bincount(numbers[self.rows], minlength=count))

    def __getitem__(self, number: int) -> np.ndarray:
        return self.rows[self.bounds[number + 1] : self.bounds[number + 2]]


def group_bounds(sizes: np.ndarray) -> np.ndarray:
    """Group n lies from position n + 1 to n + 2 of these, so that `ABSENT` finds an empty one."""
    return np.concatenate([[0, 0], np.cumsum(sizes)])


def _entries(chunk: pa.Array) -> pa.Array:
    return chunk.dictionary if pa.types.is_dictionary(chunk.type) else chunk
