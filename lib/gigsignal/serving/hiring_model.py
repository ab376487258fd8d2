"""The published hiring model's parameters."""

from typing import Any

from gigsignal.errors import GigsignalError
from gigsignal.lake.published import Published


def hiring_parameters(published: Published) -> dict[str, Any]:
    if not (model_id := published.run.model_id("hiring")):
        raise GigsignalError(f"{published.place} has no hiring model. Give `gigsignal run` bids and their hires.")
    return published.parameters(model_id)
