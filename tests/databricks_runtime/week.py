"""The bundle's jobs and what a user does next, run by the runtime's Python in a folder that the test has prepared."""

import json
import os
import shutil
import sys
from importlib.metadata import distribution
from pathlib import Path

import pandas as pd
from pyspark.sql import SparkSession

import gigsignal
from gigsignal.kinds import KINDS
from gigsignal.lake.published import Published
from gigsignal.spark.session import spark_session
from outputs import assert_same_results, read_market, traces
from serving.agreement import assert_scores_as_published

SCHEMA = "spark_catalog.gigsignal"
SETTINGS = gigsignal.load_settings(output_schema=SCHEMA)


def run_job(spark: SparkSession, name: str, export: str) -> Published:
    """Databricks calls each task's entry point with its parameters in `sys.argv`, while Spark is already running."""
    shutil.copytree(export, "export", dirs_exist_ok=True)
    for task in json.loads(Path("jobs.json").read_text())[name]:
        sys.argv = [task["package_name"], *task["parameters"]]
        (entry_point,) = distribution(task["package_name"]).entry_points.select(name=task["entry_point"])
        entry_point.load()()
    return gigsignal.open_published(SETTINGS, spark)


def check_training(sunday: Published) -> None:
    assert (sunday.run.command, len(sunday.run.model_ids)) == ("run", len(KINDS))
    assert Path(f"Volumes/{SCHEMA.replace('.', '/')}/work/{SCHEMA}/report.html").exists()


def check_night(sunday: Published, night: Published) -> None:
    assert (night.run.command, night.run.model_ids) == ("score", sunday.run.model_ids)
    pools = night.table("pools")
    assert len(pools) > len(sunday.table("pools"))
    assert set(pools.run_id) == {sunday.run.run_id, night.run.run_id}, "only the changed posts are written again"
    assert "live" in set(night.table("metrics", run_id=[night.run.run_id]).split)


def check_functions(spark: SparkSession, night: Published) -> None:
    spark.sql(f"USE {SCHEMA}")  # Open-source Spark 4.0 refuses a table function whose name includes its schema.
    post, contractor = night.table("invitations").iloc[0][["post_id", "contractor_id"]]
    invited = spark.sql(f"SELECT * FROM invite('{post}')").toPandas()
    pd.testing.assert_frame_equal(invited, gigsignal.invite(night, post)[list(invited)])
    assert contractor in set(invited.contractor_id)
    assert post in set(spark.sql(f"SELECT * FROM openings('{contractor}')").toPandas().post_id)
    assert spark.sql("SELECT * FROM expertise(array('php')) LIMIT 3").count() == 3
    post, size = night.table("pools").sort_values("size").iloc[-1][["post_id", "size"]]
    assert len(spark.sql(f"SELECT * FROM shortlist('{post}')").collect()) == size


def check_scorer(spark: SparkSession, night: Published) -> None:
    market, scorer = read_market(Path("export")), gigsignal.load_scorer(SETTINGS, spark)
    assert scorer.run_id == night.run.run_id
    assert_scores_as_published(scorer, night, market["posts"], market["bids"])


def check_rollback(spark: SparkSession, sunday: Published) -> None:
    assert gigsignal.rollback(SETTINGS, spark).run_id == sunday.run.run_id
    assert_same_results(gigsignal.open_published(SETTINGS, spark), sunday, check_exact=True)


def check_forget(spark: SparkSession, person: str) -> None:
    assert list(traces(Path("spark-warehouse"), person))
    assert gigsignal.forget(SETTINGS, spark, contractor=person)["bid_scores"] > 0
    assert not [*traces(Path("spark-warehouse"), person), *traces(Path("Volumes"), person)]


def main(person: str) -> None:
    assert Path(gigsignal.__file__).is_relative_to(sys.prefix), "the wheel is under test, and not the checkout"
    with spark_session(input_bytes=0, catalog=True) as spark:
        assert spark.version.startswith("4.0.")
        os.environ["DATABRICKS_RUNTIME_VERSION"] = "17.3"
        sunday = run_job(spark, "training", "sunday")
        check_training(sunday)
        night = run_job(spark, "scoring", "later")
        check_night(sunday, night)
        check_functions(spark, night)
        check_scorer(spark, night)
        check_rollback(spark, sunday)
        check_forget(spark, person)


if __name__ == "__main__":
    main(sys.argv[1])
