"""What every group of settings shares."""

import difflib
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict


class SettingsGroup(BaseModel):
    """A group of settings. The docstring under each one is its entry in the manual."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


def _check_shares(shares: tuple[float, float, float]) -> tuple[float, float, float]:
    if shares[0] <= 0 or min(shares) < 0 or not math.isclose(sum(shares), 1, abs_tol=1e-6):
        raise ValueError("the train, validation and test shares must add up to 1, with train above 0")
    return shares


Shares = Annotated[tuple[float, float, float], AfterValidator(_check_shares)]
SplitBy = Literal["hash", "time"]
SPLITS = ("train", "validation", "test")


def dotted_items(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping) and value:
            yield from dotted_items(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def did_you_mean(context: str, name: str, known: Sequence[str]) -> str:
    nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
    return f"{context}{name} is unknown. Did you mean {nearest}?"
