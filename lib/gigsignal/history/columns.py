"""Arrow columns as the integer and float arrays that ledgers work on."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gigsignal.settings.input_tables import SKILL_SEPARATOR


def codes(asked: pa.ChunkedArray, *recorded: pa.ChunkedArray) -> list[np.ndarray]:
    """Numbers for the texts of these columns. A null is -1, and all texts that only `asked` has share one number."""
    texts = pc.unique(pa.concat_arrays([column.combine_chunks() for column in recorded])).drop_null()
    return [
        pc.if_else(column.is_null(), -1, pc.index_in(column, texts).fill_null(len(texts))).to_numpy().astype(np.int64)
        for column in (asked, *recorded)
    ]


def pair(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One number for each pair of codes."""
    return (first << 32) + second + 1


def numbers(column: pa.ChunkedArray) -> np.ndarray:
    """Floats, with NaN for null and 1 for true."""
    return column.cast(pa.float64()).to_numpy()


def times(column: pa.ChunkedArray, when_null: int) -> np.ndarray:
    return column.cast(pa.int64()).fill_null(when_null).to_numpy()


@dataclass(frozen=True)
class SkillRows:
    """A column of skill sets, flattened: the row that each skill came from, and its code."""

    row: np.ndarray
    skill: np.ndarray

    def share(self, found: np.ndarray, rows: int) -> np.ndarray:
        """The share of each row's skills that were found. NaN for a row with none."""
        with np.errstate(invalid="ignore"):
            return np.bincount(self.row, found, rows) / np.bincount(self.row, minlength=rows)


def skill_rows(asked: pa.ChunkedArray, *recorded: pa.ChunkedArray) -> list[SkillRows]:
    """Flattens columns of joined skills, with their `codes`. Sets repeat, so each distinct one is split only once."""
    columns = [pc.if_else(pc.equal(column, ""), None, column) for column in (asked, *recorded)]
    distinct = [column.combine_chunks().dictionary_encode() for column in columns]
    sets = [pc.split_pattern(column.dictionary, SKILL_SEPARATOR) for column in distinct]
    skills = codes(*(pa.chunked_array([own.flatten()]) for own in sets))
    rows = [
        pa.ListArray.from_arrays(own.offsets, code).take(column.indices)
        for own, code, column in zip(sets, skills, distinct, strict=True)
    ]
    return [SkillRows(pc.list_parent_indices(own).to_numpy(), own.flatten().to_numpy()) for own in rows]
