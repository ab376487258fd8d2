"""The top of the report: whether each model beats its best baseline, and by how much."""

from collections.abc import Collection

import pandas as pd

from gigsignal.report.measured import Measured
from gigsignal.report.page import Outcome, Verdict, bars

NAMES = {
    "dcm": "deep choice model",
    "clm": "conditional logit",
    "best_rated": "best rated bidder",
    "cheapest_bid": "cheapest bid",
    "chance": "random pick",
    "hmm_w2v": "HMM-W2V reputation",
    "bayesian_average": "Bayesian average",
    "running_mean": "running mean",
    "candidate_ranker": "matching model",
    "topic_shares": "shares of recent work",
    "most_hired": "most hired lately",
    "same_ten": "the same ten for every post",
    "top_rated": "best rated candidate",
}
HIRING_BASELINES = ("best_rated", "cheapest_bid", "chance")
REPUTATION_BASELINES = ("bayesian_average", "running_mean")
HIRING, REPUTATION = "Who will be hired?", "How good is a contractor?"
_HIRING_OPENINGS = {"forward": "Fitted to earlier posts, the", "live": "As published at the time, the"}
_REPUTATION_OPENINGS = {"forward": "Fitted to earlier ratings, it", "live": "As published at the time, it"}
_FEWEST_RECENT = 20
"""With fewer outcomes, the margin of error cannot be trusted."""


def hiring_verdict(measured: Measured | None, family: str) -> Verdict:
    if measured is None:
        return Verdict(HIRING, "untested", "Not measured", "No pool has a rival and exactly one hire.")
    top = measured.by_model("top_1").value
    if measured.split == "live":  # It may be an earlier model's, and has the network only if that was published.
        family = "dcm" if "dcm" in top else "clm"
    baseline, outcome, headline = compare(measured, "top_1", HIRING_BASELINES)
    text = (
        f"{_HIRING_OPENINGS.get(measured.split, 'The')} {NAMES[family]}'s first choice "
        f"was the hire in {top[family]:.1%} of {measured.described('pools')}, against {top[baseline]:.1%} for the "
        f"{NAMES[baseline]}."
    )
    table = comparison_table(top, family, "first choice is the hire")
    table["hire in top three"] = [f"{share:.1%}" for share in measured.by_model("top_3").value[table.index]]
    return Verdict(HIRING, outcome, headline, f"{text} {caveat(outcome, 'hiring')}", table, NAMES[baseline])


def reputation_verdict(measured: Measured | None, family: str) -> Verdict:
    if measured is None:
        return Verdict(REPUTATION, "untested", "Not measured", "No contractor has a second rating to predict.")
    explained = measured.by_model("r2").value
    if "hmm_w2v" not in explained:
        return Verdict(REPUTATION, "untested", "Not measured", f"The {measured.split} ratings are all the same.")
    baseline, outcome, headline = compare(measured, "r2", REPUTATION_BASELINES)
    text = (
        f"{_REPUTATION_OPENINGS.get(measured.split, 'It')} explains "
        f"{explained['hmm_w2v']:.1%} of the variance in the next rating over {measured.described('contracts')}, "
        f"against {explained[baseline]:.1%} for the {NAMES[baseline]}. {caveat(outcome, 'reputation')}"
    )
    if family != "hmm_w2v" and measured.split != "live":
        text += f" So the published reputations are the {NAMES[family]}."
    table = comparison_table(explained, family, "variance explained")
    table["mean error"] = [f"{error:.3f}" for error in measured.by_model("mae").value[table.index]]
    return Verdict(REPUTATION, outcome, headline, text, table, NAMES[baseline])


def compare(measured: Measured, metric: str, baselines: Collection[str]) -> tuple[str, Outcome, str]:
    """The best baseline, how the published model does against it, and a headline that says so."""
    leads = measured.by_model(f"{metric}_lead")
    best = leads.value[leads.index.isin(baselines)].idxmin()
    lead, low, high = leads.loc[best]
    points = f"{100 * abs(lead):.1f} points"
    if measured.split == "train":
        return best, "untested", "Not tested on unseen data"
    if measured.split in ("live", "latest") and measured.count < _FEWEST_RECENT:
        return best, "unclear", "Too few outcomes to judge yet"
    if low > 0:
        return best, "better", f"Beats its best baseline by {points}"
    if high < 0:
        return best, "worse", f"Loses to its best baseline by {points}"
    return best, "unclear", f"No clear difference: {points} {'ahead' if lead >= 0 else 'behind'}"


def caveat(outcome: Outcome, kind: str) -> str:
    if outcome == "untested":
        return f"It was fitted to the same data, which flatters it. Hold some out with {kind}.split."
    return f"The gap is {'within' if outcome == 'unclear' else 'beyond'} the 95% margin of error."


def comparison_table(values: pd.Series, published: str, heading: str) -> pd.DataFrame:
    values = values[values.index.isin(NAMES)].sort_values(ascending=False)
    shown = bars(values, [f"{value:.1%}" for value in values], muted=values.index != published)
    return pd.DataFrame({"model": values.index.map(NAMES), heading: shown}, values.index)
