"""A few real answers from each model, blurred so that they point to no person and no post.

Each reads a bounded batch of rows. It shows no id, date, price or exact count, and only words that many rows share.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, timedelta
from itertools import cycle
from string import ascii_uppercase

import pandas as pd

from gigsignal.lake.published import Published
from gigsignal.report.section import Section

BATCH_ROWS = 2000
_SHOWN, _RANKED = 3, 10
_CROWD = 5
"""An example is drawn from at least this many posts or people. So many must share a word for it to be shown."""
_RECENT = timedelta(days=60)
_STRENGTHS = {
    "rehires": "rehire",
    "invited": "was invited",
    "history_skill_match": "did such work",
    "profile_skill_match": "lists the skills",
}
"""A bid is described by the first of these attributes that it has at least half of."""
_RECORD = re.compile(r"([\d,]+) (hire|bid)s? (.*)", re.DOTALL)
_TOPICS = {
    "with this employer": "by this employer",
    "for ": "for such skills",
    "on posts without skills": "on such posts",
    "in the last ": "elsewhere",
    "in ": "in this category",
}
"""How a reason goes on after its count, and the words that stand for that. The first that fits is taken."""


def lettered(examples: Sequence[Section]) -> list[Section]:
    """Letters run on from one example to the next, so that nobody takes two rows for one person."""
    letters, named = cycle(ascii_uppercase), []
    for example in examples:
        if example.table is not None:
            names = pd.DataFrame({"who": [f"Contractor {next(letters)}" for _ in example.table.index]})
            example = replace(example, table=names.join(example.table.reset_index(drop=True)))
        named.append(example)
    return named


def likeliest_hires(published: Published) -> Section:
    title, bids = "A post's likeliest hires", _recent_bids(published)
    posts = bids.drop_duplicates("post_id").set_index("post_id")
    leaders = bids[(bids["rank"] <= _SHOWN) & (bids.pool_size > 1)].groupby("post_id").probability.agg(["size", "max"])
    # The batch may end in the middle of a pool.
    leaders = leaders[leaders["size"] == posts.pool_size[leaders.index].clip(upper=_SHOWN)]
    if len(leaders) < _CROWD:
        return _too_few(title, "posts have rival bids")
    if len(contested := leaders[posts.pool_size[leaders.index] > _SHOWN]) >= _CROWD:
        leaders = contested
    post_id = leaders["max"].sort_values(kind="stable").index[len(leaders) // 2]
    post, rows = posts.loc[post_id], bids[bids.post_id == post_id].nsmallest(_SHOWN, "rank")
    table = pd.DataFrame({"chance": rows.probability.map(_percent)})
    if pd.notna(posted_at := post.get("posted_at")):
        table = table.join(_bids_described(published, rows, posted_at))
    where = f" in {post.category}" if (posts.category == post.category).sum() >= _CROWD else ""
    return Section(title, f"The leading bids on a typical post{where}, and each one's chance if it hires.", table=table)


def _recent_bids(published: Published) -> pd.DataFrame:
    """Recent bidders have a history to show. Where too few posts are recent or dated, any will do."""
    columns = ["post_id", "contractor_id", "category", "pool_size", "rank", "probability"]
    if published.run.format_version > 1 and (as_of := published.run.as_of):
        today = as_of.astimezone(UTC) if as_of.tzinfo else as_of.replace(tzinfo=UTC)
        bids = published.batch("bid_scores", [*columns, "posted_at"], BATCH_ROWS, (today - _RECENT, today))
        if bids.post_id[bids.pool_size > 1].nunique() >= _CROWD:
            return bids
    return published.batch("bid_scores", columns, BATCH_ROWS)


def _bids_described(published: Published, bids: pd.DataFrame, posted_at: pd.Timestamp) -> pd.DataFrame:
    """The post's own time is what lets Delta skip the other files."""
    key, time = ["post_id", "contractor_id"], posted_at.to_pydatetime()
    rows = published.batch("bid_features", [*key, "overall_reputation", *_STRENGTHS], BATCH_ROWS, (time, time))
    own = bids[key].reset_index().merge(rows).set_index("index")
    if len(own) < len(bids):  # More bids than a batch holds were posted at that moment.
        return pd.DataFrame()
    has = own[list(_STRENGTHS)] >= 0.5
    strength = has.idxmax(axis=1).map(_STRENGTHS).where(has.any(axis=1))
    table = pd.DataFrame({"rating": own.overall_reputation.map(_rating, na_action="ignore"), "of note": strength})
    return table.dropna(axis=1, how="all").fillna({"rating": "none"})


