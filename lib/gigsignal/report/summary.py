"""The few lines that close a run."""

from collections.abc import Iterator

from gigsignal.lake.published import Published
from gigsignal.report.measured import Measured
from gigsignal.report.verdicts import HIRING_BASELINES, NAMES, REPUTATION_BASELINES


def summary_lines(published: Published) -> Iterator[str]:
    run, place = published.run, published.place
    metrics = published.table("metrics", run_id=[run.run_id])
    if run.hiring_model_id and (measured := Measured.of(metrics, "pools")):
        family = published.table("models", ["family"], model_id=[run.hiring_model_id]).family.iloc[0]
        names = {name: NAMES[name] + " (published)" * (name == family) for name in ("dcm", "clm", *HIRING_BASELINES)}
        columns = {"top_1": "top-1", "top_3": "top-3", "log_likelihood": "log-lik."}
        yield from _comparison(measured, "Who is hired", "pools", names, columns)
    if run.reputation_model_id and (measured := Measured.of(metrics, "tasks")):
        names = {name: NAMES[name] for name in ("hmm_w2v", *REPUTATION_BASELINES)}
        columns = {"r2": "R2", "mae": "MAE", "spearman": "rank corr."}
        yield from _comparison(measured, "Next rating", "tasks", names, columns)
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
    measured: Measured, question: str, unit: str, names: dict[str, str], columns: dict[str, str]
) -> Iterator[str]:
    figures = [measured.by_model(metric).value for metric in columns]
    title = f"{question}, on {measured.count:,} {measured.split} {unit}"
    yield from ("", f"{title:<44}" + "".join(f"{name:>11}" for name in columns.values()))
    for model, name in names.items():
        cells = [f"{values[model]:.3f}" if model in values else "" for values in figures]
        if any(cells):
            yield f"  {name:<42}" + "".join(f"{cell:>11}" for cell in cells)
