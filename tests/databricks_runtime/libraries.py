"""Python environments with the libraries of Databricks Runtime 17.3 ML."""

import json
import subprocess
from pathlib import Path

from packaging.utils import canonicalize_name

from standalone import ROOT, environment

PINS = Path(__file__).with_name("17.3-ml.txt")
SITE_PACKAGES = "lib/python3.12/site-packages"


def install_runtime(python: str, folder: Path) -> None:
    """Takes seconds when the folder already has the pinned versions."""
    _run(python, "-m", "venv", folder)
    _run(folder / "bin/pip", "install", "--requirement", PINS)


def layer_over(runtime: Path, folder: Path) -> None:
    """An environment that sees the runtime's libraries, but installs into itself, so the runtime can be used again."""
    _run(runtime / "bin/python", "-m", "venv", folder)
    (folder / SITE_PACKAGES / "runtime.pth").write_text(str(runtime / SITE_PACKAGES))


def install_as_the_bundle_does(folder: Path, wheel: Path) -> None:
    """A cluster runs its init script when it starts, and then installs each task's wheel."""
    script = (ROOT / "conf/install_petastorm.sh").read_text()
    _run("bash", "-e", "-c", script.replace("/databricks/python/", f'"{folder}"/'))
    _run(folder / "bin/pip", "install", wheel)


def versions(folder: Path) -> dict[str, str]:
    listed = json.loads(_run(folder / "bin/pip", "list", "--format=json"))
    return {canonicalize_name(package["name"]): package["version"] for package in listed}


def _run(*command: str | Path) -> str:
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout
