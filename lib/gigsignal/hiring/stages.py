"""The hiring model's stages: features, train and score_bids."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from typing import Any

import pandas as pd
from pyspark.sql import functions as F

from gigsignal.hiring import drift, evaluation, nightly, scores
from gigsignal.hiring.blocks import LATEST, NEW
from gigsignal.hiring.dataset import Dataset, write_dataset, write_nightly_blocks
from gigsignal.hiring.design import design_features
from gigsignal.hiring.models import Models
from gigsignal.hiring.predictions import kept_for
from gigsignal.hiring.serving_state import serving_state
from gigsignal.hiring.tallies import RULES_OF_THUMB, Judging
from gigsignal.hiring.training import train_hiring
from gigsignal.hiring.undated_profiles import count_undated, reliance
from gigsignal.models.results import Results, Rows, as_rows, model_row
from gigsignal.models.splits import FORWARD
from gigsignal.models.stage import PublishedModel, Stage, StageContext
from gigsignal.spark.session import file_by_file
from gigsignal.spark.work import WorkFolder

Totals = Mapping[str, pd.DataFrame]

_PROFILES = {"profile": "", "latest_profile": LATEST}
_OPEN_POSTS_IN_A_FILE = 100_000
_NO_FILL_MODEL = (
    "fill_probability and hire_probability are empty, because the hiring model has not learned whether posts hire. "
    "That needs a `gigsignal run` on posts that have closed, or that had their last bid hiring.open_days ago."
)


def _write_features(work: WorkFolder, context: StageContext) -> None:
    if context.published:
        write_nightly_blocks(work, context.market, context.published)
    else:
        write_dataset(work, context.market, *design_features(context.market, context.settings))


def _train(work: WorkFolder, context: StageContext, dataset: Dataset) -> None:
    work.facts = train_hiring(dataset, context.settings, context.progress).to_dict()


def _write_scores(work: WorkFolder, context: StageContext, dataset: Dataset, models: Models) -> None:
    published, attributes = context.published, models.choice.attributes
    undated, hour = count_undated(context.market.funnel, attributes), dataset.design.latest_from
    latest_after = published.as_of if published else None if hour is None else datetime.fromtimestamp(hour * 3600, UTC)
    with file_by_file(work.spark):
        judging = Judging(not published, undated > 0, latest_after)
        scored = work.store(scores.score_blocks(dataset.blocks, models, judging), "scores")
    totals = scores.tally_totals(scored.select(F.inline("tallies")), attributes)
    if published:
        work.facts = _nightly_facts(totals, published, dataset, models)
    else:
        work.facts = _training_facts(totals, dataset, models, undated)
    work.facts["notes"] += [] if models.fill else [_NO_FILL_MODEL]


def _training_facts(totals: Totals, dataset: Dataset, models: Models, undated: int) -> dict[str, Any]:
    model, notes = models.choice, []
    metrics = evaluation.metric_rows(totals, model.chosen)
    merit, flaw = _verdict(metrics, model.chosen)
    profiles = {name: drift.profile(drift.summed(totals["profile"], which)) for name, which in _PROFILES.items()}
    parameters = {"design": dataset.work.facts["design"], **profiles, **replace(models, trial=None).to_dict()}
    if undated:
        figures, note = reliance(totals["without_profiles"], dataset.market.funnel, undated)
        metrics, notes = metrics + figures, [note]
    spelled = {category.lower(): category for category in totals["accuracy"]["first"] if category}
    coefficients = [row | {"category": spelled.get(row["category"], row["category"])} for row in model.coefficients()]
    tables = {
        "metrics": metrics,
        "coefficients": coefficients,
        "country_audit": evaluation.country_audit(totals["country"]),
    }
    rows = {name: as_rows(table) for name, table in tables.items()}
    return {
        "rows": rows | {"models": [model_row("hiring", model.chosen, merit, parameters)]},
        "notes": notes,
        "flaw": flaw,
    }


def _nightly_facts(totals: Totals, published: PublishedModel, dataset: Dataset, models: Models) -> dict[str, Any]:
    earlier, tallied, stored = nightly.published_metrics(published), totals["profile"], published.parameters
    everything = drift.summed(tallied, "")
    if dataset.changed:
        everything = nightly.moments_of_all_bids(everything, earlier, published, dataset.pools, dataset.changed)
    latest = stored.get("latest_profile") or stored["profile"]
    moved = [
        drift.drift(everything[drift.MOMENTS], stored["profile"], "all"),
        drift.drift(drift.summed(tallied[tallied.part.isin([NEW, LATEST])], ""), latest, NEW),
        drift.drift(drift.summed(tallied, LATEST), latest, LATEST),
    ]
    metrics = [*nightly.of_training(earlier), *evaluation.metric_rows(totals, models.choice.chosen), *chain(*moved)]
    facts = {"rows": {"metrics": as_rows(metrics), "models": [dict(published.row)]}}
    if dataset.changed:
        posts, all_posts = dataset.changed.own(dataset.pools).count(), dataset.market.rows["posts"]
        changes = [f"The changes reached {posts:,} of {all_posts:,} posts, and only their rows were replaced."]
    else:
        changes = ["Every post was scored again."]
    return facts | {"notes": [note for rows in moved[:2] for note in drift.note(rows)], "changes": changes}


def _read_scores(work: WorkFolder, context: StageContext, dataset: Dataset, models: Models) -> Results:
    scored, as_of, changed = work.frame("scores"), context.market.as_of, dataset.changed
    frames = {
        "pools": scores.with_fill(dataset.pools, scored, models, as_of),
        "bid_scores": scores.bid_scores(scored),
        "bid_features": scores.bid_features(dataset.blocks, dataset.design.attributes),
    }
    amendments = {"predictions": kept_for(context.settings.keep_predictions_days, as_of)}
    if changed:
        amendments |= dict.fromkeys(frames, lambda stored, rows, _: changed.merged(stored, rows))
        frames = {name: changed.own(rows) for name, rows in frames.items()}
    made = {"as_of": F.lit(as_of).cast("timestamp"), "model_id": F.lit(work.facts["rows"]["models"][0]["model_id"])}
    open_bids = scored.select(F.inline("predictions")).withColumns(made)
    frames["predictions"] = open_bids.repartition(1 + context.market.funnel.open_posts // _OPEN_POSTS_IN_A_FILE)
    if context.published:  # These describe the model's training.
        frames |= {name: context.published.read(name) for name in ("coefficients", "country_audit")}
    return Results(frames | serving_state(context.market, dataset.design), amendments=amendments, **work.facts)


def _verdict(metrics: Rows, family: str) -> tuple[float | None, str | None]:
    """The model's gain on chance in the forward trial, or else on validation, and how it falls short there."""
    split = FORWARD if any((row["split"], row["metric"]) == (FORWARD, "pools") for row in metrics) else "validation"
    overall = {
        (row["model"], row["metric"]): row for row in metrics if (row["split"], row["category"]) == (split, None)
    }
    if not overall:
        return None, None
    gain, top = overall[family, "log_likelihood_gain"], overall[family, "top_1"]["value"]
    better = [rule for rule in RULES_OF_THUMB if overall.get((rule, "top_1"), {}).get("value", 0) > top]
    if not gain["low"] > 0:
        return gain["value"], "it is not clearly better than chance"
    return gain["value"], f"it picks the hire less often than {' and '.join(better)}" if better else None


FEATURES = Stage(
    "features",
    _write_features,
    read=lambda work, context: Dataset(work, context.market, context.settings.seed),
    settings=lambda given: (
        given.seed,
        given.hiring.model_dump(include={"split", "split_by", "exclude_features", "country_match"}),
    ),
)
TRAIN = Stage(
    "train",
    _train,
    read=lambda work, *_: Models.from_dict(work.facts),
    needs=(FEATURES,),
    settings=lambda given: given.hiring.model_dump(exclude={"study"}),
    from_published=lambda published: Models.from_dict(published.parameters),
)
SCORE_BIDS = Stage("score_bids", _write_scores, _read_scores, needs=(FEATURES, TRAIN))
