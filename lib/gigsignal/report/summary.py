"""The few lines that close a run."""

from collections.abc import Iterator

import pandas as pd

from gigsignal.lake.published import Published

_HIRING = {
    "dcm": "deep choice model",
    "clm": "conditional logit",
    "best_rated": "best rated bidder",
    "cheapest_bid": "cheapest bid",
    "chance": "chance",
}
_REPUTATION = {"hmm_w2v": "HMM-W2V reputation", "bayesian_average": "Bayesian average", "running_mean": "running mean"}


def summary_lines(published: Published) -> Iterator[str]:
    run, place = published.run, published.place
    metrics = published.table("metrics", run_id=[run.run_id])
    overall = metrics[metrics.category.isna()]
    if run.hiring_model_id:
        family = published.table("models", ["family"], model_id=[run.hiring_model_id]).family.iloc[0]
        names = _HIRING | {family: f"{_HIRING[family]} (published)"}
        columns = {"top_1": "top-1", "top_3": "top-3", "log_likelihood": "log-lik."}
        yield from _comparison(overall, "Who is hired", "pools", names, columns)
    if run.reputation_model_id:
        yield from _comparison(
            overall, "Next rating", "tasks", _REPUTATION, {"r2": "R2", "mae": "MAE", "spearman": "rank corr."}
        )
    yield from ("", *(f"Note: {note}" for note in run.notes))
    yield f"Published run {run.run_id} to {place}. The report is {place.files}/report.html"
    if run.reputation_model_id:
        query = "SELECT * FROM reputations JOIN competencies USING (competency_id) ORDER BY score DESC LIMIT 10"
        skills = published.table("skill_market").sort_values(["demand", "skill"], ascending=[False, True]).skill
        if plain := [skill for skill in skills if skill.replace(" ", "").isalnum()]:
            query = f"SELECT * FROM expertise(array('{plain[0]}')) LIMIT 10"
    else:
        query = "SELECT * FROM bid_scores WHERE rank = 1 LIMIT 10"
    yield f'Try: gigsignal sql {place.option} "{query}"'


def _comparison(
    metrics: pd.DataFrame, question: str, unit: str, names: dict[str, str], columns: dict[str, str]
) -> Iterator[str]:
    counts = metrics[metrics.metric == unit].set_index("split").value
    for split in [split for split in ("test", "validation", "train") if split in counts][:1]:
        figures = metrics[metrics.split == split].pivot(index="model", columns="metric", values="value")
        figures = figures.reindex(columns=list(columns))
        yield ""
        yield f"{f'{question}, on {counts[split]:,.0f} {split} {unit}':<44}" + "".join(
            f"{name:>11}" for name in columns.values()
        )
        for model in filter(figures.index.__contains__, names):
            cells = ["" if pd.isna(value) else f"{value:.3f}" for value in figures.loc[model]]
            yield f"  {names[model]:<42}" + "".join(f"{cell:>11}" for cell in cells)
