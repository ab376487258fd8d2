"""Tables as plain arrays, which cost far less than data frames in the weekly loop."""

import numpy as np

Columns = dict[str, np.ndarray]
"""Arrays of one length, by name. A skill set is a row of 215 booleans, and a missing number is NaN."""


def take(table: Columns, rows: np.ndarray) -> Columns:
    return {name: column[rows] for name, column in table.items()}


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * x)


def skill_pairs(skills: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the row and the skill of every true entry of a (rows, skills) matrix, in row order."""
    return np.divmod(np.flatnonzero(skills), skills.shape[1])
