"""Contractors' expertise for a set of skills: what the SQL function `expertise` gives, without Spark."""

import hashlib
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np
import pandas as pd

from gigsignal.errors import GigsignalError
from gigsignal.lake.published import Published
from gigsignal.reputation.scale import CAUTION, NO_MARGIN, within_scale

_OVERALL = {"overall_shift": "level_shift", "overall_variance_explained": "variance_explained"}


def published_competencies(published: Published) -> pd.DataFrame:
    """The published reputation model's rows of `competencies`, indexed by their id, the commonest first."""
    if not (model_id := published.run.model_id("reputation")):
        raise GigsignalError(
            f"{published.place} has no reputation model. Give `gigsignal run` posts and rated contracts."
        )
    rows = published.table("competencies", model_id=[model_id])
    if published.run.format_version == 1:
        rows = rows.assign(entry_level=rows.entry_rating, end_margin=NO_MARGIN)
    return rows.sort_values(["share", "competency_id"], ascending=[False, True]).set_index("competency_id")


def score_of(level: pd.Series, competencies: pd.DataFrame) -> pd.Series:
    return 1 / (1 + np.exp((competencies.score_center.iloc[0] - level) / competencies.score_scale.iloc[0]))


def expertise(published: Published, skills: Iterable[str], contractor_ids: Sequence[str] | None = None) -> pd.DataFrame:
    """Ranks every rated contractor, or the given ones. One without a rating counts as a newcomer.

    Those who were rated in the skills come first, and `cautious_rating` orders both groups. Without skills, the ranking
    is overall. It is an error if none of the skills is known.
    """
    names, ranking = _ranking(published, skills, contractor_ids)
    if names.unknown and not names.known:
        every = published.table("skills", ["skill"], model_id=[str(published.run.model_id("reputation"))]).skill
        nearest = [match for name in names.unknown for match in get_close_matches(name, set(every), cutoff=0.5)]
        advice = f"Did you mean {', '.join(map(repr, nearest))}?" if nearest else "The table skills lists them all."
        raise GigsignalError(f"No skill is known as {' or '.join(map(repr, names.unknown))}. {advice}")
    return ranking


def expertise_of_bidders(published: Published, skills: Iterable[str], contractor_ids: Sequence[str]) -> pd.DataFrame:
    """As in `shortlist`, the ranking is overall if none of a post's skills is known."""
    return _ranking(published, skills, contractor_ids)[1]


class _SkillSet:
    def __init__(self, published: Published, competencies: pd.DataFrame, skills: Iterable[str]) -> None:
        spelled = {" ".join(skill.split()).lower() for skill in ([skills] if isinstance(skills, str) else skills)}
        names = {published.run.skill_aliases.get(name, name) for name in spelled if name}
        rows = published.table("skills", model_id=[competencies.model_id.iloc[0]], skill=list(names))
        self.known, self.unknown = sorted(set(rows.skill)), sorted(names - set(rows.skill))
        self.weights = rows.groupby("competency_id").weight.mean() if self.known else competencies.share
        self.offset = rows.rating_offset.mean() if self.known else competencies.no_skill_offset.iloc[0]


def _ranking(
    published: Published, skills: Iterable[str], contractor_ids: Sequence[str] | None
) -> tuple[_SkillSet, pd.DataFrame]:
    competencies = published_competencies(published)
    asked, constants = _SkillSet(published, competencies, skills), competencies.iloc[0]
    ids = {} if contractor_ids is None else {"contractor_id": list(dict.fromkeys(map(str, contractor_ids)))}
    found = _in_competencies(published, asked.weights, ids)
    if ids:
        entry = {"level": competencies.entry_level, "variance": competencies.entry_uncertainty**2}
        newcomer = {name: asked.weights @ values for name, values in entry.items()}
        found = found.reindex(ids["contractor_id"]).fillna(newcomer | {"evidence": 0})

    # Tables in format 1 know nothing of single skills. They rank as they did, and the columns that need more are null.
    is_format_1 = published.run.format_version == 1
    if asked.known and not is_format_1:
        in_skills = _in_skills(published, asked.known, ids)
    else:
        in_skills = found[list(_OVERALL)].rename(columns=_OVERALL).assign(contracts=0)
    in_skills = in_skills.reindex(found.index).fillna(0)
    level, uncertainty = found.level + in_skills.level_shift, np.sqrt(found.variance - in_skills.variance_explained)
    expected = level + asked.offset
    cautious = expected - (np.nan if is_format_1 else CAUTION) * uncertainty
    scale = constants.rating_min, constants.rating_max, constants.end_margin
    ranking = pd.DataFrame(
        {
            "expected_rating": within_scale(expected, *scale),
            "score": score_of(level, competencies),
            "uncertainty": uncertainty,
            **found[["evidence", "last_task_at"]],
            "unknown_skills": [asked.unknown] * len(found),
            "skill_contracts": np.nan if is_format_1 else in_skills.contracts.astype(int),
            "cautious_rating": within_scale(cautious, *scale),
        }
    )
    # A hash of the id breaks ties, so that no id is favoured.
    hashes = [hashlib.sha256(contractor.encode()).hexdigest() for contractor in found.index]
    ranking = ranking.iloc[np.lexsort((hashes, -cautious.fillna(expected).round(9), in_skills.contracts == 0))]
    ranking.insert(0, "rank", np.arange(1, len(ranking) + 1))
    return asked, ranking.reset_index()


def _in_competencies(published: Published, weights: pd.Series, ids: dict[str, list[str]]) -> pd.DataFrame:
    columns = ["contractor_id", "competency_id", "last_task_at", "uncertainty", "evidence"]
    if published.run.format_version == 1:
        rows = published.table("reputations", [*columns, "expected_rating"], **ids)
        rows = rows.assign(level=rows.expected_rating, **dict.fromkeys(_OVERALL, 0.0))
    else:
        rows = published.table("reputations", [*columns, "level", *_OVERALL], **ids)
    summed, repeated = ["level", "variance", "evidence"], ["last_task_at", *_OVERALL]
    rows[summed] = rows.assign(variance=rows.uncertainty**2)[summed].mul(rows.competency_id.map(weights), axis=0)
    return rows.groupby("contractor_id", sort=False).agg(dict.fromkeys(summed, "sum") | dict.fromkeys(repeated, "max"))


def _in_skills(published: Published, skills: list[str], ids: dict[str, list[str]]) -> pd.DataFrame:
    terms = list(_OVERALL.values())
    rows = published.table("skill_reputations", ["contractor_id", "contract_numbers", *terms], skill=skills, **ids)
    # A contract that asked for several of the skills counts once.
    contracts = rows[["contractor_id", "contract_numbers"]].explode("contract_numbers").drop_duplicates()
    means = rows.groupby("contractor_id", sort=False)[terms].sum() / len(skills)
    return means.assign(contracts=contracts.contractor_id.value_counts())
