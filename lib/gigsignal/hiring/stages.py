"""The hiring model's stages: features, train and score_bids."""

from dataclasses import replace

import pandas as pd

from gigsignal.hiring import evaluation, scores
from gigsignal.hiring.dataset import Dataset, write_dataset
from gigsignal.hiring.design import FeatureDesign, design_features
from gigsignal.hiring.models import Models
from gigsignal.hiring.serving_state import serving_state
from gigsignal.hiring.tallies import RULES_OF_THUMB
from gigsignal.hiring.training import train_hiring
from gigsignal.hiring.undated_profiles import count_undated, reliance
from gigsignal.models.results import Results, Rows, as_rows, model_row
from gigsignal.models.splits import FORWARD
from gigsignal.models.stage import Stage, StageContext
from gigsignal.spark.session import file_by_file
from gigsignal.spark.work import WorkFolder

_NO_FILL_MODEL = (
    "fill_probability and hire_probability are empty, because the hiring model has not learned whether posts hire. "
    "That needs a `gigsignal run` on posts that have closed, or that had their last bid hiring.open_days ago."
)


def _write_features(work: WorkFolder, context: StageContext) -> None:
    if published := context.published:
        design = FeatureDesign.from_dict(published.parameters["design"])
        write_dataset(work, context.market, design, None, published.read("pools"))
    else:
        write_dataset(work, context.market, *design_features(context.market, context.settings), None)


def _train(work: WorkFolder, context: StageContext, dataset: Dataset) -> None:
    work.facts = train_hiring(dataset, context.settings, context.progress).to_dict()


def _write_scores(work: WorkFolder, context: StageContext, dataset: Dataset, models: Models) -> None:
    model = models.choice
    undated = count_undated(context.market.funnel, model.attributes)
    with file_by_file(work.spark):
        scored = work.store(scores.score_blocks(dataset.blocks, models, undated_profiles=undated > 0), "scores")
    totals = scores.tally_totals(scored, model.attributes)
    metrics, notes, flaw = evaluation.metric_rows(totals, model.chosen), list[str](), None
    if context.published is None:
        merit, flaw = _verdict(metrics, model.chosen)
        profile = evaluation.profile(totals["profile"])
        # The model's id is a hash of this, so the trial's figures are rounded past the noise of adding them up.
        trial = as_rows(pd.DataFrame([row for row in metrics if row["split"] == FORWARD]).round(6))
        parameters = {"design": dataset.work.facts["design"], "profile": profile, "trial": trial}
        parameters |= replace(models, trial=None).to_dict()
        stored = model_row("hiring", model.chosen, merit, parameters)
    else:
        stored = dict(context.published.row)
        drift, notes = evaluation.drift(totals["profile"], context.published.parameters["profile"])
        metrics += drift + context.published.parameters.get("trial", [])
    if not models.fill:
        notes.append(_NO_FILL_MODEL)
    if undated:
        figures, note = reliance(totals["without_profiles"], context.market.funnel, undated)
        metrics, notes = metrics + figures, [*notes, note]
    spelled = {category.lower(): category for category in totals["accuracy"]["first"] if category}
    coefficients = [row | {"category": spelled.get(row["category"], row["category"])} for row in model.coefficients()]
    tables = {
        "metrics": metrics,
        "coefficients": coefficients,
        "country_audit": evaluation.country_audit(totals["country"]),
    }
    rows = {name: as_rows(table) for name, table in tables.items()} | {"models": [stored]}
    work.facts = {"rows": rows, "notes": notes, "flaw": flaw}


def _read_scores(work: WorkFolder, context: StageContext, dataset: Dataset, models: Models) -> Results:
    frames = {
        "pools": scores.with_fill(dataset.pools, work.frame("scores"), models, context.market.as_of),
        "bid_scores": scores.bid_scores(work.frame("scores")),
        "bid_features": scores.bid_features(dataset.blocks, dataset.design.attributes),
    }
    return Results(frames | serving_state(context.market, dataset.design), **work.facts)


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
