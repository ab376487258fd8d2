import subprocess
import sys
from importlib.metadata import entry_points

import pytest
import yaml

from outputs import assert_same_results, opened
from standalone import DELTA, ROOT, bare_python, environment, finish, package, running

BUNDLE = yaml.safe_load((ROOT / "conf/databricks.yml").read_text())


def test_the_bundles_training_tasks_run_as_databricks_calls_them(spark, simulated, published, output, monkeypatch):
    """By entry point, with --name=value, in a session that they must leave running. The work is already there."""
    values = {"--input": simulated, "--config": "", "--schema": "", "--set": f"output={output}"}
    for task in BUNDLE["resources"]["jobs"]["training"]["tasks"]:
        call = task["python_wheel_task"]
        names = [parameter.partition("=")[0] for parameter in call["parameters"]]
        monkeypatch.setattr(sys, "argv", ["task", *(f"{name}={values[name]}" for name in names)])
        assert entry_points(group=call["package_name"])[call["entry_point"]].load()() is None
    assert opened(output).run.run_id != published.run.run_id
    assert spark.range(3).count() == 3

    monkeypatch.setattr(sys, "argv", ["task", f"--input={simulated}", f"--output={output}/elsewhere"])
    with pytest.raises(SystemExit, match="Nothing is published"):
        entry_points(group="gigsignal")["nightly"].load()()


def test_the_bundles_jobs_are_valid():
    jobs = pytest.importorskip("databricks.bundles.jobs", reason="install databricks-bundles to check the bundle")
    for job in BUNDLE["resources"]["jobs"].values():
        assert jobs.Job.from_dict(job).max_concurrent_runs == 1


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
