import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import pandas as pd
import pytest

from gigsignal import jobs
from gigsignal.simulate.market import simulate
from outputs import assert_same_results, opened
from standalone import DELTA, ROOT, SPARK, bare_python, environment, finish, package, python_3_12, running

PETASTORM_NEEDS = ["pyarrow==14.0.2", "numpy<2", "pandas<3", "setuptools", "dill", "diskcache", "fsspec", "future"]
PETASTORM_NEEDS += ["packaging", "psutil", "pyzmq", "six"]


def python_says(script, **added):
    return subprocess.run([sys.executable, "-c", script], env=os.environ | added, capture_output=True, text=True)


def test_a_task_that_fails_raises(spark, simulated, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["task", f"--input={simulated}", f"--output={tmp_path}"])
    with pytest.raises(SystemExit, match="Nothing is published"):
        entry_points(group="gigsignal")["nightly"].load()()


def test_the_bundles_nightly_task_does_not_train_after_any_other_failure(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["task", f"--input={tmp_path}/absent", f"--output={tmp_path}/out"])
    with pytest.raises(SystemExit, match="does not exist"):
        jobs.score_or_run()
    assert "trains" not in capsys.readouterr().err


@pytest.mark.slow
def test_a_read_only_install_with_no_home_trains_on_the_first_night_and_then_scores(tmp_path):
    simulate(tmp_path / "market", 1000)
    installed = shutil.copytree(ROOT / "lib", tmp_path / "lib", ignore=shutil.ignore_patterns("__pycache__"))
    for blocked in [tmp_path / "home", *(path.with_name("__pycache__") for path in installed.rglob("__init__.py"))]:
        blocked.touch()
    script = "from gigsignal.jobs import score_or_run; score_or_run()"
    task = [sys.executable, "-c", script, "--input=market", "--output=out"]
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], tmp_path / "home/absent")
    for command in ("run", "score"):
        with running(task, tmp_path / f"{command}.log", PYTHONPATH=installed, **nowhere) as process:
            finish(process, tmp_path / f"{command}.log")
        assert opened(tmp_path / "out").run.command == command


def test_without_petastorm_the_message_says_how_to_install_it():
    script = "import sys; sys.modules['petastorm'] = None; import gigsignal.hiring.petastorm_adapter"
    assert "pip install --no-deps petastorm==" in python_says(script).stderr


def test_compiled_code_runs_where_no_folder_can_hold_its_cache(tmp_path):
    source = "from gigsignal.numerics.compiled import compiled\n@compiled()\ndef double(x): return 2 * x"
    (tmp_path / "installed.py").write_text(source)
    # Files lie where numba would make its folders. Unlike permissions, that also stops root.
    for name in ("__pycache__", "home"):
        (tmp_path / name).touch()
    script = f"import sys; sys.path.append({str(tmp_path)!r}); import installed; print(installed.double(21))"
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "home"))
    assert python_says(script, **nowhere).stdout == "42\n"


@pytest.mark.deployment
def test_stock_petastorm_reads_the_dataset_in_an_environment_of_its_own(published, tmp_path):
    subprocess.run([python_3_12(), "-m", "venv", tmp_path / "python"], check=True)
    python = tmp_path / "python/bin/python"
    install = [python, "-m", "pip", "install", "-q"]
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


@pytest.mark.parametrize(("missing", "message"), [("JAVA_HOME", "needs Java 17"), ("PYTHON", "needs Python 3.13")])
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


@pytest.mark.slow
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
