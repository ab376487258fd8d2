"""Contractors' expertise for a set of skills: what the SQL function `expertise` gives, without Spark."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from gigsignal.errors import GigsignalError
from gigsignal.lake.published import Published


def published_competencies(published: Published) -> pd.DataFrame:
    """The published reputation model's rows of `competencies`, indexed by their id, the commonest first."""
    if not (model_id := published.run.model_id("reputation")):
        raise GigsignalError(
            f"{published.place} has no reputation model. Give `gigsignal run` posts and rated contracts."
        )
    rows = published.table("competencies", model_id=[model_id])
    return rows.sort_values(["share", "competency_id"], ascending=[False, True]).set_index("competency_id")


def score_of(level: pd.Series, competencies: pd.DataFrame) -> pd.Series:
    """The deflated reputation, for an expected rating before any skill's offset."""
    return 1 / (1 + np.exp((competencies.score_center.iloc[0] - level) / competencies.score_scale.iloc[0]))


def expertise(published: Published, skills: Iterable[str], contractor_ids: Sequence[str] | None = None) -> pd.DataFrame:
    """Ranks every rated contractor, or the given ones, best first. One without a rating counts as a newcomer."""
    competencies = published_competencies(published)
    asked = [skills] if isinstance(skills, str) else skills
    names = list(dict.fromkeys(name for skill in asked if (name := skill.strip(" ").lower())))
    known = published.table("skills", model_id=[competencies.model_id.iloc[0]], skill=names)
    constants = competencies.iloc[0]
    weights = known.groupby("competency_id").weight.mean() if len(known) else competencies.share
    offset = known.rating_offset.mean() if len(known) else constants.no_skill_offset

    ids = {} if contractor_ids is None else {"contractor_id": list(dict.fromkeys(map(str, contractor_ids)))}
    figures = ["expected_rating", "uncertainty", "evidence"]
    rows = published.table("reputations", ["contractor_id", "competency_id", "last_task_at", *figures], **ids)
    weighted = rows[figures].mul(rows.competency_id.map(weights), axis=0).assign(last_task_at=rows.last_task_at)
    found = weighted.groupby(rows.contractor_id).agg(dict.fromkeys(figures, "sum") | {"last_task_at": "max"})
    if ids:
        entry = [*(weights @ competencies[["entry_rating", "entry_uncertainty"]]), 0]
        found = found.reindex(ids["contractor_id"]).fillna(dict(zip(figures, entry, strict=True)))

    # A hash of the id breaks ties, so that no id is favoured.
    found = found.iloc[np.lexsort((pd.util.hash_array(found.index.to_numpy()), -found.expected_rating.round(9)))]
    level, unknown = found.expected_rating, [name for name in names if name not in set(known.skill)]
    columns = {
        "rank": np.arange(1, len(found) + 1),
        "expected_rating": (level + offset).clip(constants.rating_min, constants.rating_max),
        "score": score_of(level, competencies),
        **found[["uncertainty", "evidence", "last_task_at"]],
        "unknown_skills": [unknown] * len(found),
    }
    return pd.DataFrame(columns, found.index).reset_index()
