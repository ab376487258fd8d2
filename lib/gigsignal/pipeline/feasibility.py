"""What an input can train. `check` needs no more than this, so it loads none of the models' libraries."""

from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession

from gigsignal.errors import InputError
from gigsignal.inputs.clean import clean_market
from gigsignal.inputs.funnel import Funnel
from gigsignal.inputs.given import Frame
from gigsignal.inputs.market import Market
from gigsignal.inputs.plan import input_bytes, plan_inputs
from gigsignal.inputs.skill_names import likely_aliases
from gigsignal.kinds import KINDS
from gigsignal.models.kind import ModelKind
from gigsignal.pipeline import console
from gigsignal.settings.root import Settings
from gigsignal.spark.session import spark_session


def check(settings: Settings, spark: SparkSession | None = None, **frames: Frame) -> Funnel:
    """Reads and checks the input, prints what it understood, and writes nothing."""
    plans = plan_inputs(settings, frames)
    reads_delta = not all(p.files and p.reads_only_files and p.files.format != "delta" for p in plans.values())
    options, size = settings.spark_options(), input_bytes(plans)
    with spark_session(options, size, spark, catalog=settings.uses_catalog, delta=reads_delta) as session:
        market = clean_market(session, settings, _checkpoint, _checkpoint, frames)
        console.say(*market.funnel.lines(), *likely_aliases(market.posts, market.contractors))
        possible, notes = feasibility(market, settings)
        console.say(*notes, f"This input can train: {', '.join(kind.name for kind in possible)}.")
        return market.funnel


def feasibility(market: Market, settings: Settings) -> tuple[list[ModelKind], list[str]]:
    """The kinds of model that this input can train, and notes on what it cannot give. Stops if there is none."""
    obstacles = {kind: kind.obstacle(market, settings) for kind in KINDS}
    notes = [f"No {kind.name} model: {obstacle}." for kind, obstacle in obstacles.items() if obstacle]
    if not (possible := [kind for kind in KINDS if not obstacles[kind]]):
        raise InputError(" ".join(notes))
    return possible, market.funnel.notes + notes + [note for kind in possible for note in kind.notes(market, settings)]


def _checkpoint(frame: DataFrame, _: str) -> DataFrame:
    """Keeps the rows on the executors' own disks, because large tables would fill the heap."""
    return frame.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY)
