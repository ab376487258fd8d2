"""Why a contractor has their reputation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gigsignal.answers import text
from gigsignal.answers.expertise import published_competencies, score_of
from gigsignal.errors import GigsignalError
from gigsignal.lake.published import Published

_SHOWN_DATES, _SHOWN_MOVES, _SHOWN_SKILLS = 8, 8, 10


@dataclass(frozen=True)
class ContractorExplanation:
    contractor_id: str
    competencies: pd.DataFrame
    """Today's rows of `reputations` with each competency's label, sorted by falling evidence."""
    history: pd.DataFrame
    """The rows of `reputation_history` in time order, with `change`: expected_rating less the one before."""
    skills: pd.DataFrame
    """Today's rows of `skill_reputations`, the most practised first. They are what `expertise` gives for each skill."""

    def render(self) -> str:
        now, contracts = self.competencies, self.history.post_id.nunique()
        count = f"{contracts:,} rated contract{'s' * (contracts > 1)}" if contracts else "no rated contract yet"
        names = pd.Series([f"#{number}" for number in range(1, len(now) + 1)], now.competency_id)
        today = {
            "competency": names.to_numpy() + " " + now.label,
            "rating today": _estimates(now),
            "score": now.score.map("{:.2f}".format),
            "evidence": now.evidence.map("{:.1f}".format),
            "state": [f"level {state}" if state else "entry" for state in now.state],
        }
        title = text.printable(f"Contractor {self.contractor_id}: {count}")
        parts = [title, text.table(today, left_aligned=["competency"])]
        legend = (
            "A rating is the one to expect, with its standard error, before any skill's offset. Evidence counts "
            "contracts by their weight in the competency."
        )
        if len(self.skills):
            parts.insert(1, self._in_skills())
            legend = (
                "A rating is the one to expect, with its standard error, and the cautious rating is the lower end of "
                "its 80% interval. A competency's rating is for a skill in it that the contractor has not been rated "
                "in, before that skill's offset. Evidence counts contracts by their weight in the competency."
            )
        if contracts:
            parts += [self._over_time(names), self._moves(names)]
            legend += (
                " A contract also says something about other competencies, and estimates drift with idle time and the "
                "market's level. A change is all that happened since the rating before."
            )
        return "\n\n".join([*parts, text.paragraph(legend)])

    def _in_skills(self) -> str:
        shown, others = self.skills.head(_SHOWN_SKILLS), len(self.skills) - _SHOWN_SKILLS
        columns = {
            "skill": shown.skill,
            "rating today": _estimates(shown),
            "cautious": shown.cautious_rating.map("{:.2f}".format),
            "score": shown.score.map("{:.2f}".format),
            "contracts": shown.contracts,
            "latest": shown.last_task_at.dt.strftime("%Y-%m-%d"),
        }
        return text.table(columns, left_aligned=["skill"]) + f"\nand {others:,} more" * (others > 0)

    def _over_time(self, names: pd.Series) -> str:
        posts = self.history.post_id.unique()
        chosen = np.unique(np.linspace(0, len(posts) - 1, _SHOWN_DATES).round().astype(int))
        rows = self.history[self.history.post_id.isin(posts[chosen])]
        columns = {"after rating": chosen + 1, "on": rows.drop_duplicates("post_id").rated_at.dt.strftime("%Y-%m-%d")}
        return text.table(columns | {name: _estimates(rows[rows.competency_id == id_]) for id_, name in names.items()})

    def _moves(self, names: pd.Series) -> str:
        """Lists the largest changes. Each contract counts once, in the competency where it has most weight."""
        own = self.history.loc[self.history.groupby("post_id").weight.idxmax()]
        moves = own.loc[own.change.abs().nlargest(_SHOWN_MOVES).index].sort_index()
        columns = {
            "moved most by post": moves.post_id,
            "on": moves.rated_at.dt.strftime("%Y-%m-%d"),
            "rated": moves.rating.map(text.amount),
            "competency": moves.competency_id.map(names),
            "change": moves.change.map("{:+.2f}".format),
            "to": moves.expected_rating.map("{:.2f}".format),
        }
        return text.table(columns, left_aligned=["moved most by post"])


def explain_contractor(published: Published, contractor_id: str) -> ContractorExplanation:
    competencies, contractor_id = published_competencies(published), str(contractor_id)
    now, history = (
        published.table(name, contractor_id=[contractor_id]).drop(columns=["contractor_id", "run_id"])
        for name in ("reputations", "reputation_history")
    )
    if now.empty:
        if published.table("bid_scores", ["contractor_id"], contractor_id=[contractor_id]).empty:
            raise GigsignalError(f"Contractor {contractor_id!r} has no bid and no rated contract in {published.place}.")
        now = _newcomer(competencies).reindex(columns=now.columns)
    now.insert(1, "label", now.competency_id.map(competencies.label))

    # Evidence only grows, so it orders ratings that came at the same moment.
    seen = history.groupby("post_id").evidence.transform("sum")
    history = history.assign(seen=seen).sort_values(["rated_at", "seen", "competency_id"], ignore_index=True)
    before = history.groupby("competency_id").expected_rating.shift()
    history["change"] = history.expected_rating - before.fillna(history.competency_id.map(competencies.entry_rating))
    now = now.sort_values(["evidence", "competency_id"], ascending=[False, True], ignore_index=True)
    return ContractorExplanation(contractor_id, now, history.drop(columns="seen"), _skills(published, contractor_id))


def _skills(published: Published, contractor_id: str) -> pd.DataFrame:
    columns = ["skill", "contracts", "last_task_at", "expected_rating", "cautious_rating", "score", "uncertainty"]
    if published.run.format_version == 1:
        return pd.DataFrame(columns=columns)
    rows = published.table("skill_reputations", columns, contractor_id=[contractor_id])
    return rows.sort_values(["contracts", "skill"], ascending=[False, True], ignore_index=True)


def _newcomer(competencies: pd.DataFrame) -> pd.DataFrame:
    entry = competencies.rename(columns={"entry_rating": "expected_rating", "entry_uncertainty": "uncertainty"})
    return entry.assign(score=score_of(entry.entry_level, competencies), state=0, evidence=0.0).reset_index()


def _estimates(rows: pd.DataFrame) -> list[str]:
    return [f"{row.expected_rating:.2f} +/-{row.uncertainty:.2f}" for row in rows.itertuples()]
