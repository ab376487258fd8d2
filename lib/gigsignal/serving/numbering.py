"""Numbers for ids and names, in a hash table over Arrow's own bytes.

A dict of a million ids takes seconds to fill and ten times the memory, and Arrow's `index_in` fills its table anew
on every call.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gigsignal.numerics.compiled import compiled

ABSENT = -1
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


class Numbering:
    """Numbers distinct texts by their positions. Any other text, and a null, is `ABSENT`."""

    def __init__(self, distinct: pa.Array) -> None:
        self._count, self._texts = len(distinct), _buffers(distinct)
        self._slots = np.full(2 ** (2 * len(distinct)).bit_length(), ABSENT, np.int32)
        _find(self._slots, *self._texts, *self._texts, True)

    @classmethod
    def of(cls, *columns: pa.ChunkedArray) -> "Numbering":
        texts = [_entries(chunk) for column in columns for chunk in column.chunks]
        return cls(pc.unique(pa.chunked_array(texts, pa.string())).drop_null())

    def __len__(self) -> int:
        return self._count

    def number(self, text: str | None) -> int:
        return ABSENT if text is None else int(self.numbers([text])[0])

    def numbers(self, texts: Sequence[str]) -> np.ndarray:
        return self._numbered(pa.array(texts, pa.string())).astype(np.int64)

    def column(self, texts: pa.ChunkedArray) -> np.ndarray:
        """int32, for a whole column. If that is dictionary-encoded, it must have no null."""
        numbers, row = np.empty(len(texts), np.int32), 0
        for chunk in texts.chunks:
            found = self._numbered(_entries(chunk))
            numbers[row : row + len(chunk)] = found[chunk.indices] if pa.types.is_dictionary(chunk.type) else found
            row += len(chunk)
        return numbers

    def _numbered(self, texts: pa.Array) -> np.ndarray:
        found = _find(self._slots, *self._texts, *_buffers(texts), False)
        return np.where(texts.is_null(), ABSENT, found) if texts.null_count else found


def _entries(chunk: pa.Array) -> pa.Array:
    return chunk.dictionary if pa.types.is_dictionary(chunk.type) else chunk


def _buffers(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each text begins and the last one ends, and their bytes. Read-only, so that numba sees one type."""
    _, bounds, content = texts.buffers()
    offsets = np.frombuffer(bounds if len(texts) else bytes(4), np.int32)[texts.offset if len(texts) else 0 :]
    arrays = offsets[: len(texts) + 1], np.frombuffer(content or b"", np.uint8)
    for array in arrays:
        array.setflags(write=False)
    return arrays


@compiled()
def _find(
    slots: np.ndarray, known_bounds: np.ndarray, known: np.ndarray, bounds: np.ndarray, texts: np.ndarray, adds: bool
) -> np.ndarray:
    """Each text's number among the known ones. With `adds`, the texts are those, and each takes a free slot."""
    found = np.empty(len(bounds) - 1, np.int32)
    for text in range(len(found)):
        start, length, hashed = bounds[text], bounds[text + 1] - bounds[text], np.uint64(0)
        for at in range(start, start + length):
            hashed = (hashed + texts[at]) * _HASH_FACTOR
            hashed ^= hashed >> np.uint64(32)
        slot = np.int64(hashed) & (len(slots) - 1)
        while slots[slot] != ABSENT:
            first, same = known_bounds[slots[slot]], 0
            if known_bounds[slots[slot] + 1] - first == length:
                while same < length and known[first + same] == texts[start + same]:
                    same += 1
                if same == length:
                    break
            slot = (slot + 1) & (len(slots) - 1)
        if adds:
            slots[slot] = text
        found[text] = slots[slot]
    return found
