"""The paper's sample and inputs, and its Tables 1 and 2, which describe them."""

import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from gigsignal.hiring.model.pools import Pools, PoolSource, regroup
from gigsignal.hiring.model.scaling import zero_missing
from gigsignal.settings.attributes import PAPER_ATTRIBUTES
from gigsignal.settings.group import SPLITS

CHUNK_BIDS = 65_536


def paper_attributes(attributes: Sequence[str]) -> list[str]:
    """Those of the paper's 23 attributes that the market has. If it has none of them, all that it has."""
    return [name for name in attributes if name in PAPER_ATTRIBUTES] or list(attributes)


def paper_sample(
    source: PoolSource, columns: list[int], category: str | None = None, limit: int | None = None
) -> PoolSource:
    """Pools whose winner completed the job. A missing value scales to 0, as a newcomer's profile shows it."""

    def read(epoch: int) -> Iterator[Pools]:
        taken = 0
        for block in source(epoch):
            wanted = block.completed & (block.winner >= 0) & (block.sizes > 1)
            if category is not None:
                wanted &= block.category == category
            pools = block.take(np.flatnonzero(wanted)[: None if limit is None else limit - taken])
            values, scaled = (np.take(array, columns, axis=1) for array in (pools.values, pools.scaled))
            yield replace(pools, values=values, scaled=zero_missing(scaled), spans=pools.spans[:, columns])
            taken += len(pools)
            if taken == limit:
                return

    if limit is None:
        return read
    # A limited sample is the same in every epoch. It is kept, because finding a rare category takes a whole pass.
    kept = cache(lambda: list(read(0)))
    return lambda _: kept()


@dataclass(frozen=True)
class Description:
    categories: pd.DataFrame
    """Table 1, the largest category first."""
    attributes: pd.DataFrame
    """Table 2."""
    checksum: int
    """Changes with the data, so that a checkpoint is never resumed on another market."""


def describe(samples: Mapping[str, PoolSource], attributes: list[str]) -> Description:
    counts: dict[str, Counter[str]] = {name: Counter() for name in (*SPLITS, "bids")}
    low, high = np.full((2, len(attributes)), np.nan)
    known, total, squares = np.zeros((3, len(attributes)))
    checksum = 0
    for split in SPLITS:
        for pools in regroup(samples[split](0), CHUNK_BIDS):
            counts[split].update(pools.category.tolist())
            for category, size in zip(pools.category.tolist(), pools.sizes.tolist(), strict=True):
                counts["bids"][category] += size
            values = zero_missing(pools.values).astype(np.float64)
            low, high = np.fmin(low, np.fmin.reduce(pools.values)), np.fmax(high, np.fmax.reduce(pools.values))
            known += (~np.isnan(pools.values)).sum(axis=0)
            total += values.sum(axis=0)
            squares += (values**2).sum(axis=0)
            for part in (pools.scaled, pools.sizes, pools.winner, np.array(pools.category, str), np.array(split)):
                checksum = zlib.crc32(part.tobytes(), checksum)
    categories = pd.DataFrame(counts).fillna(0).astype(int).rename_axis("category").reset_index()
    categories.insert(1, "pools", categories[list(SPLITS)].sum(axis=1))
    seen = np.where(known > 0, known, np.nan)
    summary = {
        "attribute": attributes,
        "minimum": low,
        "maximum": high,
        "mean": total / seen,
        "sd": np.sqrt(np.maximum(squares / seen - (total / seen) ** 2, 0)),
        "missing_share": 1 - known / max(counts["bids"].total(), 1),
    }
    by_size = categories.sort_values(["pools", "category"], ascending=[False, True], ignore_index=True)
    return Description(by_size, pd.DataFrame(summary), checksum)
