"""The report's sections on the hiring model."""

import pandas as pd
from matplotlib.ticker import PercentFormatter

from gigsignal.lake.published import Published
from gigsignal.report.drawing import BLUE, GREY, canvas
from gigsignal.report.examples import likeliest_hires
from gigsignal.report.measured import Measured
from gigsignal.report.model_report import Advice, ModelReport, Trend, describe_split
from gigsignal.report.page import bars
from gigsignal.report.section import Section
from gigsignal.report.verdicts import HIRING, HIRING_BASELINES, hiring_verdict
from gigsignal.settings.attributes import in_words

_MOST_ROWS = 12
_FEWEST_BIDS_IN_A_BIN = 20
_CLEAR = 1.96
"""A coefficient counts as clear when it is this many standard errors from zero."""
_CHANCES_ALL_TOLD = {
    "fill_probability": ("posts that hire", "fills"),
    "hire_probability": ("bids that are hired", "hires"),
    "fill_probability_while_open": ("posts that hire, while still open", "fills"),
    "hire_probability_while_open": ("bids that are hired, while still open", "hires"),
}


def sections(published: Published, model_id: str, measured: Measured | None) -> list[Section]:
    model = published.parameters(model_id)["model"]
    family = model["chosen"]
    accuracy = (
        [by_category(measured.by_split or measured, family), calibration(measured, family), *fills(measured)]
        if measured
        else []
    )
    return [
        *accuracy,
        drivers(published.table("coefficients"), model["logit"]["design"]["scaling"]),
        country_audit(published.table("country_audit"), model["attributes"]),
    ]


def by_category(measured: Measured, family: str) -> Section:
    title, rows = "Accuracy by category", measured.rows.dropna(subset="category")
    if rows.empty:
        return Section(title, "The posts have no category.")
    pools = rows[rows.metric == "pools"].set_index("category").value.sort_index()
    largest = pools.nlargest(_MOST_ROWS)
    top = rows[rows.metric == "top_1"].pivot(index="category", columns="model", values="value")
    own, baseline = top[family], top.filter(HIRING_BASELINES).max(axis=1)
    text = (
        f"How often the first choice is the hire, in {measured.split} pools. The model is ahead of the best baseline "
        f"in {(own > baseline).sum():,} of {len(pools):,} categories. One with few pools says little."
    )
    table = pd.DataFrame(
        {
            "category": largest.index,
            "pools": largest.to_numpy(int),
            "model": bars(own[largest.index], own[largest.index].map("{:.0%}".format)),
            "best baseline": baseline[largest.index].map("{:.0%}".format).to_numpy(),
        }
    )
    rest = f" These are the {len(largest)} largest; the table metrics has all." * (len(pools) > len(largest))
    return Section(title, text + rest, table=table)


def calibration(measured: Measured, family: str) -> Section:
    title = "Can the probabilities be believed?"
    bids, predicted, observed = (
        measured.bins(family, f"calibration_{name}") for name in ("bids", "predicted", "observed")
    )
    shown = bids >= _FEWEST_BIDS_IN_A_BIN
    if not shown.any():
        return Section(title, f"There are too few {measured.split} bids to tell.")
    figure, axes = canvas(5, 3.3)
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle="--")
    margin = _CLEAR * (predicted * (1 - predicted) / bids) ** 0.5
    axes.errorbar(predicted[shown], observed[shown], margin[shown], fmt="o", color=BLUE, markersize=5, linewidth=1)
    axes.set(xlabel="predicted chance", ylabel="share hired", xlim=(0, 1), ylim=(0, 1.02))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    error = measured.by_model("calibration_error").value[family]
    text = (
        f"The bids in {measured.described('pools')}, grouped by their predicted chance. On the dashed line, bids given "
        f"30% are hired 30% of the time. On average, a bid's group is {100 * error:.1f} points off it. Whiskers are "
        "95% margins."
    )
    return Section(title, text, figure)


