"""A standalone Spark cluster on loopback, whose executors cannot import the checkout."""

import os
import signal
import socket
import subprocess
import sys
import sysconfig
import time
import venv
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import psutil
import pyspark
import pytest

ROOT = Path(__file__).parents[1]
SPARK = Path(pyspark.__file__).parent
DELTA = f"io.delta:delta-spark_{version('pyspark')[:3]}_2.13:{version('delta-spark')}"
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def environment(**added):
    """This process's, without what would join a child to the tests' own Spark session or to the checkout."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("PYSPARK_", "PYTHONPATH"))}
    return kept | {"SPARK_HOME": str(SPARK), "SPARK_LOCAL_IP": "127.0.0.1"} | {k: str(v) for k, v in added.items()}


def kill(process):
    """Without warning, and with all that it started."""
    with suppress(psutil.NoSuchProcess):
        for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.send_signal(signal.SIGKILL)
    process.wait()


@contextmanager
def running(command, log, **added):
    with log.open("w") as file:
        process = subprocess.Popen(
            list(map(str, command)), stdout=file, stderr=file, env=environment(**added), cwd=log.parent
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            kill(process)


def wait_for(text, log, process, seconds=600):
    deadline = time.monotonic() + seconds
    while text not in log.read_text():
        assert process.poll() is None, log.read_text()[-4000:]
        assert time.monotonic() < deadline, f"no '{text}' in {log}"
        time.sleep(0.1)


def finish(process, log):
    assert process.wait(900) == 0, log.read_text()[-6000:]
    return log.read_text()


def python_3_12():
    """For libraries that have no build for a later Python. The test is skipped on a machine without it."""
    name = sys.executable if sys.version_info[:2] == (3, 12) else "python3.12"
    # The variable makes pyenv's shim choose 3.12, whichever version is its default.
    ask = ["env", "PYENV_VERSION=3.12", name, "-c", "import sys; print(sys.executable)"]
    path = subprocess.run(ask, capture_output=True, text=True).stdout.strip()
    return path or pytest.skip("needs python3.12, on the PATH or in pyenv")


def bare_python(folder, *, with_dependencies):
    """A Python without gigsignal. A path in a .pth file brings the installed packages, but not the editable one."""
    venv.create(folder, symlinks=True)
    if with_dependencies:
        next(folder.glob("lib/*/site-packages")).joinpath("borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = folder / "bin/python"
    assert subprocess.run([python, "-c", "import gigsignal"], env=environment(), capture_output=True).returncode
    return python


def package(folder, *options):
    command = [sys.executable, ROOT / "scripts/package", "--output", folder, *options]
    return Path(subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()[-1])


@dataclass
class Cluster:
    url: str
    folder: Path
    workers: list

    def submit(self, job, archive, python, *options, conf=(), packages=(), **added):
        """The command of docs/cluster.md."""
        settings = [
            "spark.executorEnv.PYTHONPATH=environment",
            f"spark.pyspark.python={python}",
            f"spark.pyspark.driver.python={sys.executable}",
            "spark.driver.host=127.0.0.1",
            "spark.ui.enabled=false",
            "spark.log.level=WARN",
            "spark.sql.shuffle.partitions=2",
            f"spark.executor.extraJavaOptions={QUICK_START}",
            f"spark.driver.extraJavaOptions={QUICK_START}",
            *conf,
        ]
        command = [SPARK / "bin/spark-submit", "--master", self.url, "--packages", ",".join([DELTA, *packages])]
        command += ["--archives", f"{archive}#environment", *(part for item in settings for part in ("--conf", item))]
        log = self.folder / f"{job}.log"
        return running([*command, ROOT / f"jobs/{job}.py", *options], log, **added), log


@contextmanager
def standalone_cluster(folder, names=("first", "second")):
    """A master, and a single-core worker for each name."""

    def start(role, name, *options):
        # Spark speculates only on another host, so the second worker goes by loopback's other name.
        host = "localhost" if name == "second" else "127.0.0.1"
        command = [SPARK / "bin/spark-class", f"org.apache.spark.deploy.{role}", "--host", host]
        command += ["--webui-port", free_port(), *options]
        java = f"{QUICK_START} -Dspark.master.rest.enabled=false"
        return stack.enter_context(running(command, folder / f"{name}.log", SPARK_DAEMON_JAVA_OPTS=java))

    with ExitStack() as stack:
        port = free_port()
        url = f"spark://127.0.0.1:{port}"
        wait_for("ALIVE", folder / "master.log", start("master.Master", "master", "--port", port))
        workers = [start("worker.Worker", name, "-c", 1, "-m", "2g", "-d", folder / name, url) for name in names]
        for name, worker in zip(names, workers, strict=True):
            wait_for("Successfully registered", folder / f"{name}.log", worker)
        yield Cluster(url, folder, workers)
