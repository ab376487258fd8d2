"""The stages in order: clean, features, train, fit, score, publish, report."""

import json
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from gigsignal.errors import GigsignalError, InputError
from gigsignal.hiring import stages as hiring
from gigsignal.hiring.design import FeatureDesign
from gigsignal.hiring.features import design_features
from gigsignal.hiring.model.model import HiringModel
from gigsignal.hiring.training import train_hiring
from gigsignal.inputs.clean import clean_market
from gigsignal.inputs.fingerprint import fingerprint
from gigsignal.inputs.funnel import Funnel
from gigsignal.inputs.market import Market, open_market
from gigsignal.inputs.plan import Plan, input_bytes, plan_inputs
from gigsignal.lake.audit import audit, check_not_shrunk
from gigsignal.lake.lake import Lake
from gigsignal.lake.location import OutputLocation
from gigsignal.lake.published import Published
from gigsignal.lake.runs import RunRecord, package_versions
from gigsignal.models.results import Results, gather_tables
from gigsignal.pipeline.console import Console
from gigsignal.pipeline.feasibility import feasibility, obstacles
from gigsignal.pipeline.workspace import Work, Workspace
from gigsignal.report.files import check_pages_are_ours, write_report
from gigsignal.reputation import stages as reputation
from gigsignal.reputation.model import ReputationModel
from gigsignal.settings.input_tables import INPUT_TABLES
from gigsignal.settings.root import Settings
from gigsignal.spark.buckets import Buckets
from gigsignal.spark.session import spark_session

StoredModel = dict[str, Any]
"""A row of `models`."""


@contextmanager
def open_run(
    settings: Settings,
    spark: SparkSession | None = None,
    frames: Mapping[str, DataFrame] | None = None,
    *,
    nightly: bool = False,
    continuing: bool = False,
) -> Iterator["Run"]:
    """A run whose stages can be called one by one. `frames` stand in for the input tables of their names.

    A `nightly` run scores with the published models. A `continuing` one works on the input as `clean` last found it.
    """
    place, frames = OutputLocation.of(settings), frames or {}
    check_pages_are_ours(place)
    plans = {} if continuing and not (settings.names_input or frames) else plan_inputs(settings, frames)
    with spark_session(settings.spark_options(), input_bytes(plans), spark, catalog=settings.uses_catalog) as session:
        run = Run(Lake(session, place), settings, plans, frames, nightly=nightly, continuing=continuing)
        try:
            yield run
        except Exception:
            # A run that publishes removes other runs' work files, and that is then the real cause.
            run.lake.refuse_if_changed()
            raise


