"""Arrow columns as the integer and float arrays that ledgers work on."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gigsignal.inputs.schema import SKILL_SEPARATOR


def codes(*columns: pa.ChunkedArray) -> list[np.ndarray]:
    """Numbers for the texts of these columns, equal where the texts are. A null is -1."""
    joined = pa.concat_arrays([column.combine_chunks() for column in columns])
    numbered = joined.dictionary_encode().indices.fill_null(-1).to_numpy().astype(np.int64)
    return np.split(numbered, np.cumsum([len(column) for column in columns[:-1]]))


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


def skill_rows(*columns: pa.ChunkedArray) -> list[SkillRows]:
    """Flattens columns of joined skills, with codes that they share."""
    lists = [pc.split_pattern(pc.if_else(pc.equal(column, ""), None, column), SKILL_SEPARATOR) for column in columns]
    skills = codes(*map(pc.list_flatten, lists))
    return [SkillRows(pc.list_parent_indices(sets).to_numpy(), code) for sets, code in zip(lists, skills, strict=True)]
