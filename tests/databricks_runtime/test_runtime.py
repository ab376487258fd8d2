"""The bundle's wheel and tasks, on the library versions of the runtime that its clusters name."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest
from packaging.requirements import Requirement

from bundle import BUNDLE, JOBS, built_wheel, resolved
from databricks_runtime import libraries
from exports import cut
from outputs import read_market, write_market
from standalone import ROOT, finish, python_3_12, running

PERSON = "somebody-to-forget"


@pytest.fixture(scope="module")
def java_17() -> Path:
    """The runtime's Java. Its Spark, 4.0, does not start on Java 25."""
    named = os.environ.get("JAVA_17_HOME")
    homes = [Path(named)] if named else sorted(Path("/usr/lib/jvm").glob("*-17-*"))
    return homes[0] if homes else pytest.skip("needs Java 17, in /usr/lib/jvm or in JAVA_17_HOME")


@pytest.fixture(scope="module")
def runtime(pytestconfig: pytest.Config) -> Path:
    """It takes gigabytes and minutes to install, so it is kept in pytest's cache."""
    folder = pytestconfig.cache.mkdir("databricks-runtime")
    libraries.install_runtime(python_3_12(), folder)
    return folder


@pytest.fixture(scope="module")
def cluster(runtime: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("cluster")
    libraries.layer_over(runtime, folder)
    libraries.install_as_the_bundle_does(folder, built_wheel(tmp_path_factory.mktemp("source")))
    return folder


def write_exports(simulated: Path, folder: Path) -> None:
    """Two exports that are some days apart. The busiest bidder gets an id that no file can hold by chance."""
    market = read_market(simulated)
    busiest = str(market["bids"].contractor_id.mode()[0])
    for name in ("bids", "contracts", "contractors"):
        market[name]["contractor_id"] = market[name].contractor_id.astype(str).replace(busiest, PERSON)
    day = market["bids"].bid_at.max() - pd.Timedelta(days=60)
    write_market(folder / "sunday", **cut(market, day))
    write_market(folder / "later", **cut(market, day + pd.Timedelta(days=20)))


def write_jobs(folder: Path) -> None:
    """Each job's tasks in order, with the bundle's parameters. A folder stands in for the Volumes."""
    jobs = {
        name: [task["python_wheel_task"] for task in job["tasks"]] for name, job in BUNDLE["resources"]["jobs"].items()
    }
    text = resolved(json.dumps(jobs), catalog="spark_catalog", input=str(folder / "export"))
    (folder / "jobs.json").write_text(text.replace("=/Volumes/", f"={folder}/Volumes/"))


def test_the_pins_are_those_of_the_runtime_that_the_clusters_name() -> None:
    named = {entry["new_cluster"]["spark_version"].partition(".x")[0] for job in JOBS for entry in job["job_clusters"]}
    assert named == {libraries.PINS.stem.removesuffix("-ml")}


@pytest.mark.slow
def test_installing_the_wheel_moves_none_of_the_runtimes_libraries(runtime: Path, cluster: Path) -> None:
    before, after = libraries.versions(runtime), libraries.versions(cluster)
    pins = [Requirement(line) for line in libraries.PINS.read_text().splitlines() if line[:1].isalpha()]
    assert [str(pin) for pin in pins if after[pin.name] not in pin.specifier] == []
    assert {name: after[name] for name in before} == before
    assert {"gigsignal", "petastorm", "gensim", "deltalake"} <= after.keys() - before.keys()


@pytest.mark.slow
def test_both_jobs_publish_to_a_schema_that_serves_rolls_back_and_forgets(
    java_17: Path, runtime: Path, cluster: Path, simulated: Path, tmp_path: Path
) -> None:
    write_exports(simulated, tmp_path)
    write_jobs(tmp_path)
    command = [cluster / "bin/python", "-m", "databricks_runtime.week", PERSON]
    spark = runtime / libraries.SITE_PACKAGES / "pyspark"
    with running(command, tmp_path / "log", JAVA_HOME=java_17, SPARK_HOME=spark, PYTHONPATH=ROOT / "tests") as process:
        process.wait(1800)  # Two whole jobs, a rollback and an erasure are slow while other tests share the cores.
        said = finish(process, tmp_path / "log")
    assert said.count("Published run") == 2
