"""Skills as mixtures of a few competencies, and what is usual for a rating with those skills."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse

from gigsignal.reputation.arrays import Array

SkillSets = Collection[Collection[str]]
MIN_SPREAD = 1e-3
_ALONE = ""  # Stands in for the companion of a skill that appears with no learned one.


@dataclass(frozen=True)
class Vocabulary:
    """Expresses any set of skills as a mixture of the learned skills, so that their parameters apply to it."""

    learned: list[str]
    companions: dict[str, dict[str, int]]
    """For each rare or new skill: the learned skills that most often appear with it, and how often they do.

    A skill that appears with none is treated like a contract without skills.
    """

    @cached_property
    def names(self) -> pd.Index:
        return pd.Index([*self.learned, *self.companions], dtype=object)

    @cached_property
    def mixtures(self) -> sparse.csr_array:
        """[names + 1, learned + 1]. The last row and column stand for a contract without known skills."""
        columns = {name: column for column, name in enumerate(self.learned)}
        entries = [(row, row, 1.0) for row in range(len(columns))]
        for row, counts in enumerate(self.companions.values(), start=len(columns)):
            if not counts:
                entries.append((row, len(columns), 1.0))
            entries += [(row, columns[name], count / sum(counts.values())) for name, count in sorted(counts.items())]
        rows, places, shares = zip(*entries, (len(self.names), len(columns), 1.0), strict=True)
        return sparse.csr_array((shares, (rows, places)))

    def known(self, sets: SkillSets) -> tuple[np.ndarray, np.ndarray]:
        """Two arrays with an entry for each known skill in each set: the set's position, and the skill's in `names`."""
        rows, skills = flatten(sets)
        columns = self.names.get_indexer(skills)
        return rows[columns >= 0], columns[columns >= 0]

    def means(self, sets: SkillSets) -> sparse.csr_array:
        """[sets, learned + 1]: the mean of the mixtures of each set's known skills."""
        rows, columns = self.known(sets)
        sizes = np.bincount(rows, minlength=len(sets))
        empty = np.flatnonzero(sizes == 0)
        places = np.r_[rows, empty], np.r_[columns, np.full(len(empty), len(self.names))]
        shares = np.r_[1 / sizes[rows], np.ones(len(empty))]
        return sparse.csr_array((shares, places), shape=(len(sets), len(self.names) + 1)) @ self.mixtures

    def count_companions(self, sets: SkillSets) -> pd.DataFrame:
        """How many of the sets hold each unknown `skill` together with each learned `companion`."""
        rows, skills = flatten(sets)
        columns = self.names.get_indexer(skills)
        learned = (columns >= 0) & (columns < len(self.learned))
        unknown = pd.DataFrame({"set": rows[columns < 0], "skill": skills[columns < 0]})
        pairs = unknown.merge(pd.DataFrame({"set": rows[learned], "companion": skills[learned]}), how="left").fillna(
            _ALONE
        )
        return pairs.groupby(["skill", "companion"]).size().reset_index(name="count")

    def extended(self, pairs: pd.DataFrame) -> "Vocabulary":
        """Returns the vocabulary plus the skills in `pairs`, a table like the result of `count_companions`."""
        found: dict[str, dict[str, int]] = {}
        for skill, companion, count in pairs.sort_values(["skill", "companion"]).itertuples(index=False):
            found.setdefault(skill, {}).update({} if companion == _ALONE else {companion: int(count)})
        return Vocabulary(self.learned, self.companions | found)


@dataclass(frozen=True)
class Norms:
    """What the training contracts say about skills. Ratings are on [0, 1]."""

    vocabulary: Vocabulary
    weights: Array
    """[learned + 1, competencies]; each row adds up to 1. The last holds each competency's share of all skills."""
    mean: float
    spread: float
    """The standard deviation of ratings. Ease, and the HMMs' inputs, are in units of it."""
    skill_ease: Array
    """[learned + 1]: how far above the mean contracts with the skill are rated, whoever does them."""

    @property
    def competencies(self) -> int:
        return self.weights.shape[1]

    def standardised(self, ratings: np.ndarray) -> np.ndarray:
        return (ratings - self.mean) / self.spread


def flatten(sets: SkillSets) -> tuple[np.ndarray, np.ndarray]:
    """Returns two arrays with an entry for each skill in each set: the set's position, and the skill's name."""
    rows = np.repeat(np.arange(len(sets)), np.fromiter(map(len, sets), int, len(sets)))
    return rows, np.fromiter(chain.from_iterable(sets), object, len(rows))
