"""Arrays that a model stores as JSON, and their standardisation."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import PlainSerializer, PlainValidator

Array = Annotated[
    np.ndarray,
    PlainValidator(lambda stored: np.array(stored, dtype=float)),
    PlainSerializer(lambda array: array.tolist()),
]

_LIMIT = 4.0  # Values are clipped at this many standard deviations: new data may lie far outside the training range.
_CONSTANT = 1e-9


@dataclass(frozen=True)
class Scaler:
    """Standardises the last axis. A missing value becomes 0, and so does a column that was constant in training."""

    means: Array
    factors: Array

    @classmethod
    def fit(cls, values: np.ndarray) -> "Scaler":
        """`values` is [rows, columns], and may hold NaN."""
        known = np.isfinite(values)
        counts = known.sum(axis=0).clip(min=1)
        means = np.where(known, values, 0).sum(axis=0) / counts
        deviations = np.sqrt((np.where(known, values - means, 0) ** 2).sum(axis=0) / counts)
        return cls(means, (deviations > _CONSTANT) / deviations.clip(min=_CONSTANT))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        scaled = (values - self.means) * self.factors
        np.copyto(scaled, 0, where=np.isnan(scaled))
        return scaled.clip(-_LIMIT, _LIMIT, out=scaled)

    def varying(self, values: np.ndarray) -> np.ndarray:
        """The scaled values, without the constant columns."""
        return self(values)[..., self.factors > 0]