def fills(measured: Measured) -> list[Section]:
    auc, rows = measured.by_model("auc").value, []
    for model, (name, outcome) in _CHANCES_ALL_TOLD.items():
        expected, real, error = (
            measured.by_model(metric).value.get(model)
            for metric in (f"expected_{outcome}", outcome, "calibration_error")
        )
        if expected is not None:
            rows.append((name, round(expected), int(real), f"{100 * error:.1f}"))
    if not rows:
        return fills(measured.by_split) if measured.by_split else []  # The latest posts may all be too young to judge.
    text = (
        f"On {'the latest' if measured.by_split else measured.split} posts that had closed, or had had the time to. "
        "Each is judged with all of its bids, and again with only those that had come by an earlier moment."
    )
    if (ordered := auc.get("fill_probability")) is not None:
        text += (
            f" A post that hired got a higher chance than one that did not in {ordered:.0%} of such pairs. "
            "50% would mean that nothing known tells them apart."
        )
    table = pd.DataFrame(rows, columns=["what is predicted", "expected", "real", "mean gap, in points"])
    return [Section("Will the post hire at all?", text, table=table)]


def drivers(coefficients: pd.DataFrame, scaling: str) -> Section:
    title = "What drives hiring"
    pooled = coefficients[coefficients.category == "(all)"]
    rows = pooled if len(pooled) else coefficients
    separating = rows.attribute[rows.note.fillna("").str.contains("separates winners")]
    leak = f" {', '.join(separating)} alone can tell winners from losers: check that it is known before the hire."
    warning = leak if len(separating) else ""
    # A missing value's flag means little apart from the other flags, so flags are left to the table.
    rows = rows[~rows.note.fillna("").str.startswith("the bid has no")]
    rows = rows.assign(z=rows.estimate / rows.robust_std_error)
    clear = rows.loc[rows.z.abs()[rows.z.abs() > _CLEAR].nlargest(_MOST_ROWS).index]
    if clear.empty:
        return Section(title, "No attribute's effect can be told from zero on this data." + warning)
    if scaling == "pool":
        size, meaning = "estimate", "from being the pool's lowest in it to being its highest"
    else:
        size, meaning = "z", "for one unit more. Units differ, so the bars show how sure each is"
    clear = clear.sort_values(size, ascending=False)
    table = pd.DataFrame(
        {
            "attribute": clear.attribute.map(in_words).str.replace("_", " "),
            "change in log-odds": bars(clear[size], clear.estimate.map("{:+#.2g}".format).str.rstrip(".")),
            "95% margin": (_CLEAR * clear.robust_std_error).map("{:.2g}".format),
        }
    )
    text = (
        f"The conditional logit's clearest effects: the change in a bid's log-odds {meaning}. They are associations, "
        "and attributes that move together share the credit."
    )
    return Section(title, text + warning, table=table)


def country_audit(audit: pd.DataFrame, attributes: list[str]) -> Section:
    title = "Who gains from country match"
    if "country_match" not in attributes:
        return Section(title, "The model does not use countries, so there is no match to audit.")
    groups = audit.dropna(subset="impact_ratio").sort_values(["impact_ratio", "bids"], ascending=False)
    if groups.empty:
        return Section(title, "No country has enough bids in a category for a ratio. country_audit has the counts.")
    shown = groups if len(groups) <= 10 else pd.concat([groups.head(5), groups.tail(5)])
    change = shown.impact_ratio - 1
    table = shown[["country", "category", "bids", "hires"]].assign(change=bars(change, change.map("{:+.0%}".format)))
    text = (
        "The change in a group's expected hires that comes from employers' taste for some countries: the extremes of "
        f"{len(groups):,} groups, leaving out {len(audit) - len(groups):,} that are too small to judge. The model "
        "reproduces employers' biases. This is not a legal audit."
    )
    return Section(title, text, table=table)


REPORT = ModelReport(
    title="Hiring",
    question=HIRING,
    unit="pools",
    verdict=hiring_verdict,
    sections=sections,
    summary_title="Who is hired",
    summary_models=("dcm", "clm", *HIRING_BASELINES),
    summary_metrics={"top_1": "top-1", "top_3": "top-3", "log_likelihood": "log-lik."},
    example_query=lambda _: "SELECT * FROM bid_scores WHERE rank = 1 LIMIT 10",
    trend=Trend("top_1", "first choice is the hire", ("dcm", "clm"), HIRING_BASELINES),
    splitting=lambda stored: describe_split(stored["design"]["split"], "pools", "posts"),
    example=likeliest_hires,
    advice=Advice(
        answers="the chances of a hire",
        action="Try showing bidders their chances",
        how="Show `hire_probability`. Never reject a bid by it, because it has employers' biases.",
        alerts=("The hiring model", "The input has drifted"),
        depends_on="the bids and hires",
    ),
)
