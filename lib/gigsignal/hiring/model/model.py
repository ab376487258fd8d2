"""The published hiring model: a network, a logit, and which of the two was chosen. Needs only numpy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gigsignal.errors import GigsignalError
from gigsignal.hiring.model.logit import Logit
from gigsignal.hiring.model.network import Network
from gigsignal.hiring.model.pools import Pools
from gigsignal.hiring.model.price_response import PriceResponse
from gigsignal.hiring.model.scaling import per_bid, softmax_within_pools
from gigsignal.hiring.model.stored import from_json, to_json
from gigsignal.hiring.model.survey import PriceRange

_FORMAT = 2
_FAMILIES = ("dcm", "clm")
_SLICE_BIDS = 2048


@dataclass(frozen=True)
class HiringModel:
    attributes: list[str]
    chosen: str
    """`dcm` or `clm`, whichever did better on pools that neither was fitted to."""
    validation: dict[str, float]
    """The mean validation log-likelihood of `dcm`, `clm` and `chance`. Empty if there were no validation pools."""
    price_range: PriceRange
    network: Network
    logit: Logit
    coefficient_rows: list[dict[str, Any]]
    price_response: PriceResponse | None = None
    """None if training saw no price, or the model was stored in format 1."""

    def utilities(self, pools: Pools, families: Sequence[str] = _FAMILIES) -> dict[str, np.ndarray]:
        """float64 [N] for each family. Only differences within a pool mean anything."""
        parts = [(part, _first_equal_bids(part)) for part in pools.slices(_SLICE_BIDS)]
        scorers = {"dcm": self.network.utilities, "clm": self.logit.utilities}
        return {
            name: np.concatenate([np.empty(0), *(scorers[name](part)[rows] for part, rows in parts)])
            for name in families
        }

    def probabilities(self, pools: Pools, families: Sequence[str] = _FAMILIES) -> dict[str, np.ndarray]:
        """float64 [N] for each family: the chance of being chosen, given that one of the pool is."""
        utilities = self.utilities(pools, families)
        return {name: softmax_within_pools(values, pools.sizes) for name, values in utilities.items()}

    def coefficients(self) -> list[dict[str, Any]]:
        """The logit's estimates by category and attribute, with None for any figure that does not exist."""
        return [dict(row) for row in self.coefficient_rows]

    def to_dict(self) -> dict[str, Any]:
        return {"format": _FORMAT, **to_json(self)}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "HiringModel":
        if stored.get("format") == 1:
            stored = _from_format_1(stored)
        if stored.get("format") != _FORMAT:
            raise GigsignalError(
                f"The stored hiring model has format {stored.get('format')}, and this version reads up to {_FORMAT}. "
                "Train a new one with `gigsignal run`."
            )
        return from_json(cls, stored)


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    rows = [row | {"elasticity": None} for row in stored["coefficient_rows"]]
    return stored | {"format": 2, "coefficient_rows": rows, "price_response": None}


def _first_equal_bids(pools: Pools) -> np.ndarray:
    """For each bid, the first row in its pool with the same attributes.

    Matrix products round a row by its position, which would otherwise break ties by row order.
    """
    pool = per_bid(np.arange(len(pools), dtype=np.uint32), pools.sizes)
    bits = np.column_stack([pool, pools.values.view(np.uint32), pools.scaled.view(np.uint32)])
    hashes = bits @ np.random.default_rng(0).integers(2**64, size=bits.shape[1], dtype=np.uint64)
    _, first, inverse = np.unique(hashes, return_index=True, return_inverse=True)
    return first[inverse]
