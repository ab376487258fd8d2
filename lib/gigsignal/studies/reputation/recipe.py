"""The paper's own model. It runs in the study only, and is never published."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from gigsignal.history.ledger import Ledger
from gigsignal.reputation.arrays import Scaler
from gigsignal.reputation.competencies import Vocabulary
from gigsignal.reputation.embedding import common_skills, skill_vectors
from gigsignal.reputation.hmm.likelihood import track
from gigsignal.reputation.hmm.model import Hmm
from gigsignal.reputation.hmm.sequences import Sequences
from gigsignal.studies.reputation.sample import X, Z

_WEIGHT_GRID = 65


@dataclass(frozen=True)
class Decomposition:
    """Component A: each axis of the word vectors is a competency."""

    skills: pd.Series
    """The number of training contracts with each skill, commonest first."""
    vectors: np.ndarray
    """[skills, competencies]."""

    @classmethod
    def learn(cls, skill_sets: pd.Series, competencies: int, seed: int) -> "Decomposition":
        sets = skill_sets.map(tuple).value_counts().sort_index().rename_axis("skills").reset_index(name="contracts")
        skills = common_skills(sets)
        if skills.empty:
            return cls(skills, np.zeros((0, competencies)))
        sentences = [[skill for skill in names if skill in skills] for names in sets.skills]
        vectors = skill_vectors(sentences, sets.contracts.to_numpy(), list(skills.index), competencies, seed)[0]
        return cls(skills, vectors)

    def weights(self, skill_sets: pd.Series) -> np.ndarray:
        """[sets, competencies]: the softmax of the mean vector, since Equation 1's sums can be negative."""
        means = Vocabulary(list(self.skills.index), {}).means(skill_sets)
        return special.softmax(means @ np.pad(self.vectors, ((0, 1), (0, 0))), axis=1)


class Projection:
    """One competency's view of the contracts: Y, Z and X, each multiplied by the contract's weight in it."""

    def __init__(self, contracts: pd.DataFrame, weights: np.ndarray, training: np.ndarray) -> None:
        self._contracts, self._weights = contracts, weights
        self._contractors = pd.factorize(contracts.contractor_id)[0]
        usual = Scaler.fit(contracts.loc[training, Z + X].to_numpy(float))
        filled = contracts[Z + X].astype(float).fillna(dict(zip(Z + X, usual.means, strict=True))).to_numpy()
        in_z, in_x = (np.isin(Z + X, names) & (usual.factors > 0) for names in (Z, X))
        # X has a constant, which becomes the weight itself: without it no state could explain weight times rating.
        z, x = weights[:, None] * filled[:, in_z], weights[:, None] * np.c_[np.ones(len(contracts)), filled[:, in_x]]
        self._neutral, self._x_scaler = np.r_[1, usual.means[in_x]], Scaler.fit(x[training])
        self._z, self._x = Scaler.fit(z[training]).varying(z), self._x_scaler.varying(x)

    def sequences(self, rows: np.ndarray | slice) -> Sequences:
        ratings = (self._weights * self._contracts.rating.to_numpy())[rows]
        lengths = np.unique(self._contractors[rows], return_counts=True)[1]
        return Sequences(ratings, lengths, np.ones(len(ratings)), self._z[rows], self._x[rows])

    def expected(self, hmm: Hmm) -> np.ndarray:
        """[contracts]: the expected emission, from strictly earlier contracts and at the usual X."""
        rated = self._contracts.rated.to_numpy()
        earlier = Ledger(self._contractors, rated).latest(self._contractors, np.minimum(self._contracts.ended, rated))
        following = track(hmm, self.sequences(slice(None))).following
        chances = np.vstack([following, np.eye(hmm.states)[0]])[earlier]
        grid = np.linspace(self._weights.min(), self._weights.max(), _WEIGHT_GRID)
        means = np.array([_means_at(hmm, x) for x in self._x_scaler.varying(grid[:, None] * self._neutral)])
        return np.einsum("nk,kn->n", chances, [np.interp(self._weights, grid, state) for state in means.T])


def aggregate(projections: Sequence[Projection], hmms: Sequence[Hmm]) -> np.ndarray:
    """Component C. The emissions already carry the weights, so Equation 18 becomes a sum."""
    return np.sum([projection.expected(hmm) for projection, hmm in zip(projections, hmms, strict=True)], axis=0)


def _means_at(hmm: Hmm, x: np.ndarray) -> np.ndarray:
    shifted = hmm.at(hmm.parameters.copy())
    for part in (shifted.parts.location, shifted.parts.top):
        part[:, 0] += part[:, 1:] @ x
    return shifted.means
