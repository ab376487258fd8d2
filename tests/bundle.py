"""Reads and builds the Databricks bundle as its command line would."""

import re
import shutil
import subprocess
import sys
from functools import reduce
from operator import getitem
from pathlib import Path

import yaml

from standalone import ROOT, environment

BUNDLE = yaml.safe_load((ROOT / "conf/databricks.yml").read_text())
JOBS = BUNDLE["resources"]["jobs"].values()
TASKS = [task for job in JOBS for task in job["tasks"]]


def resolved(text: str, **given: str) -> str:
    """The text with its references to variables and resources filled in. One that leads nowhere raises."""
    defaults = {name: variable["default"] for name, variable in BUNDLE["variables"].items() if "default" in variable}
    tree = {"var": defaults | given, "resources": BUNDLE["resources"]}
    reference = r"\$\{((?:var|resources)\.[\w.]+)\}"
    return re.sub(reference, lambda found: resolved(reduce(getitem, found[1].split("."), tree), **given), text)


def build(folder: Path, **variables: str) -> subprocess.CompletedProcess[str]:
    command = ["sh", "-e", "-c", resolved(BUNDLE["artifacts"]["wheel"]["build"], **variables)]
    path = f"{Path(sys.executable).parent}:{environment()['PATH']}"
    return subprocess.run(command, cwd=folder, env=environment(PATH=path), capture_output=True, text=True)


def built_wheel(folder: Path) -> Path:
    """Builds from a copy of the source in this folder, and returns the wheel that the tasks name."""
    shutil.copytree(ROOT / "lib", folder / "lib", ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
    for name in ("setup.py", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    done = build(folder, config="/Volumes/shop/gigsignal/exports/market.yaml")
    assert done.returncode == 0, done.stdout + done.stderr
    (wheel,) = folder.glob(TASKS[0]["libraries"][0]["whl"].removeprefix("../"))
    return wheel
