"""The reputation model's stages: fit and score_contractors."""

import pandas as pd
from pyspark.sql import functions as F

from gigsignal.models.results import Results, as_rows, model_row
from gigsignal.models.splits import FORWARD
from gigsignal.models.stage import Stage, StageContext
from gigsignal.reputation.baselines import BASELINES
from gigsignal.reputation.blend import PUBLISHED
from gigsignal.reputation.layout import unpack_estimates
from gigsignal.reputation.model import ReputationModel
from gigsignal.reputation.score import ESTIMATES, score_reputation
from gigsignal.reputation.skill_market import skill_market
from gigsignal.spark.work import WorkFolder

_CLEAR_MERIT = 0.005
_OPTIONAL_COLUMNS = ("posts.skills", "posts.category", "posts.employer_id")


def _fit(work: WorkFolder, context: StageContext) -> None:
    from gigsignal.reputation.fit import fit_reputation  # gensim takes seconds to import, and scoring does not need it.

    work.facts = fit_reputation(context.market, context.settings, work.scratch.store, context.progress).to_dict()


def _write_scores(work: WorkFolder, context: StageContext, model: ReputationModel) -> None:
    market, is_new = context.market, context.published is None
    scored = score_reputation(market, model, context.settings, work.store, context.progress, trial=is_new)
    if context.published is None:
        model, (merit, flaw) = scored.model, _verdict(scored.metrics)
        columns = [column for column in ("contracts.rating", *_OPTIONAL_COLUMNS) if market.has(column)]
        stored = model_row("reputation", model.family, merit, {"model": model.to_dict(), "columns": columns})
    else:
        stored, flaw = dict(context.published.row), None
    model_id = stored["model_id"]
    rows = {
        name: as_rows(table.assign(model_id=model_id, competency_id=f"{model_id}-" + table.competency.astype(str)))
        for name, table in {"competencies": scored.competencies, "skills": scored.skills}.items()
    }
    rows |= {"models": [stored], "metrics": as_rows(scored.metrics)}
    work.facts = {"rows": rows, "notes": model.warnings, "flaw": flaw}


def _read_scores(work: WorkFolder, context: StageContext, _: ReputationModel) -> Results:
    competencies = work.facts["rows"]["competencies"]
    frames = unpack_estimates(work.frame(ESTIMATES), competencies)
    competency_ids = F.lit([row["competency_id"] for row in competencies])
    for name in ("reputations", "reputation_history"):
        frames[name] = frames[name].withColumn("competency_id", competency_ids[F.col("competency")])
    frames["skill_market"] = skill_market(context.market.posts, frames["skill_reputations"])
    return Results(frames, **work.facts)


def _verdict(metrics: pd.DataFrame) -> tuple[float | None, str | None]:
    """The share of its best baseline's squared error that the model saves, and its flaw, if any.

    They come from the forward trial or, without one, from the validation split.
    """
    for split in (FORWARD, "validation"):
        errors = metrics[(metrics.split == split) & (metrics.metric == "mse")].set_index("model").value
        if len(errors):
            best = errors[list(BASELINES)].idxmin()
            merit = float(1 - errors[PUBLISHED] / errors[best]) if errors[best] else 0
            flaw = f"it predicts {'later ' * (split == FORWARD)}ratings no better than the {best.replace('_', ' ')}"
            return merit, None if merit > _CLEAR_MERIT else flaw
    return None, None


FIT = Stage(
    "fit",
    _fit,
    read=lambda work, _: ReputationModel.from_dict(work.facts),
    settings=lambda given: (given.seed, given.reputation.model_dump(exclude={"study"})),
    from_published=lambda published: ReputationModel.from_dict(published.parameters["model"]),
)
SCORE_CONTRACTORS = Stage("score_contractors", _write_scores, _read_scores, needs=(FIT,))
