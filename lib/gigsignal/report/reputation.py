"""The report's sections on the reputation model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import Bbox

from gigsignal.lake.published import Published
from gigsignal.report.drawing import BLUE, GREY, canvas
from gigsignal.report.examples import shortlist
from gigsignal.report.measured import Measured
from gigsignal.report.model_report import Advice, ModelReport, Trend, describe_split
from gigsignal.report.page import bars
from gigsignal.report.section import Section
from gigsignal.report.verdicts import REPUTATION, REPUTATION_BASELINES, reputation_verdict
from gigsignal.reputation.hmm.model import Hmm

_MOST_SKILLS, _COLOURS = 10, 10
_MAP_INCHES = np.array([7.4, 4.8])
_LETTER_INCHES, _LINE_INCHES, _LONGEST_LABEL = 0.07, 0.15, 24


def sections(published: Published, model_id: str, measured: Measured | None) -> list[Section]:
    model = published.parameters(model_id)["model"]
    measured = measured and (measured.by_split or measured)
    competencies = published.table("competencies", ["competency_id", "label"], model_id=[model_id])
    numbers = competencies.competency_id.str.rpartition("-")[2].astype(int)
    labels = list(competencies.label.set_axis(numbers).sort_index())
    return [
        *([deflation(measured)] if measured else []),
        skill_map(pd.DataFrame(model["skill_map"]), labels),
        states(model, labels, measured),
        scarce_skills(published.table("skill_market")),
    ]


def deflation(measured: Measured) -> Section:
    inflated, deflated = (measured.bins(model, "share") for model in ("running_mean", "hmm_w2v"))
    figure, axes = canvas(5, 2.9)
    edges = np.linspace(0, 1, len(inflated) + 1)
    axes.stairs(inflated, edges, fill=True, color=GREY, label="mean rating")
    axes.stairs(deflated, edges, color=BLUE, linewidth=2, label="gigsignal's score")
    axes.set(xlabel="from the bottom of the scale to its top", ylabel="share of contracts", xlim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(frameon=False, loc="upper left", fontsize=9)
    crowded, spread = (shares[edges[:-1] > 0.79].sum() for shares in (inflated, deflated))
    text = (
        f"Contractors' reputations going into each {measured.split} contract. {crowded:.0%} of mean ratings lie in the "
        f"top fifth of the scale, and {spread:.0%} of scores. The score is spread out by design, to be easier to read."
    )
    return Section("Inflated and deflated reputations", text, figure)


def skill_map(skills: pd.DataFrame, labels: list[str]) -> Section:
    title = "The map of skills"
    if skills.empty:
        return Section(title, "Too few skills are asked for together to draw a map.")
    skills = skills.sort_values("tasks", ascending=False, kind="stable")
    points = skills[["x", "y"]].to_numpy()
    points = (0.06 + 0.88 * (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)) * _MAP_INCHES
    (width, height), key = _MAP_INCHES, labels[:_COLOURS]
    below = 0.1 + 0.2 * -(-len(key) // 2)
    figure, axes = canvas(width, height + below)
    axes.set(position=(0, 0, 1, 1), xlim=(0, width), ylim=(-below, height))
    axes.set_axis_off()
    sizes = 14 + 200 * skills.tasks / max(skills.tasks.max(), 1)
    colours = [f"C{number}" for number in skills.competency]
    axes.scatter(points[:, 0], points[:, 1], s=sizes, c=colours, alpha=0.45, linewidths=0)
    for number, label in enumerate(key):
        x, y = 0.1 + width / 2 * (number % 2), -0.15 - 0.2 * (number // 2)
        axes.plot(x, y, "o", color=f"C{number}", alpha=0.45, markeredgewidth=0, markersize=8)
        axes.text(x + 0.12, y, _shortened(label, 2 * _LONGEST_LABEL), va="center", fontsize=9, parse_math=False)
    for name, box in _labels_with_room(list(skills.skill), points):
        axes.text(box.x0 + box.width / 2, box.y0, name, ha="center", va="bottom", fontsize=8, parse_math=False)
    text = (
        f"The {len(skills)} commonest skills. Those that are asked for together lie close. A colour stands for a "
        "competency, in which contractors are rated separately, and a larger dot has more contracts."
    )
    return Section(title, text, figure)


def _labels_with_room(names: list[str], points: np.ndarray) -> Iterator[tuple[str, Bbox]]:
    """Places each name above or below its point, and omits it if both places are taken. Sizes are in inches."""
    taken: list[Bbox] = []
    for name, (x, y) in zip(names, points, strict=True):
        name = _shortened(name, _LONGEST_LABEL)
        width = _LETTER_INCHES * (len(name) + 1)
        left = np.clip(x - width / 2, 0, _MAP_INCHES[0] - width)
        places = (Bbox.from_bounds(left, bottom, width, _LINE_INCHES) for bottom in (y + 0.03, y - 0.03 - _LINE_INCHES))
        if box := next((place for place in places if not place.count_overlaps(taken)), None):
            taken.append(box)
            yield name, box


def _shortened(text: str, letters: int) -> str:
    return text if len(text) <= letters else text[: letters - 1] + "…"


def states(model: dict[str, Any], labels: list[str], measured: Measured | None) -> Section:
    low, high = model["scale"]
    rows = []
    for label, competency in zip(labels, model["competencies"], strict=True):
        moves, means = np.array(competency["transitions"]), Hmm.from_dict(competency["fit"]["hmm"]).means
        rows += [
            {
                "competency": "" if state else label,
                "state": f"level\N{NO-BREAK SPACE}{state}" if state else "entry",
                "rating": f"{low + (high - low) * mean:.2f}",
                "contracts": f"{competency['occupancy'][state]:.0%}",
                **{f"to {to}": f"{moves[state, to]:.0%}" for to in range(1, len(means))},
            }
            for state, mean in enumerate(means)
        ]
    text = (
        "In each competency, a contractor enters once and then moves between hidden levels. Each row has the rating "
        "to expect there, its share of contracts, and the chance of each level after the next contract."
    )
    return Section("States and transitions", text + (_ablation(measured) if measured else ""), table=pd.DataFrame(rows))


def _ablation(measured: Measured) -> str:
    explained = measured.by_model("r2").value
    if "hmm_alone" not in explained:
        return ""
    return (
        f" On {measured.described('contracts')}, the states alone explain {explained['hmm_alone']:.1%} of the variance "
        f"in the next rating, and the blend {explained['hmm_w2v']:.1%}."
    )


def scarce_skills(market: pd.DataFrame) -> Section:
    title = "Where experts are scarce"
    if market.empty:
        return Section(title, "No post has skills.")
    common = market[market.demand >= market.demand.median()]
    common = common.assign(pressure=common.demand / common.experts.clip(lower=1))
    shown = common.sort_values(["pressure", "skill"], ascending=[False, True]).head(_MOST_SKILLS)
    texts = ["∞" if pd.isna(posts) else f"{posts:,.0f}" for posts in shown.posts_per_expert]
    table = shown[["skill", "demand", "supply", "experts"]].rename(columns={"demand": "posts", "supply": "rated in it"})
    text = (
        "Among the commoner half of skills, those with the most posts for each expert: a contractor who has been rated "
        "in the skill and scores 0.75 or more for it. The table skill_market has every skill."
    )
    return Section(title, text, table=table.assign(posts_per_expert=bars(shown.pressure, texts)))


def _example_query(published: Published) -> str:
    skills = (
        published.table("skill_market")
        .query("supply > 0")
        .sort_values(["demand", "skill"], ascending=[False, True])
        .skill
    )
    if plain := [skill for skill in skills if skill.replace(" ", "").isalnum()]:
        return f"SELECT * FROM expertise(array('{plain[0]}')) LIMIT 10"
    return "SELECT * FROM reputations JOIN competencies USING (competency_id) ORDER BY score DESC LIMIT 10"


REPORT = ModelReport(
    title="Reputations",
    question=REPUTATION,
    unit="tasks",
    verdict=reputation_verdict,
    sections=sections,
    summary_title="Next rating",
    summary_models=("hmm_w2v", *REPUTATION_BASELINES),
    summary_metrics={"r2": "R2", "mae": "MAE", "spearman": "rank corr."},
    example_query=_example_query,
    trend=Trend("mae", "mean error (lower is better)", ("hmm_w2v",), REPUTATION_BASELINES, is_share=False),
    splitting=lambda stored: describe_split(stored["model"]["split"], "contracts", "contractors"),
    example=shortlist,
    advice=Advice(
        answers="the reputations",
        action="Try the shortlists with some employers",
        how="`shortlist` ranks a post's bidders. Give newcomers another way to be seen.",
        alerts=("The reputations",),
        depends_on="the ratings",
    ),
)
