"""The reputation model's scoring stage. Fitting is `reputation.fit`."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from pyspark.sql import functions as F

from gigsignal.errors import InputError
from gigsignal.inputs.market import Market
from gigsignal.lake.delta import small_frame
from gigsignal.lake.tables import RESULTS
from gigsignal.models.results import Results, as_rows, model_row
from gigsignal.pipeline.workspace import Work
from gigsignal.reputation.model import ReputationModel
from gigsignal.reputation.score import score_reputation
from gigsignal.reputation.skill_market import skill_market
from gigsignal.settings.root import Settings
from gigsignal.spark.parallel import side_by_side

_TABLES = ("reputations", "reputation_history", "task_predictions")
_CLEAR_MERIT = 0.005
_OPTIONAL_COLUMNS = ("posts.skills", "posts.category", "posts.employer_id")


def check_can_score(market: Market, stored: dict[str, Any]) -> None:
    if lost := [column for column in json.loads(stored["parameters"])["columns"] if not market.has(column)]:
        raise InputError(
            f"The published reputation model uses {', '.join(lost)}, which the input no longer has. Restore it, or "
            "train a model without it: `gigsignal run --set keep_better_model=false`."
        )


def write_scores(
    work: Work,
    market: Market,
    model: ReputationModel,
    stored: dict[str, Any] | None,
    settings: Settings,
    progress: Callable[[str], None],
) -> None:
    """`stored` is the model's row of `models`, if it was published earlier."""
    flaw = None
    if stored is None:
        merit, flaw = _verdict(model.validation)
        columns = [column for column in ("contracts.rating", *_OPTIONAL_COLUMNS) if market.has(column)]
        stored = model_row("reputation", "hmm_w2v", merit, {"model": model.to_dict(), "columns": columns})
    model_id = stored["model_id"]
    scored = score_reputation(market, model, settings, work.store, progress)
    competency_id = F.concat(F.lit(f"{model_id}-"), F.col("competency"))
    frames = [frame.withColumn("competency_id", competency_id) for frame in (scored.reputations, scored.history)]
    side_by_side(
        {
            name: partial(work.store, frame, name)
            for name, frame in zip(_TABLES, [*frames, scored.predictions], strict=True)
        }
    )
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


def read_scores(work: Work, market: Market) -> Results:
    frames, rows = {name: work.frame(name) for name in _TABLES}, work.facts["rows"]
    skills, competency = small_frame(work.spark, RESULTS["skills"], rows["skills"]), rows["competencies"][0]
    curve = competency["score_center"], competency["score_scale"]
    return Results(frames | {"skill_market": skill_market(market, frames["reputations"], skills, *curve)}, **work.facts)


def _verdict(errors: dict[str, float]) -> tuple[float | None, str | None]:
    """The share of its best baseline's squared error that the model saves on validation, and its flaw, if any."""
    baselines = {name: error for name, error in errors.items() if name != "hmm_w2v"}
    if not baselines:
        return None, None
    best = min(baselines, key=baselines.__getitem__)
    merit = 1 - errors["hmm_w2v"] / baselines[best] if baselines[best] else 0
    return merit, None if merit > _CLEAR_MERIT else f"it predicts ratings no better than the {best.replace('_', ' ')}"
