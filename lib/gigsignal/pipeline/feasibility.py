"""What an input can train. `check` needs no more than this, so it loads none of the models' libraries."""

from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession

from gigsignal.errors import InputError
from gigsignal.hiring.availability import dropped_attributes, hiring_obstacle
from gigsignal.inputs.clean import clean_market
from gigsignal.inputs.funnel import Funnel
from gigsignal.inputs.market import Market
from gigsignal.inputs.plan import input_bytes, plan_inputs
from gigsignal.pipeline.console import Console
from gigsignal.settings.root import Settings
from gigsignal.spark.session import spark_session


def check(settings: Settings, spark: SparkSession | None = None, **frames: DataFrame) -> Funnel:
    """Reads and checks the input, prints what it understood, and writes nothing."""
    plans = plan_inputs(settings, frames)
    reads_delta = not all(p.files and p.reads_only_files and p.files.format != "delta" for p in plans.values())
    options, size = settings.spark_options(), input_bytes(plans)
    with spark_session(options, size, spark, catalog=settings.uses_catalog, delta=reads_delta) as session:
        market = clean_market(session, settings, _checkpoint, frames, keep_bids=False)
        Console().say(*market.funnel.lines())
        possible, notes = feasibility(market, settings)
        Console().say(*notes, f"This input can train: {' and '.join(possible)}.")
        return market.funnel


def feasibility(market: Market, settings: Settings) -> tuple[list[str], list[str]]:
    """The kinds of model that this input can train, and notes on what it cannot give. Stops if there is none."""
    found = obstacles(market, settings)
    notes = [f"No {kind} model: {obstacle}." for kind, obstacle in found.items() if obstacle]
    if all(found.values()):
        raise InputError(" ".join(notes))
    dropped = [] if found["hiring"] else dropped_attributes(market, settings)
    return [kind for kind, obstacle in found.items() if not obstacle], notes + dropped


def obstacles(market: Market, settings: Settings) -> dict[str, str | None]:
    """For each kind of model, why it cannot be trained on this input, if it cannot."""
    return {"hiring": hiring_obstacle(market, settings), "reputation": _reputation_obstacle(market)}


def _checkpoint(frame: DataFrame, _: str) -> DataFrame:
    """On the executors' own disks, because large tables would fill the heap."""
    return frame.localCheckpoint(storageLevel=StorageLevel.DISK_ONLY)


def _reputation_obstacle(market: Market) -> str | None:
    if not market.rows["contracts"]:
        return "there are no contracts"
    if not market.has("contracts.rating", "contracts.rated_at"):
        return "no contract has a rating and a time that it counts from"
    return None
