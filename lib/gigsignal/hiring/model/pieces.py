"""The logit's training data, in pieces that fit a CPU's cache and hold one category each."""

from dataclasses import dataclass

import numpy as np

from gigsignal.hiring.model.differences import PIECE_VALUES, Differences
from gigsignal.hiring.model.elasticity import Elasticities
from gigsignal.hiring.model.logit import LogitColumns
from gigsignal.hiring.model.newton import Outline
from gigsignal.hiring.model.pools import Pools


@dataclass(frozen=True)
class Piece:
    group: int
    """The category's number."""
    differences: Differences
    outline: Outline
    elasticities: Elasticities
    clusters: np.ndarray

    @property
    def nbytes(self) -> int:
        return self.differences.rows.nbytes + self.elasticities.slopes.nbytes


def pieces_of(pools: Pools, design: LogitColumns, categories: list[str]) -> list[Piece]:
    codes, pieces = pools.category_codes(categories), []
    bids = PIECE_VALUES // (pools.values.shape[1] + len(design.flagged))
    for group in np.unique(codes).tolist():
        for part in pools.take(codes == group).slices(bids):
            differences = Differences.of(design.columns(part), part.sizes, part.winner)
            outline = Outline(len(part), -float(np.log(part.sizes).sum()), differences.gaps())
            pieces.append(Piece(group, differences, outline, Elasticities.of(part, design), part.cluster.copy()))
    return pieces
