"""Why each bid on a post has its probability."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gigsignal.answers import text
from gigsignal.answers.expertise import expertise_of_bidders
from gigsignal.answers.pool import Pool, describe, skills_of
from gigsignal.answers.shapley import MISSING, contributions
from gigsignal.lake.published import Published
from gigsignal.settings.attributes import in_words

_SHOWN_BIDS, _EXPLAINED_BIDS, _SHOWN_ATTRIBUTES = 20, 3, 6
_NEGLIGIBLE = 0.005


@dataclass(frozen=True)
class PostExplanation:
    post: pd.Series
    """The post's row of the `pools` table."""
    bids: pd.DataFrame
    """Best first: contractor_id, rank, probability, hired, utility_gap, expected_rating, score, evidence and
    hire_probability.

    The gap is the bid's utility less the pool's mean. Rating, score and evidence are null without a reputation model.
    """
    contributions: pd.DataFrame
    """For each bid and attribute: contractor_id, attribute, value, pool_mean and contribution to the gap."""

    def render(self) -> str:
        bids, hired = self.bids, self.bids.hired.eq(True)
        shown, explained = (
            bids[(bids.index < count) | hired].head(2 * count) for count in (_SHOWN_BIDS, _EXPLAINED_BIDS)
        )
        legend = (
            "The chance is that of being chosen, given that one of these bids is hired. The gap is a bid's utility "
            "less the pool's mean, and its attributes' contributions add up to it: +0.7 doubles the odds."
        )
        if bids.hire_probability.notna().any():
            later = ", or somebody who has yet to bid" if self.post.is_open else ""
            legend += f" All told, the post may also hire nobody{later}."
        if bids.expected_rating.notna().any():
            legend += " Rating, score and evidence are today's, for the post's skills; the chance is as of the bid."
        if len(shown) < len(bids):
            legend += f" {len(bids) - len(shown):,} less likely bids are not shown."
        details = [self._details(bid) for _, bid in explained.iterrows()] if len(bids) > 1 else []
        return "\n\n".join(
            [describe(self.post) + self._fill(), self._overview(shown), *details, text.paragraph(legend)]
        )

    def _fill(self) -> str:
        if pd.isna(fill := self.post.get("fill_probability")):
            return ""
        if self.post.is_open:
            return f"\nIt is open. With its bids so far, it has a {fill:.0%} chance of hiring somebody in the end."
        return f"\nIt has closed. With these bids, it had a {fill:.0%} chance of hiring somebody."

    def _overview(self, bids: pd.DataFrame) -> str:
        columns = {
            "rank": bids["rank"],
            "contractor": bids.contractor_id + np.where(bids.hired.eq(True), " (hired)", ""),
            "chance": bids.probability.map("{:.1%}".format),
        }
        if bids.hire_probability.notna().any():
            columns["all told"] = bids.hire_probability.map("{:.1%}".format)
        if bids.expected_rating.notna().any():
            columns["rating"], columns["score"] = (
                bids[name].map("{:.2f}".format) for name in ("expected_rating", "score")
            )
            columns["evidence"] = bids.evidence.map("{:.1f}".format)
        columns["gap"] = bids.utility_gap.map("{:+.2f}".format)
        parts = self.contributions.pivot(index="contractor_id", columns="attribute", values="contribution")
        for name, sign in {"raised most by": 1, "lowered most by": -1}.items():
            signed = sign * parts.loc[bids.contractor_id]
            strongest = zip(signed.idxmax(axis=1), signed.max(axis=1), strict=True)
            columns[name] = [
                f"{in_words(cause)} {sign * size:+.2f}" if size >= _NEGLIGIBLE else "" for cause, size in strongest
            ]
        return text.table(columns, left_aligned=["contractor", "raised most by", "lowered most by"])

    def _details(self, bid: pd.Series) -> str:
        main = self._largest(bid.contractor_id).head(_SHOWN_ATTRIBUTES).sort_values("contribution", ascending=False)
        title = f"Contractor {bid.contractor_id}, rank {bid['rank']}"
        parts = [*main.contribution, bid.utility_gap - main.contribution.sum(), bid.utility_gap]
        columns = {
            title: [f"  {name}" for name in (*map(in_words, main.attribute), "all others", "gap")],
            "this bid": [*text.cells(main.value, text.amount), "", ""],
            "pool mean": [*text.cells(main.pool_mean, text.amount), "", ""],
            "contribution": [f"{part:+.2f}" for part in parts],
        }
        return text.table(columns, left_aligned=[title])

    def _largest(self, contractor_id: str) -> pd.DataFrame:
        """A bid's contributions that show at two decimals, the largest first."""
        rows = self.contributions
        own = rows[(rows.contractor_id == contractor_id) & (rows.contribution.abs() >= _NEGLIGIBLE)]
        return own.sort_values("contribution", key=abs, ascending=False)


def explain_post(published: Published, post_id: str) -> PostExplanation:
    pool = Pool.read(published, str(post_id))
    parts = contributions(pool.attributes, pool.utilities)
    scores = published.table("bid_scores", post_id=[str(post_id)])
    bids = scores[["contractor_id", "rank", "probability", "hired"]].copy()
    bids["utility_gap"] = bids.contractor_id.map(parts.sum(axis=1))
    reputation = ["expected_rating", "score", "evidence"]
    if published.run.model_id("reputation"):
        experts = expertise_of_bidders(published, skills_of(pool.post), list(bids.contractor_id))
        bids = bids.merge(experts[["contractor_id", *reputation]], on="contractor_id")
    else:
        bids[reputation] = np.nan
    # A table in format 1 has no such column.
    bids["hire_probability"] = bids.contractor_id.map(scores.set_index("contractor_id").get("hire_probability", {}))

    values = pool.attributes.assign(**{MISSING: pool.attributes.isna().sum(axis=1)})
    rows = parts.reset_index().melt("contractor_id", var_name="attribute", value_name="contribution")
    rows.insert(2, "value", values.to_numpy().ravel(order="F"))
    rows.insert(3, "pool_mean", rows.attribute.map(values.mean()))
    return PostExplanation(pool.post, bids.sort_values("rank", ignore_index=True), rows)