class Run:
    """Each stage runs those that it needs, unless their input and settings are unchanged since they last finished."""

    def __init__(
        self,
        lake: Lake,
        settings: Settings,
        plans: Mapping[str, Plan],
        frames: Mapping[str, DataFrame],
        *,
        nightly: bool,
        continuing: bool,
    ) -> None:
        self.spark, self.lake, self.settings, self.console = lake.delta.spark, lake, settings, Console()
        self.workspace = Workspace(self.spark, lake.place.work, self.console)
        self._plans, self._frames, self._nightly, self._continuing = plans, frames, nightly, continuing
        self._started = datetime.now(UTC)
        self._notes: list[str] = []
        self._scored: Work | None = None
        """The features behind the scores to publish."""
        if nightly:
            current = lake.require_current()
            self.settings = settings.inheriting(current.settings)
            self._plans = plan_inputs(self.settings, frames)

    def clean(self) -> Market:
        return self._market

    def features(self) -> hiring.Dataset:
        self._require("hiring")
        return self._features(lambda: design_features(self._market, self.settings), None)

    def train(self) -> HiringModel:
        dataset = self.features()

        def fill(work: Work) -> None:
            sources = dataset.source("train"), dataset.source("validation")
            model = train_hiring(self.spark, *sources, dataset.design.attributes, self.settings, self.console.progress)
            work.facts = model.to_dict()

        key = dataset.work.name, self.settings.hiring.model_dump(exclude={"study"})
        return HiringModel.from_dict(self.workspace.stage("train", key, fill).facts)

    def fit(self) -> ReputationModel:
        from gigsignal.reputation.fit import fit_reputation  # gensim takes seconds to import, and scoring needs none

        self._require("reputation")

        def fill(work: Work) -> None:
            work.facts = fit_reputation(self._market, self.settings, work.store, self.console.progress).to_dict()

        key = self._cleaned.name, self.settings.seed, self.settings.reputation.model_dump(exclude={"study"})
        return ReputationModel.from_dict(self.workspace.stage("fit", key, fill).facts)

    def score(self) -> dict[str, Results]:
        return self._results

    def publish(self) -> RunRecord:
        results, market = self._results, self._market
        with self.console.stage("publish"):
            tables = gather_tables(self.spark, market, results)
            record = RunRecord(
                run_id=f"{self._started:%Y%m%dT%H%M%S}-{secrets.token_hex(3)}",
                command="score" if self._nightly else "run",
                started_at=self._started,
                hiring_model_id=results.get("hiring", Results()).model.get("model_id"),
                reputation_model_id=results.get("reputation", Results()).model.get("model_id"),
                notes=[*self._notes, *(note for result in results.values() for note in result.notes)],
                audit=audit(tables, market.rows["bids"] if "hiring" in results else None, "reputation" in results),
                # Spark's own settings are left out, because they may hold credentials.
                settings=self.settings.model_dump(mode="json", exclude={"spark"}),
                versions=package_versions() | {"spark": self.spark.version},
                row_counts=market.funnel.without_examples(),
                stage_seconds=self.workspace.stage_seconds,
            )
            record = self.lake.publish(record, tables, self.settings.hiring.extra_features)
        if self._scored is not None:
            self._scored.facts["published"] = [record.run_id, self._cleaned.name]
            self._scored.save()
        self.workspace.prune()
        return record

    def report(self) -> Published:
        with self.console.stage("report"):
            published = Published(self.lake.place, self.spark)
            write_report(published)
        return published

    @cached_property
    def _cleaned(self) -> Work:
        forgotten, settings = self.lake.forgotten(), self.settings
        rules = settings.model_dump(mode="json", include={"input", "inputs", "ratings", "max_reject_share"})
        rules |= {"extras": list(settings.hiring.extra_features), "forgotten": list(forgotten.hashes)}
        for work in self.workspace.finished("clean") if self._continuing else ():
            if work.facts["rules"] == rules or not self._plans:
                self.console.announce(f"[clean] continuing from {work.name}")
                return self.workspace.keep(work)
        if not self._plans:
            raise GigsignalError(f"Nothing has been cleaned for {self.lake.place} yet. Give --input.")

        def fill(work: Work) -> None:
            market = clean_market(
                self.spark,
                settings,
                work.store,
                self._frames,
                forgotten,
                scratch=work.scratch,
                bid_folder=_bid_folder(work),
            )
            work.facts = {"rules": rules, "funnel": market.funnel.model_dump(), "buckets": market.bid_buckets}

        self.workspace.prune(only_abandoned=True)
        sources = {name: fingerprint(self.spark, plan, self._frames.get(name)) for name, plan in self._plans.items()}
        return self.workspace.stage("clean", (rules, sources), fill)

    @cached_property
    def _market(self) -> Market:
        work = self._cleaned
        stored = {name: work.frame(name) for name in (*INPUT_TABLES, "pools")}
        market = open_market(stored, Funnel(**work.facts["funnel"]), Buckets(work.facts["buckets"], _bid_folder(work)))
        self.console.say(*market.funnel.lines())
        return market

    @cached_property
    def _results(self) -> dict[str, Results]:
        market, scorers = self._market, {"hiring": self._score_hiring, "reputation": self._score_reputation}
        if self._nightly:
            check_not_shrunk(market.funnel, self.lake.require_current().row_counts, self.settings.max_shrink_share)
            stored = {kind: model for kind in scorers if (model := self._published_model(kind))}
            for kind, model in stored.items():
                _CAN_SCORE[kind](market, model)
            return {kind: scorers[kind](model) for kind, model in stored.items()}
        possible, notes = feasibility(market, self.settings)
        self._notes += notes
        self.console.say(*notes)
        return {kind: self._best_of_new_and_published(kind, scorers[kind]) for kind in possible}

    def _require(self, kind: str) -> None:
        if obstacle := obstacles(self._market, self.settings)[kind]:
            raise InputError(f"There can be no {kind} model: {obstacle}.")

    def _best_of_new_and_published(self, kind: str, score: Callable[[StoredModel | None], Results]) -> Results:
        new = score(None)
        if not new.flaw:
            return new
        earlier = self._published_model(kind) if self.settings.keep_better_model else None
        if not earlier or (earlier["merit"] or 0) <= max(new.model["merit"], 0) + 1e-6:
            self._notes.append(f"The {kind} model is weak on validation: {new.flaw}.")
            return new
        self._notes.append(
            f"The retrained {kind} model was not published, because on validation {new.flaw}. This run scored with "
            f"the earlier model, {earlier['model_id']}. To replace that anyway, set keep_better_model to false."
        )
        self.console.announce(self._notes[-1])
        _CAN_SCORE[kind](self._market, earlier)
        return score(earlier)

    def _published_model(self, kind: str) -> StoredModel | None:
        if not (model_id := getattr(self.lake.current, f"{kind}_model_id", None)):
            return None
        return Published(self.lake.place, self.spark).table("models", model_id=[model_id]).to_dict("records")[0]

    def _features(self, design: Callable[[], FeatureDesign], under: RunRecord | None) -> hiring.Dataset:
        def fill(work: Work) -> None:
            hiring.write_features(work, self._market, design(), self.lake.read("pools") if under else None)

        for work in self.workspace.finished("features") if under else ():
            # The published run's own features, from this very input.
            if under and work.facts.get("published") == [under.run_id, self._cleaned.name]:
                return hiring.Dataset(self.workspace.reuse(work), self._market, self.settings.seed)
        own = self.settings.hiring.model_dump(include={"split", "split_by", "exclude_features"})
        key = self._cleaned.name, under.run_id if under else (self.settings.seed, own)
        return hiring.Dataset(self.workspace.stage("features", key, fill), self._market, self.settings.seed)

    def _score_hiring(self, stored: StoredModel | None) -> Results:
        if stored is None:
            dataset, model = self.features(), self.train()
        else:
            parameters = json.loads(stored["parameters"])
            dataset = self._features(lambda: FeatureDesign.from_dict(parameters["design"]), self.lake.current)
            model = HiringModel.from_dict(parameters["model"])
        key, self._scored = (dataset.work.name, model.to_dict(), stored is None), dataset.work
        work = self.workspace.stage("score_bids", key, lambda work: hiring.write_scores(work, dataset, model, stored))
        return hiring.read_scores(work, dataset)

    def _score_reputation(self, stored: StoredModel | None) -> Results:
        model = ReputationModel.from_dict(json.loads(stored["parameters"])["model"]) if stored else self.fit()

        def fill(work: Work) -> None:
            reputation.write_scores(work, self._market, model, stored, self.settings, self.console.progress)

        key = self._cleaned.name, model.to_dict(), stored is None
        return reputation.read_scores(self.workspace.stage("score_contractors", key, fill), self._market)


def _bid_folder(cleaned: Work) -> str:
    return f"{cleaned.location}/bid_pieces"


_CAN_SCORE = {"hiring": hiring.check_can_score, "reputation": reputation.check_can_score}
