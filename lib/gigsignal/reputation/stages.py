"""The reputation model's stages: fit and score_contractors."""

from pyspark.sql import functions as F

from gigsignal.models.results import Results, as_rows, model_row
from gigsignal.models.stage import Stage, StageContext
from gigsignal.reputation.model import ReputationModel
from gigsignal.reputation.score import ESTIMATES, score_reputation, unpack_estimates
from gigsignal.reputation.skill_market import skill_market
from gigsignal.reputation.tables import SKILLS
from gigsignal.spark.delta import small_frame
from gigsignal.spark.work import WorkFolder

_CLEAR_MERIT = 0.005
_OPTIONAL_COLUMNS = ("posts.skills", "posts.category", "posts.employer_id")


def _fit(work: WorkFolder, context: StageContext) -> None:
    from gigsignal.reputation.fit import fit_reputation  # gensim takes seconds to import, and scoring does not need it.

    work.facts = fit_reputation(context.market, context.settings, work.scratch.store, context.progress).to_dict()


def _write_scores(work: WorkFolder, context: StageContext, model: ReputationModel) -> None:
    if context.published is None:
        merit, flaw = _verdict(model.validation)
        columns = [column for column in ("contracts.rating", *_OPTIONAL_COLUMNS) if context.market.has(column)]
        stored = model_row("reputation", "hmm_w2v", merit, {"model": model.to_dict(), "columns": columns})
    else:
        stored, flaw = dict(context.published.row), None
    model_id = stored["model_id"]
    scored = score_reputation(context.market, model, context.settings, work.store, context.progress)
    small = {
        "competencies": scored.competencies.assign(rating_min=model.scale[0], rating_max=model.scale[1]),
        "skills": scored.skills,
    }
    rows = {
        name: as_rows(table.assign(model_id=model_id, competency_id=f"{model_id}-" + table.competency.astype(str)))
        for name, table in small.items()
    }
    rows |= {"models": [stored], "metrics": as_rows(scored.metrics)}
    work.facts = {"rows": rows, "notes": model.warnings, "flaw": flaw}


def _read_scores(work: WorkFolder, context: StageContext, model: ReputationModel) -> Results:
    (frames, _), rows = unpack_estimates(work.frame(ESTIMATES), model), work.facts["rows"]
    competency = rows["competencies"][0]
    for name in ("reputations", "reputation_history"):
        frames[name] = frames[name].withColumn(
            "competency_id", F.concat(F.lit(f"{competency['model_id']}-"), "competency")
        )
    skills, curve = (
        small_frame(work.spark, SKILLS, rows["skills"]),
        (competency["score_center"], competency["score_scale"]),
    )
    frames["skill_market"] = skill_market(context.market, frames["reputations"], skills, *curve)
    return Results(frames, **work.facts)


def _verdict(errors: dict[str, float]) -> tuple[float | None, str | None]:
    """The share of its best baseline's squared error that the model saves on validation, and its flaw, if any."""
    baselines = {name: error for name, error in errors.items() if name != "hmm_w2v"}
    if not baselines:
        return None, None
    best = min(baselines, key=baselines.__getitem__)
    merit = 1 - errors["hmm_w2v"] / baselines[best] if baselines[best] else 0
    return merit, None if merit > _CLEAR_MERIT else f"it predicts ratings no better than the {best.replace('_', ' ')}"


FIT = Stage(
    "fit",
    _fit,
    read=lambda work, _: ReputationModel.from_dict(work.facts),
    settings=lambda given: (given.seed, given.reputation.model_dump(exclude={"study"})),
    from_published=lambda published: ReputationModel.from_dict(published.parameters["model"]),
)
SCORE_CONTRACTORS = Stage("score_contractors", _write_scores, _read_scores, needs=(FIT,))
