"""The hiring model's stages: features, train and score_bids."""

from gigsignal.hiring import evaluation, scores
from gigsignal.hiring.dataset import Dataset, write_dataset
from gigsignal.hiring.design import FeatureDesign
from gigsignal.hiring.features import design_features
from gigsignal.hiring.model.model import HiringModel
from gigsignal.hiring.tallies import RULES_OF_THUMB
from gigsignal.hiring.training import train_hiring
from gigsignal.hiring.undated_profiles import count_undated, reliance
from gigsignal.models.results import Results, Rows, as_rows, model_row
from gigsignal.models.stage import Stage, StageContext
from gigsignal.spark.session import file_by_file
from gigsignal.spark.work import WorkFolder


def _write_features(work: WorkFolder, context: StageContext) -> None:
    if published := context.published:
        design = FeatureDesign.from_dict(published.parameters["design"])
        write_dataset(work, context.market, design, published.read("pools"))
    else:
        write_dataset(work, context.market, design_features(context.market, context.settings), None)


def _train(work: WorkFolder, context: StageContext, dataset: Dataset) -> None:
    sources, attributes = (dataset.source("train"), dataset.source("validation")), dataset.design.attributes
    work.facts = train_hiring(work.spark, *sources, attributes, context.settings, context.progress).to_dict()


def _write_scores(work: WorkFolder, context: StageContext, dataset: Dataset, model: HiringModel) -> None:
    undated = count_undated(context.market.funnel, model.attributes)
    with file_by_file(work.spark):
        scored = work.store(scores.score_blocks(dataset.blocks, model, undated_profiles=undated > 0), "scores")
    totals = scores.tally_totals(scored, model.attributes)
    metrics, notes, flaw = evaluation.metric_rows(totals, model.chosen), list[str](), None
    if context.published is None:
        merit, flaw = _verdict(metrics, model.chosen)
        profile = evaluation.profile(totals["profile"])
        parameters = {"design": dataset.work.facts["design"], "model": model.to_dict(), "profile": profile}
        stored = model_row("hiring", model.chosen, merit, parameters)
    else:
        stored = dict(context.published.row)
        drift, notes = evaluation.drift(totals["profile"], context.published.parameters["profile"])
        metrics += drift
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


def _read_scores(work: WorkFolder, _: StageContext, dataset: Dataset, __: HiringModel) -> Results:
    frames = {
        "pools": dataset.pools,
        "bid_scores": scores.bid_scores(work.frame("scores")),
        "bid_features": scores.bid_features(dataset.blocks, dataset.design.attributes),
    }
    return Results(frames, **work.facts)


def _verdict(metrics: Rows, family: str) -> tuple[float | None, str | None]:
    """The model's gain on chance on validation, and how it falls short of its baselines there."""
    overall = {
        (row["model"], row["metric"]): row for row in metrics if (row["split"], row["category"]) == ("validation", None)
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
    settings=lambda given: (given.seed, given.hiring.model_dump(include={"split", "split_by", "exclude_features"})),
)
TRAIN = Stage(
    "train",
    _train,
    read=lambda work, *_: HiringModel.from_dict(work.facts),
    needs=(FEATURES,),
    settings=lambda given: given.hiring.model_dump(exclude={"study"}),
    from_published=lambda published: HiringModel.from_dict(published.parameters["model"]),
)
SCORE_BIDS = Stage("score_bids", _write_scores, _read_scores, needs=(FEATURES, TRAIN))
