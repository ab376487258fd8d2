"""The published posts: what each was about, and when its outcome is known."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gigsignal.history.columns import numbers, times
from gigsignal.history.ledger import NEVER
from gigsignal.serving.groups import Groups
from gigsignal.serving.numbering import ABSENT, Numbering
from gigsignal.settings.input_tables import SKILL_SEPARATOR

_UNSEEN = -2
"""A category that no post had. `ABSENT` is the category of the posts that have none."""


class Subject(NamedTuple):
    """The post that is being scored, in the numbers of `EarlierPosts`."""

    row: int
    """`ABSENT` unless it is already published."""
    category: int
    skill_set: int
    skills: np.ndarray
    """The number of each of its skills."""
    shared_skills: np.ndarray
    """For each skill set, how many of these skills it has."""


class EarlierPosts:
    """Rows are in the order in which their outcomes become known."""

    def __init__(self, pools: pa.Table) -> None:
        decided = times(pools["decided_at"], NEVER)
        order = np.argsort(decided)
        self.decided_at, self.ids = decided[order], Numbering(pools["post_id"].combine_chunks().take(order))
        self.chance = (numbers(pools["hires"]) / np.maximum(numbers(pools["size"]), 1))[order]
        self.has_bids = (numbers(pools["size"]) > 0)[order]
        self._split = pools["split"].combine_chunks().dictionary_encode().take(order)

        spelled = pools["category"].combine_chunks().dictionary_encode()
        self._spellings = spelled.dictionary.to_pylist()
        self._categories = {name.lower(): number for number, name in enumerate(self._spellings)}
        by_spelling = np.array([*(self._categories[name.lower()] for name in self._spellings), ABSENT], np.int32)
        self.category = by_spelling[spelled.indices.fill_null(ABSENT).to_numpy()[order]]

        joined = joined_skills(pools["skills"]).combine_chunks().dictionary_encode()
        self._sets, self.skill_set = Numbering(joined.dictionary), joined.indices.to_numpy()[order]
        listed = pc.split_pattern(joined.dictionary, SKILL_SEPARATOR)
        names = pa.chunked_array([listed.flatten()])
        self._skills = Numbering.of(names)
        self.set_bounds, self.set_skills = np.array(listed.offsets), self._skills.column(names)
        """Each set's skills lie between two of the bounds."""
        uses = Groups(self.set_skills, len(self._skills))
        self._use_bounds, self._sets_using = uses.bounds, pc.list_parent_indices(listed).to_numpy()[uses.rows]

    def subject(self, post_id: str, category: str | None, skills: tuple[str, ...]) -> Subject:
        numbered, shared = self._skills.numbers(skills), np.zeros(len(self._sets), np.uint16)
        for skill in numbered:
            shared[self._sets_using[self._use_bounds[skill + 1] : self._use_bounds[skill + 2]]] += 1
        known = ABSENT if category is None else self._categories.get(category.lower(), _UNSEEN)
        return Subject(
            self.ids.number(post_id), known, self._sets.number(SKILL_SEPARATOR.join(skills)), numbered, shared
        )

    def spelling(self, category: str | None) -> str | None:
        """The category's commonest spelling."""
        number = self._categories.get(category.lower()) if category else None
        return category if number is None else self._spellings[number]

    def split(self, row: int) -> str | None:
        return None if row == ABSENT else self._split[row].as_py()


def joined_skills(skills: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.binary_join(skills.cast(pa.list_(pa.string())), SKILL_SEPARATOR).fill_null("")
