"""The matching model's part of the report."""

import pandas as pd

from gigsignal.lake.published import Published
from gigsignal.matching.tables import BASELINES, OPEN, PLACEMENTS, RANKER, RULE, SAME_TEN
from gigsignal.models.track import LIVE
from gigsignal.report.examples import invitations
from gigsignal.report.measured import Measured
from gigsignal.report.model_report import Advice, ModelReport, Trend, model_report
from gigsignal.report.page import Verdict
from gigsignal.report.section import Section
from gigsignal.report.verdicts import NAMES, caveat, compare, comparison_table

_QUESTION = "Whom should a post invite?"
_COUNTS = {
    "open_posts": "open posts",
    "posts_with_invitations": "those with suggestions",
    "invitations": "suggestions",
    "contractors_invited": "contractors suggested",
    "most_for_one_contractor": "most posts for one contractor",
}
_SHARES = {
    "share_to_ten_most_invited": "share that goes to the ten most suggested",
    "share_to_newcomers": "share that goes to newcomers",
}


def verdict(measured: Measured | None, family: str) -> Verdict:
    if measured is None:
        return Verdict(_QUESTION, "untested", "Not measured", "No post that hired has any history before it.")
    found = measured.by_model("hire_in_10").value
    if measured.split == LIVE:
        return _live_verdict(measured, found)
    baseline, outcome, headline = compare(measured, "hire_in_10", BASELINES)
    text = (
        f"From earlier history alone, the hire was among the first ten suggested for {found[family]:.1%} of "
        f"{measured.described('posts that hired')}, against {found[baseline]:.1%} when the same candidates are "
        f"ordered by {NAMES[baseline]}. {caveat(outcome, 'matching')}"
    )
    if family == RULE:
        text += f" Training did not improve on {NAMES[RULE]}, so those order the suggestions."
    table = comparison_table(found, family, "hire in first ten")
    table["hire is first"] = [f"{share:.1%}" for share in measured.by_model("hire_in_1").value[table.index]]
    return Verdict(_QUESTION, outcome, headline, text, table, "best simple rule")


def _live_verdict(measured: Measured, found: pd.Series) -> Verdict:
    family = RANKER if RANKER in found else RULE  # It may be an earlier model's.
    baseline, outcome, headline = compare(measured, "hire_in_10", [SAME_TEN])
    text = (
        f"As published at the time, the first ten suggested held {found[family]:.1%} of the "
        f"{measured.described('hires who bid')}, against {found[baseline]:.1%} for {NAMES[baseline]}."
    )
    table = comparison_table(found, family, "hire in first ten")
    return Verdict(_QUESTION, outcome, headline, text, table, "same ten people for every post")


def sections(published: Published, model_id: str, measured: Measured | None) -> list[Section]:
    figures = published.table("metrics", run_id=[published.run.run_id], split=[OPEN], model=[RANKER, RULE])
    return [spread(figures.set_index("metric").value), *([_reach(measured)] if measured else [])]


def spread(figures: pd.Series) -> Section:
    title = "Who gets the invitations"
    if not figures.get("open_posts"):
        return Section(title, "No post is open, so nobody is suggested.")
    rows = [(label, f"{figures[name]:,.0f}") for name, label in _COUNTS.items() if name in figures]
    rows += [(label, f"{figures[name]:.1%}") for name, label in _SHARES.items() if name in figures]
    text = (
        "The model favours those who are hired most. To spread the invitations, set matching.max_per_contractor. "
        "A newcomer has no hire and no finished contract in the history that the model reads."
    )
    return Section(title, text, table=pd.DataFrame(rows, columns=["figure", "value"]))


def _reach(measured: Measured) -> Section:
    share = measured.by_model("among_candidates").value.iloc[0]
    text = (
        f"For {share:.1%} of {measured.described('posts that hired')}, the hire was among the candidates. No order of "
        "the candidates can do better than that. The other hires were new, or had done little such work lately."
    )
    return Section("How many hires are within reach", text)


def _example_query(published: Published) -> str:
    """The summary shows the last kind's example. With no open post, another kind's says more."""
    others = [kind for kind in ("reputation", "hiring") if published.run.model_id(kind)]
    if others and not published.run.row_counts.open_posts:
        return model_report(others[0]).example_query(published)
    return "SELECT * FROM invitations WHERE rank <= 3 ORDER BY post_id, rank LIMIT 12"


REPORT = ModelReport(
    title="Invitations",
    question=_QUESTION,
    unit=PLACEMENTS,
    verdict=verdict,
    sections=sections,
    summary_title="Invitations",
    summary_models=(RANKER, *BASELINES, SAME_TEN),
    summary_metrics={"hire_in_1": "top-1", "hire_in_5": "top-5", "hire_in_10": "top-10"},
    example_query=_example_query,
    trend=Trend("hire_in_10", "hire in first ten", (RANKER, RULE), (SAME_TEN,)),
    example=invitations,
    advice=Advice(
        answers="the invitations",
        action="Try the invitations on some open posts",
        how="`invite` gives each post's list. Compare with posts that get none.",
        alerts=("The invitations",),
        depends_on="the bids and their ids",
    ),
)