def shortlist(published: Published) -> Section:
    """It ranks a handful of people and not the whole market, whose best expert anybody might know."""
    title, people = "A shortlist", pd.DataFrame()
    if published.run.format_version > 1:
        columns = ["contractor_id", "skill", "expected_rating", "cautious_rating", "contracts"]
        people = _sharing(published.batch("skill_reputations", columns, BATCH_ROWS), "skill")
    if len(people) >= _CROWD:
        ranked = people.nlargest(_SHOWN, "cautious_rating")
        text = (
            f"The best of {len(people)} people rated in {people.skill.iloc[0]}. A longer record counts in their favour."
        )
        record = ranked.contracts
    else:
        columns = ["contractor_id", "competency_id", "expected_rating", "evidence"]
        people = _sharing(published.batch("reputations", columns, BATCH_ROWS), "competency_id")
        if len(people) < _CROWD:
            return _too_few(title, "contractors have been rated")
        ranked = people.nlargest(_SHOWN, "expected_rating")
        text, record = f"The best of {len(people)} rated people, for one group of skills.", ranked.evidence
    table = pd.DataFrame({"expected rating": ranked.expected_rating.map(_rating), "such contracts": record.map(_band)})
    return Section(title, text, table=table)


def _sharing(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """A handful of the rows that have the column's commonest value."""
    return rows[rows[column].isin(rows[column].mode()[:1])].head(_RANKED)


def invitations(published: Published) -> Section:
    """A post's rows lie all over the table, so this shows the first suggestion of several posts."""
    title = "Invitations"
    if not published.run.row_counts.open_posts:
        return Section(title, "No post is open, so there is nobody to invite.")
    rows = published.batch("invitations", ["contractor_id", "rank", "probability", "reason"], BATCH_ROWS)
    firsts = rows[rows["rank"] == 1].sort_values(["probability", "contractor_id"], ascending=False)
    if len(firsts) < _CROWD:
        return _too_few(title, "open posts have suggestions")
    firsts = firsts.drop_duplicates("contractor_id")
    # The quartiles show the range of the chances, and avoid its ends.
    shown = firsts.iloc[sorted({len(firsts) * quarter // (_SHOWN + 1) for quarter in range(1, _SHOWN + 1)})]
    table = pd.DataFrame({"chance": shown.probability.map(_percent), "why": shown.reason.map(blurred_reason)})
    return Section(
        title, "For a few open posts, the first person to invite and their chance of being hired.", table=table
    )


def blurred_reason(reason: str) -> str:
    """The kind of record that an invitation's reason states, without its counts, its days and its topic's name."""
    if not (record := _RECORD.match(reason)):
        return "Lists such skills"
    count, event, rest = record.groups()
    topic = next((words for opening, words in _TOPICS.items() if rest.startswith(opening)), "before")
    often = " often" * (int(count.replace(",", "")) >= _CROWD)
    return f"Hired{often} {topic}" if event == "hire" else f"Has bid{often} {topic.replace('by this', 'for this')}"


def _too_few(title: str, what: str) -> Section:
    return Section(title, f"Too few {what} for an example that points to nobody.")


def _percent(chance: float) -> str:
    return f"{chance:.0%}"


def _rating(rating: float) -> str:
    return f"{rating:.1f}" if rating < 20 else f"{rating:.0f}"


def _band(contracts: float) -> str:
    return "1 or 2" if contracts < 2.5 else "3 to 9" if contracts < 9.5 else "10 or more"
