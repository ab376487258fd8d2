"""The hiring model's stages: features, then scores. Training is `hiring.training`."""

import json
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame

from gigsignal.errors import InputError
from gigsignal.hiring import evaluation, scores
from gigsignal.hiring.availability import unmet_needs
from gigsignal.hiring.dataset import PoolSource, StoredBlocks
from gigsignal.hiring.design import FeatureDesign
from gigsignal.hiring.features import assign_splits, write_blocks
from gigsignal.hiring.model.model import HiringModel
from gigsignal.hiring.tallies import RULES_OF_THUMB
from gigsignal.inputs.market import Market
from gigsignal.models.results import Results, Rows, as_rows, model_row
from gigsignal.pipeline.workspace import Work


@dataclass(frozen=True)
class Dataset:
    """The features stage's work."""

    work: Work
    market: Market
    seed: int

    @property
    def design(self) -> FeatureDesign:
        return FeatureDesign.from_dict(self.work.facts["design"])

    @property
    def blocks(self) -> StoredBlocks:
        return StoredBlocks(self.work.spark, f"{self.work.location}/blocks", self.work.facts["blocks"])

    @property
    def pools(self) -> DataFrame:
        """With their splits."""
        if "pools" in self.work.schemas:
            return self.work.frame("pools")
        return assign_splits(self.market.pools, self.design.split)

    def source(self, split: str) -> PoolSource:
        return self.blocks.source(split, self.seed)


def check_can_score(market: Market, stored: dict[str, Any]) -> None:
    attributes = json.loads(stored["parameters"])["design"]["attributes"]
    if lost := sorted({column for name in attributes for column in unmet_needs(market, name)}):
        raise InputError(
            f"The published hiring model uses {', '.join(lost)}, which the input no longer has. Restore it, or train "
            "a model without it: `gigsignal run --set keep_better_model=false`."
        )


def write_features(work: Work, market: Market, design: FeatureDesign, published_pools: DataFrame | None) -> None:
    pools = assign_splits(market.pools, design.split, published_pools)
    if published_pools is not None:  # a join, and with a table that publishing will replace
        pools = work.store(pools, "pools")
    blocks = write_blocks(market, pools, design, f"{work.location}/blocks", work.scratch)
    work.facts = {"design": design.to_dict(), "blocks": blocks}


def write_scores(work: Work, dataset: Dataset, model: HiringModel, stored: dict[str, Any] | None) -> None:
    """`stored` is the model's row of `models`, if it was published earlier."""
    totals = scores.score_blocks(dataset.blocks, model, f"{work.location}/scores")
    work.schemas["scores"] = scores.SCORES
    metrics, notes, flaw = evaluation.metric_rows(totals, model.chosen), list[str](), None
    if stored is None:
        merit, flaw = _verdict(metrics, model.chosen)
        parameters = {"design": dataset.work.facts["design"], "model": model.to_dict()}
        stored = model_row(
            "hiring", model.chosen, merit, parameters | {"profile": evaluation.profile(totals["profile"])}
        )
    else:
        drift, notes = evaluation.drift(totals["profile"], json.loads(stored["parameters"])["profile"])
        metrics += drift
    spelled = {category.lower(): category for category in totals["accuracy"]["first"] if category}
    coefficients = [row | {"category": spelled.get(row["category"], row["category"])} for row in model.coefficients()]
    tables = {
        "metrics": metrics,
        "coefficients": coefficients,
        "country_audit": evaluation.country_audit(totals["country"]),
    }
    rows = {name: as_rows(table) for name, table in tables.items()} | {"models": [stored]}
    work.facts = {"rows": rows, "notes": notes, "flaw": flaw}


def read_scores(work: Work, dataset: Dataset) -> Results:
    frames = {
        "pools": dataset.pools,
        "bid_scores": work.frame("scores"),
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
