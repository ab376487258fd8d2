"""The Databricks bundle and its wheel, as far as they can be checked without a workspace."""

import re
import runpy
import zipfile
from pathlib import Path

import pytest
import yaml
from distutils.core import run_setup
from packaging.requirements import Requirement

from bundle import BUNDLE, JOBS, TASKS, build, built_wheel, resolved
from gigsignal import jobs
from standalone import ROOT


@pytest.fixture(scope="module")
def distribution():
    return run_setup(str(ROOT / "setup.py"), stop_after="init")


@pytest.mark.deployment
def test_databricks_knows_every_field_of_every_resource_in_every_target():
    from databricks.bundles.jobs import Job
    from databricks.bundles.schemas import Schema
    from databricks.bundles.volumes import Volume

    classes = {"jobs": Job, "schemas": Schema, "volumes": Volume}
    for target in BUNDLE["targets"].values():
        for kind, resources in BUNDLE["resources"].items():
            changes = target.get("resources", {}).get(kind, {})
            assert changes.keys() <= resources.keys()
            for name, resource in resources.items():
                fields = resource | changes.get(name, {})
                assert classes[kind].from_dict(fields).as_dict() == fields


def test_every_task_writes_to_the_schema_and_the_volume_that_the_bundle_creates():
    assert "${" not in re.sub(r"\$\{(workspace|bundle)\.", "", resolved(yaml.dump(BUNDLE, width=999), catalog="shop"))
    work = BUNDLE["resources"]["volumes"]["work"]
    volume = resolved("/Volumes/{catalog_name}/{schema_name}/{name}".format(**work), catalog="shop")
    for task in TASKS:
        parameters = {resolved(text, catalog="shop") for text in task["python_wheel_task"]["parameters"]}
        assert {"--schema=shop.gigsignal", f"--set=work_dir={volume}"} <= parameters
    # Development mode renames the schema, so only its own resource may read the variable.
    assert yaml.dump(BUNDLE).count("${var.schema_name}") == 1


def test_every_task_names_an_entry_point_a_cluster_and_earlier_tasks_that_exist(distribution):
    entry_points = {line.partition(" ")[0] for line in distribution.entry_points["gigsignal"]}
    assert entry_points <= vars(jobs).keys()
    for job in JOBS:
        assert job["max_concurrent_runs"] == 1
        for position, task in enumerate(job["tasks"]):
            assert task["python_wheel_task"]["entry_point"] in entry_points
            assert task["job_cluster_key"] in [cluster["job_cluster_key"] for cluster in job["job_clusters"]]
            earlier = {other["task_key"] for other in job["tasks"][:position]}
            assert {need["task_key"] for need in task.get("depends_on", ())} <= earlier


def test_every_cluster_has_the_ml_runtime_and_the_pinned_petastorm(distribution):
    pin = next(line for line in distribution.extras_require["spark"] if line.startswith("petastorm"))
    for cluster in (entry["new_cluster"] for job in JOBS for entry in job["job_clusters"]):
        # With `kind`, a flag chooses the ML runtime. Without it, the version's name does.
        assert ("-ml-" in cluster["spark_version"]) != ("kind" in cluster)
        assert cluster.get("use_ml_runtime", False) == ("kind" in cluster)
        script = cluster["init_scripts"][0]["workspace"]["destination"].replace("${workspace.file_path}", str(ROOT))
        assert f"pip install --no-deps {pin}\n" in Path(script).read_text()


def test_the_wheel_brings_all_that_petastorm_needs_but_no_pyspark(distribution):
    dependencies, brought = runpy.run_path(str(ROOT / "scripts/package"))["dependencies"], set()
    for needed in map(Requirement, distribution.install_requires):
        brought |= {needed.name, *(package.name for package in dependencies(needed.name, needed.extras, {"torch"}))}
    assert {package.name for package in dependencies("petastorm", set(), set())} - brought == {"pyspark", "py4j"}


def test_a_deployment_without_input_stops_before_it_builds(tmp_path):
    done = build(tmp_path)
    assert (done.returncode, done.stdout) == (1, "Set the variable input, or config if it names tables.\n")


@pytest.mark.slow
def test_the_bundle_builds_the_wheel_that_its_tasks_install(tmp_path):
    assert "gigsignal/report/page.html.jinja" in zipfile.ZipFile(built_wheel(tmp_path)).namelist()
