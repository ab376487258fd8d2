"""The matching model's stages: candidates, train_matching and invite."""

from typing import Any

from pyspark.sql import functions as F

from gigsignal.hiring.dataset import Dataset
from gigsignal.hiring.model.bidding import Posts
from gigsignal.matching import suggestions
from gigsignal.matching.cuts import Memory
from gigsignal.matching.dataset import write_candidates
from gigsignal.matching.model import MatchingModel
from gigsignal.matching.spread import spread_metrics
from gigsignal.matching.tables import INVITATIONS
from gigsignal.matching.training import train_matching
from gigsignal.matching.trial import trial_metrics, verdict
from gigsignal.models.results import Results, model_row
from gigsignal.models.splits import FORWARD
from gigsignal.models.stage import Stage, StageContext
from gigsignal.spark.work import WorkFolder


def _train(work: WorkFolder, context: StageContext, dataset: Dataset) -> None:
    def read(part: str) -> list[Posts]:
        return list(dataset.reader(lambda listed: listed.part == part)(0))

    memory, seed, latest = Memory(**dataset.work.facts["memory"]), context.settings.seed, read(FORWARD)
    tried, model = train_matching(read("train"), read("validation"), latest, memory, seed, context.progress)
    trial = trial_metrics(tried, latest, has_ratings=context.market.has("contracts.rating"))
    work.facts = {"model": model.to_dict(), "trial": trial}


def _invite(work: WorkFolder, context: StageContext, parameters: dict[str, Any]) -> None:
    model, open_posts = MatchingModel.from_dict(parameters["model"]), context.market.funnel.open_posts
    invitations = None
    if open_posts:
        invitations = work.store(suggestions.suggest(context.market, model, context.settings.matching), "invitations")
    merit, flaw = verdict(parameters["trial"], model.family)
    published = context.published
    stored = dict(published.row) if published else model_row("matching", model.family, merit, parameters)
    metrics = parameters["trial"] + spread_metrics(invitations, open_posts, model.family)
    work.facts = {"rows": {"models": [stored], "metrics": metrics}, "flaw": None if published else flaw}


def _read_invitations(work: WorkFolder, *_: object) -> Results:
    if "invitations" not in work.schemas:
        return Results(**work.facts)
    unrated = work.frame("invitations").withColumn("expected_rating", F.lit(None).cast("double"))
    return Results({INVITATIONS.name: unrated}, **work.facts)


CANDIDATES = Stage(
    "candidates",
    lambda work, context: write_candidates(work, context.market, context.settings),
    read=lambda work, context: Dataset(work, context.market, context.settings.seed),
    settings=lambda given: (given.seed, given.matching.history_bids),
)
TRAIN_MATCHING = Stage(
    "train_matching",
    _train,
    read=lambda work, *_: work.facts,
    needs=(CANDIDATES,),
    from_published=lambda published: published.parameters,
)
INVITE = Stage(
    "invite",
    _invite,
    _read_invitations,
    needs=(TRAIN_MATCHING,),
    settings=lambda given: (given.matching.top, given.matching.max_per_contractor),
)
