"""One run: the clean stage, then every kind of model's stages, then publishing and the report."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial, partialmethod
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession
from threadpoolctl import threadpool_limits

from gigsignal.errors import InputError, PublishError, SettingsError
from gigsignal.inputs.forgotten import Forgotten
from gigsignal.inputs.given import Frame
from gigsignal.inputs.market import Market
from gigsignal.inputs.plan import Plan, input_bytes, plan_inputs
from gigsignal.kinds import KINDS
from gigsignal.lake.audit import audit
from gigsignal.lake.lake import Lake
from gigsignal.lake.location import OutputLocation
from gigsignal.lake.published import Published
from gigsignal.lake.runs import RunRecord, package_versions
from gigsignal.lake.shadow import open_models_source
from gigsignal.models.kind import ModelKind
from gigsignal.models.results import Results
from gigsignal.models.stage import PublishedModel, Stage, StageContext
from gigsignal.models.tables import METRICS
from gigsignal.pipeline import console
from gigsignal.pipeline.changes import describe_changes
from gigsignal.pipeline.clean_stage import Cleaned, CleanStage, erase_clean_tables
from gigsignal.pipeline.feasibility import feasibility
from gigsignal.pipeline.gathering import gather_rows, gather_tables, published_models
from gigsignal.pipeline.live import find_alerts, judge
from gigsignal.pipeline.promotion import promote
from gigsignal.pipeline.snapshot_guard import IF_MEANT, check_snapshot, with_peaks
from gigsignal.pipeline.workspace import Workspace
from gigsignal.report.files import check_pages_are_ours, write_report
from gigsignal.settings.root import Settings
from gigsignal.spark import storage
from gigsignal.spark.delta import small_frame
from gigsignal.spark.parallel import side_by_side
from gigsignal.spark.session import file_by_file, spark_session
from gigsignal.spark.work import WorkFolder
from gigsignal.tracking.hooks import check_tracking

MODEL_STAGES = {name: (kind, stage) for kind in KINDS for name, stage in kind.last_stage().with_earlier().items()}
_one_blas_thread = partial(threadpool_limits, 1, "blas")
"""A second thread spins while it waits, and takes a core from Spark."""


@contextmanager
def open_run(
    settings: Settings,
    spark: SparkSession | None = None,
    frames: Mapping[str, Frame] | None = None,
    *,
    nightly: bool = False,
    continuing: bool = False,
    full: bool = False,
) -> Iterator["Run"]:
    """A run whose stages can be called one by one. `frames` stand in for the input tables of their names.

    A `nightly` run scores with the published models: what has changed, or with `full` everything. A `continuing` one
    works on the input as `clean` last found it.
    """
    place, frames = OutputLocation.of(settings), frames or {}
    _check_can_be_folders(settings)
    check_pages_are_ours(place)
    check_tracking(settings.mlflow)
    plans = {} if continuing and not (settings.names_input or frames) else plan_inputs(settings, frames)
    with spark_session(settings.spark_options(), input_bytes(plans), spark, catalog=settings.uses_catalog) as session:
        run = Run(
            Lake.of(settings, session), settings, plans, frames, nightly=nightly, continuing=continuing, full=full
        )
        try:
            yield run
        except Exception:
            run.lake.refuse_if_changed()  # `forget` erases every run's work, and that is then the real cause.
            raise


class Run:
    """Each stage first runs those that it needs, unless their input and settings are unchanged since they finished."""

    def __init__(
        self,
        lake: Lake,
        settings: Settings,
        plans: Mapping[str, Plan],
        frames: Mapping[str, Frame],
        *,
        nightly: bool,
        continuing: bool,
        full: bool,
    ) -> None:
        self._source = open_models_source(settings, lake.delta.spark, nightly=nightly) or lake
        """The output that holds the published models."""
        _check_not_before(settings, lake)
        if nightly:
            settings = settings.inheriting(self._source.require_current().settings)
            plans = plan_inputs(settings, frames)
        self._recorded_settings = settings
        """What the user set. `shared_ids` stays unset here if it was inferred, because `forget` must not guess."""
        if nightly and settings.inputs.shared_ids is None:
            inferred = {"shared_ids": self._source.require_current().row_counts.shared_ids}
            settings = settings.model_copy(update={"inputs": settings.inputs.model_copy(update=inferred)})
        self.spark, self.lake, self.settings = lake.delta.spark, lake, settings
        self.workspace = Workspace(self.spark, lake.place.work)
        self._cleaning = CleanStage(self.spark, lake.place, self.workspace, settings, plans, frames, self._forgotten())
        self._nightly, self._continuing, self._started = nightly, continuing, datetime.now(UTC)
        self._compared_with = lake.current if nightly and not full else None
        self._failures: list[BaseException] = []

    def clean(self) -> Market:
        return self._cleaned.market

    def model_stage(self, name: str) -> Any:
        """The result of one of `MODEL_STAGES`, for a new model."""
        kind, stage = MODEL_STAGES[name]
        if obstacle := kind.obstacle(self.clean(), self.settings):
            raise InputError(f"There can be no {kind.name} model: {obstacle}.")
        with _one_blas_thread():
            return self._run(stage, None)[0]

    features = partialmethod(model_stage, "features")
    train = partialmethod(model_stage, "train")
    fit = partialmethod(model_stage, "fit")

    def score(self) -> dict[str, Results]:
        return self._scored[0]

    def publish(self) -> RunRecord:
        (results, notes), market, current = self._scored, self.clean(), self.lake.current
        with console.stage("publish"), file_by_file(self.spark):
            kinds = [kind for kind in KINDS if kind.name in results]
            rows = gather_rows(results, market.as_of)
            tables = gather_tables(self.spark, market, results, rows)
            checked: dict[str, Any] = side_by_side(
                {
                    "audit": partial(audit, kinds, tables, market),
                    "live": partial(judge, market, current, self._previous),
                }
            )
            metrics = rows["metrics"] + checked["live"]
            tables["metrics"] = small_frame(self.spark, METRICS, metrics)
            # Spark's settings may hold credentials.
            settings = self._recorded_settings.model_dump(mode="json", exclude={"spark"})
            record = RunRecord(
                run_id=f"{self._started:%Y%m%dT%H%M%S}-{secrets.token_hex(3)}",
                command="score" if self._nightly else "run",
                started_at=self._started,
                notes=[*notes, *(note for result in results.values() for note in result.notes)],
                audit=checked["audit"],
                as_of=market.as_of,
                previous_run_id=current.run_id if current else None,
                changes=list(describe_changes(market.funnel, results, current)),
                cleaned=self._cleaned.record,
                settings=settings | {"work_dir": self.lake.place.work_dir},
                versions=package_versions() | {"spark": self.spark.version},
                row_counts=with_peaks(market.funnel, current, self.settings).without_examples(),
                stage_seconds=self.workspace.stage_seconds,
            ).with_models({name: result.model["model_id"] for name, result in results.items()})
            record = record.model_copy(update={"alerts": find_alerts(self.lake, record, metrics)})
            amendments = {name: how for result in results.values() for name, how in result.amendments.items()}
            if self._source is not self.lake:  # `forget` there cannot refuse this output's publishing.
                self._check_nobody_was_forgotten()
            record = self.lake.publish(record, tables, amendments)
        self.workspace.remove_unclaimed()
        self.workspace.release()
        return record

    def report(self) -> Published:
        with console.stage("report"):
            published = Published(self.lake.place, self.spark)
            write_report(published)
        return published

    @cached_property
    def _cleaned(self) -> Cleaned:
        cleaned = self._cleaning.run(continuing=self._continuing, compared_with=self._compared_with)
        self._check_nobody_was_forgotten()
        console.say(*cleaned.market.funnel.lines())
        return cleaned

    def _forgotten(self) -> Forgotten:
        if self._source is not self.lake:
            self.lake.add_forgotten(self._source.forgotten())
        return self.lake.forgotten()

    def _check_nobody_was_forgotten(self) -> None:
        if self._forgotten() != self._cleaning.forgotten:
            erase_clean_tables(self.spark, self.lake.place)
            raise PublishError("Somebody was forgotten while this run read its input, so it stopped. Run it again.")

    @cached_property
    def _previous(self) -> dict[str, PublishedModel]:
        """The models of this output's published run, by kind."""
        return published_models(self.lake)

    @cached_property
    def _published(self) -> dict[str, PublishedModel]:
        """The models to score with. Rows may stay only where this output's published run had the same model."""
        own = {name: replace(model, market=self._cleaned.earlier) for name, model in self._previous.items()}
        if self._source is self.lake:
            return own
        return {
            name: own[name] if name in own and own[name].row["model_id"] == model.row["model_id"] else model
            for name, model in published_models(self._source).items()
        }

    @cached_property
    def _scored(self) -> tuple[dict[str, Results], list[str]]:
        """Each kind's results, and notes on the input. Kinds run at once, so Spark works while the driver trains."""
        market, current = self.clean(), self.lake.current
        if current:
            check_snapshot(market.funnel, current, self.settings)
        if self._nightly:
            notes = market.funnel.notes
            models = {kind: model for kind in KINDS if (model := self._published.get(kind.name))}
            for kind, model in models.items():
                self._check_can_score(kind, model)
            jobs = {kind.name: partial(self._score_with, kind, model) for kind, model in models.items()}
        else:
            kinds, notes = feasibility(market, self.settings)
            self._check_no_model_is_lost(kinds)
            jobs = {kind.name: partial(self._train_and_choose, kind) for kind in kinds}
        console.say(*notes)
        try:
            with _one_blas_thread():
                return side_by_side({name: partial(self._noting_failure, job) for name, job in jobs.items()}), notes
        finally:
            self._failures.clear()

    def _noting_failure(self, job: Callable[[], Results]) -> Results:
        """When one kind fails or is interrupted, the others stop at their next step."""
        try:
            return job()
        except BaseException as failure:
            self._failures.append(failure)
            raise

    def _train_and_choose(self, kind: ModelKind) -> Results:
        def published() -> PublishedModel | None:
            model = self._published.get(kind.name) if self.settings.keep_better_model else None
            # The input has passed its guard, so any column that it lacks was dropped on purpose.
            return model if model and not kind.missing_columns(self.clean(), model.parameters) else None

        return promote(kind.name, self._run(kind.last_stage(), None)[0], published, partial(self._score_with, kind))

    def _score_with(self, kind: ModelKind, model: PublishedModel) -> Results:
        return self._run(kind.last_stage(), model)[0]

    def _run(self, stage: Stage, published: PublishedModel | None) -> tuple[Any, str]:
        """The stage's result, and a name that changes whenever the result may have."""
        if published and stage.from_published:
            return stage.from_published(published), published.row["model_id"]
        market, clean_version = self._cleaned.market, self._cleaned.name
        earlier = [self._run(need, published) for need in stage.needs]
        context, results = StageContext(market, self.settings, published), [result for result, _ in earlier]

        def fill(work: WorkFolder, progress: Callable[[str], None]) -> None:
            def step(doing: str) -> None:
                if self._failures:
                    raise self._failures[0]
                progress(doing)

            step("working")
            stage.write(work, replace(context, progress=step), *results)

        current = self.lake.current
        published_versions = published and (
            *(published.row["model_id"], published.run_id, published.market is None),
            current and current.table_versions,
        )
        key = clean_version, published_versions, [name for _, name in earlier], stage.settings(self.settings)
        work = self.workspace.stage(stage.name, key, fill)
        return stage.read(work, context, *results), work.name

    def _check_can_score(self, kind: ModelKind, model: PublishedModel) -> None:
        if lost := kind.missing_columns(self.clean(), model.parameters):
            raise InputError(
                f"The published {kind.name} model uses {', '.join(lost)}, which the input no longer has. Restore it, "
                "or train a model without it: `gigsignal run --set accept_input_change=true`."
            )

    def _check_no_model_is_lost(self, possible: list[ModelKind]) -> None:
        current = None if self.settings.accept_input_change else self.lake.current
        for kind in KINDS:
            if current and current.model_id(kind.name) and kind not in possible:
                raise PublishError(
                    f"The published run has a {kind.name} model and this one would not, so nothing was published: "
                    f"{kind.obstacle(self.clean(), self.settings)}. {IF_MEANT}"
                )


def _check_can_be_folders(settings: Settings) -> None:
    for name, location in {"--output": settings.output, "work_dir": settings.work_dir}.items():
        if location and not storage.is_uri(folder := storage.absolute(location)):
            for file in filter(Path.is_file, [Path(folder), *Path(folder).parents]):
                raise SettingsError(f"{name} {location} cannot be a folder, because {file} is a file.")


def _check_not_before(settings: Settings, lake: Lake) -> None:
    if settings.as_of and (published := lake.current and lake.current.as_of) and settings.as_of < published:
        raise SettingsError(
            f"as_of is {settings.as_of:%Y-%m-%d %H:%M}, but {lake.place} has reached {published:%Y-%m-%d %H:%M}. "
            "Replay an earlier day into another --output. `score --models-from` can use this one's models there."
        )
