"""Arrow columns as the integer and float arrays that ledgers work on."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gigsignal.settings.input_tables import SKILL_SEPARATOR


def codes(*columns: pa.ChunkedArray) -> list[np.ndarray]:
    """Numbers for the texts of these columns. A null is -1, and equal texts get equal numbers."""
    encoded = pa.concat_arrays([column.combine_chunks() for column in columns]).dictionary_encode()
    numbered = encoded.indices.fill_null(-1).to_numpy().astype(np.int64)
    return np.split(numbered, np.cumsum([len(column) for column in columns[:-1]], dtype=int))


def pair(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One number for each pair of codes."""
    return (first << 32) + second + 1


def numbers(column: pa.ChunkedArray) -> np.ndarray:
    """Floats, with NaN for null and 1 for true."""
    return column.cast(pa.float64()).to_numpy()


def times(column: pa.ChunkedArray, when_null: int) -> np.ndarray:
    return column.cast(pa.int64()).fill_null(when_null).to_numpy()


@dataclass(frozen=True)
class Topics:
    """What each row of a table is about, such as its skills, flattened: the row that each came from, and its code."""

    row: np.ndarray
    code: np.ndarray
    rows: int

    @classmethod
    def one_each(cls, codes: np.ndarray) -> "Topics":
        """From `codes`. Rows with a null share a topic."""
        return cls(np.arange(len(codes)), codes + 1, len(codes))

    @property
    def bounds(self) -> np.ndarray:
        """Where each row's topics begin, and where the last row's end."""
        return np.append(0, np.cumsum(np.bincount(self.row, minlength=self.rows)))

    def share(self, found: np.ndarray) -> np.ndarray:
        """The share of each row's topics that were found. NaN for a row with none."""
        with np.errstate(invalid="ignore"):
            return np.bincount(self.row, found, self.rows) / np.diff(self.bounds)


def skill_topics(*joined: pa.ChunkedArray) -> list[Topics]:
    """Flattens columns of joined skills, with their `codes`. Sets repeat, so each distinct one is split only once."""
    columns = [pc.if_else(pc.equal(column, ""), None, column) for column in joined]
    distinct = [column.combine_chunks().dictionary_encode() for column in columns]
    sets = [pc.split_pattern(column.dictionary, SKILL_SEPARATOR) for column in distinct]
    skills = codes(*(pa.chunked_array([own.flatten()]) for own in sets))
    rows = [
        pa.ListArray.from_arrays(own.offsets, code).take(column.indices)
        for own, code, column in zip(sets, skills, distinct, strict=True)
    ]
    return [Topics(pc.list_parent_indices(own).to_numpy(), own.flatten().to_numpy(), len(own)) for own in rows]
