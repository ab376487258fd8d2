import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import pandas as pd
import pytest
import yaml

from outputs import assert_same_results, opened
from standalone import DELTA, ROOT, SPARK, bare_python, environment, finish, package, running

BUNDLE = yaml.safe_load((ROOT / "conf/databricks.yml").read_text())
PETASTORM_NEEDS = ["pyarrow==14.0.2", "numpy<2", "pandas<3", "setuptools", "dill", "diskcache", "fsspec", "future"]
PETASTORM_NEEDS += ["packaging", "psutil", "pyzmq", "six"]


def test_a_task_that_fails_raises(spark, simulated, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["task", f"--input={simulated}", f"--output={tmp_path}"])
    with pytest.raises(SystemExit, match="Nothing is published"):
        entry_points(group="gigsignal")["nightly"].load()()


@pytest.mark.deployment
def test_the_bundles_jobs_are_valid():
    from databricks.bundles.jobs import Job

    for job in BUNDLE["resources"]["jobs"].values():
        assert Job.from_dict(job).max_concurrent_runs == 1


@pytest.mark.deployment
def test_stock_petastorm_reads_the_dataset_in_an_environment_of_its_own(published, tmp_path):
    python = bare_python(tmp_path / "python", with_dependencies=False)
    install = [sys.executable, "-m", "pip", "--python", python, "install", "-q"]
    subprocess.run([*install, "--no-deps", "petastorm==0.12.1"], check=True)
    subprocess.run([*install, *PETASTORM_NEEDS], check=True)
    # It imports pyspark but starts no Spark, so it borrows this environment's.
    spark = os.pathsep.join(map(str, SPARK.glob("python/lib/*.zip")))
    dataset = shutil.copytree(next(Path(published.place.work).glob("features-*/blocks")), tmp_path / "blocks")
    with running([python, ROOT / "tests/stock_petastorm.py", dataset], tmp_path / "log", PYTHONPATH=spark) as process:
        said = finish(process, tmp_path / "log")
    rows = [json.loads(line) for line in said.splitlines() if line.startswith("[")]
    found = pd.DataFrame(rows, columns=["part", "pools", "bids", "attributes", "hourly"]).groupby("part").sum()
    pools = published.table("pools").query("size > 0").fillna({"split": "unused"})
    expected = pools.assign(hourly=pools.price_type == "hourly").groupby("split")
    assert found.pools.to_dict() == expected.size().to_dict()
    assert found.bids.to_dict() == expected["size"].sum().to_dict()
    assert found.hourly.to_dict() == expected.hourly.sum().to_dict()


@pytest.mark.slow
def test_spark_submit_without_delta_says_how_to_add_it(simulated, tmp_path):
    command = [
        SPARK / "bin/spark-submit",
        "--conf",
        "spark.ui.enabled=false",
        ROOT / "jobs/run.py",
        "--input",
        simulated,
    ]
    with running(command, tmp_path / "log", PYSPARK_PYTHON=sys.executable) as process:
        assert process.wait(120) == 1
    assert "Error: Spark has no Delta Lake" in (tmp_path / "log").read_text()


@pytest.mark.parametrize(("missing", "message"), [("JAVA_HOME", "needs Java 17"), ("PYTHON", "needs Python 3.11")])
def test_set_up_says_plainly_what_is_missing(tmp_path, missing, message):
    variables = environment(GIGSIGNAL_VENV=tmp_path / "venv", **{missing: tmp_path / "nothing"})
    done = subprocess.run([ROOT / "scripts/run"], env=variables, capture_output=True, text=True)
    assert done.returncode == 1
    assert message in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_package_runs_the_same_job_outside_the_checkout(origin, simulated, published, tmp_path):
    python = bare_python(tmp_path / "python", with_dependencies=True)
    package(tmp_path, "--no-dependencies")
    source = next(tmp_path.glob("*.whl")) if origin == "wheel" else f"git+file://{ROOT}"
    subprocess.run([python, "-m", "pip", "install", "-q", "--no-deps", "--ignore-installed", source], check=True)
    command = [python.with_name("gigsignal"), "run", "--input", simulated, "--output", tmp_path / "out"]
    with running(command, tmp_path / "log") as process:
        finish(process, tmp_path / "log")
    assert_same_results(opened(tmp_path / "out"), published, rtol=1e-3, atol=1e-3)


@pytest.mark.deployment
def test_the_pipeline_runs_through_spark_connect(simulated, published, tmp_path):
    script = ROOT / "tests/connect_session.py"
    with running(
        [sys.executable, script, simulated, tmp_path / "out"], tmp_path / "log", DELTA_PACKAGE=DELTA
    ) as process:
        finish(process, tmp_path / "log")
    assert opened(tmp_path / "out").run.command == "score"
    assert_same_results(opened(tmp_path / "out"), published, rtol=1e-3, atol=1e-3)


@pytest.mark.slow
def test_a_schemas_tables_and_functions_outlive_the_process_that_published_them(simulated, tmp_path):
    def gigsignal(*arguments):
        with running([sys.executable, "-m", "gigsignal", *arguments, "--schema", "kept"], tmp_path / "log") as process:
            return finish(process, tmp_path / "log")

    gigsignal("run", "--input", simulated)
    assert '"rank":1' in gigsignal("sql", "--json", "SELECT rank FROM kept.expertise(array('php')) LIMIT 1")
