"""Each contractor's profile, in the version that was in force at a given time."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from gigsignal.hiring.labels import from_feature
from gigsignal.history.columns import times
from gigsignal.history.ledger import UNKNOWN, Ledger
from gigsignal.serving.earlier_posts import joined_skills
from gigsignal.serving.numbering import Numbering
from gigsignal.settings.input_tables import SKILL_SEPARATOR
from gigsignal.settings.own_columns import OwnColumn


class ProfileVersions:
    """Every array has one more row than there are versions, for a bidder who has none."""

    def __init__(self, versions: pa.Table, contractors: Numbering, attributes: Sequence[str]) -> None:
        owners = contractors.column(versions["contractor_id"]).astype(np.int64)
        self._ledger = Ledger(owners, times(versions["valid_from"], UNKNOWN))
        own = [name for name in attributes if OwnColumn.behind(name).table == "contractors"]
        self._names = ["membership", "verification", *own]
        columns = [from_feature(name, versions[OwnColumn.behind(name).feature]) for name in self._names]
        self._values = np.vstack([np.column_stack(columns), np.full(len(columns), np.nan)])
        self._countries, self._skills = (
            np.array([*texts.to_numpy(), None], object)
            for texts in (versions["country"], joined_skills(versions["skills"]))
        )

    def at(
        self, bidders: np.ndarray, times: np.ndarray, skills: Sequence[str]
    ) -> tuple[dict[str, np.ndarray], list[str | None]]:
        """The attributes that come from a profile, for a post with these skills, and each bidder's country."""
        rows, asked = self._ledger.latest(bidders, times + 1), set(skills)
        match = [
            len(asked.intersection(listed.split(SKILL_SEPARATOR))) / len(asked)
            if asked and listed is not None
            else np.nan
            for listed in self._skills[rows]
        ]
        found = dict(zip(self._names, self._values[rows].T, strict=True))
        return found | {"profile_skill_match": np.array(match)}, self._countries[rows].tolist()
