import os
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from gigsignal.spark import storage
from outputs import assert_same_results, opened, read_market
from standalone import ROOT, SPARK, bare_python, finish, free_port, kill, package, running, standalone_cluster, wait_for

TO_ROUNDING = {"rtol": 1e-3, "atol": 1e-3}
# Once half of a stage is done, Spark starts a second attempt at every task that is still running.
SPECULATION = ["spark.speculation=true", "spark.speculation.multiplier=0", "spark.speculation.quantile=0.5"]
SPECULATION += ["spark.speculation.minTaskRuntime=0", "spark.speculation.efficiency.enabled=false"]


@pytest.fixture(scope="module")
def light(tmp_path_factory):
    """gigsignal alone, for a Python that has its dependencies."""
    folder = tmp_path_factory.mktemp("light")
    return package(folder, "--no-dependencies"), bare_python(folder / "python", with_dependencies=True)


@pytest.mark.slow
def test_spark_submit_on_two_workers_equals_a_local_run(light, simulated, published, tmp_path):
    with standalone_cluster(tmp_path) as cluster:
        job, log = cluster.submit("run", *light, "--input", simulated, "--output", tmp_path / "out")
        with job as process:
            assert "Published run" in finish(process, log)
    assert_same_results(opened(tmp_path / "out"), published, **TO_ROUNDING)
    for worker in ("first", "second"):
        assert list((tmp_path / worker).glob("app-*/*/environment/gigsignal"))


@pytest.mark.slow
def test_each_job_runs_alone_on_workers_that_have_only_python(simulated, published, tmp_path):
    shipped = package(tmp_path / "dist"), bare_python(tmp_path / "python", with_dependencies=False)
    with standalone_cluster(tmp_path) as cluster:
        for name in ("clean", "features", "train", "fit", "score", "publish", "report", "nightly"):
            job, log = cluster.submit(name, *shipped, f"--input={simulated}", f"--output={tmp_path}/out")
            with job as process:
                said = finish(process, log)
            # The nightly job cleans again, because it fixes `shared_ids` at the value that training inferred.
            assert said.count("] started") == {"score": 5, "nightly": 7}.get(name, 1), said
            for unpacked in tmp_path.glob("*/app-*"):  # workers keep a gigabyte for each job
                shutil.rmtree(unpacked, ignore_errors=True)
    assert_same_results(opened(tmp_path / "out"), published, **TO_ROUNDING)


@pytest.mark.slow
def test_speculation_losing_a_worker_and_training_on_an_executor_change_nothing(light, simulated, published, tmp_path):
    with standalone_cluster(tmp_path) as cluster:
        options = "--input", simulated, "--output", tmp_path / "out", "--set", "train_on=executor"
        job, log = cluster.submit("run", *light, *options, conf=SPECULATION)
        with job as process:
            wait_for("[score_bids] started", log, process)
            time.sleep(2)
            kill(cluster.workers[0])
            said = finish(process, log)
    assert "Lost executor" in said
    assert "another attempt succeeded" in said
    assert any("network: epoch" in log.read_text() for log in tmp_path.glob("*/app-*/*/stderr"))
    assert_same_results(opened(tmp_path / "out"), published, **TO_ROUNDING)


@pytest.mark.slow
@pytest.mark.parametrize(("amount", "visible"), [("0.25", 1), ("2", 2)])
def test_one_executor_is_given_its_gpus_whatever_their_amount(amount, visible, tmp_path, monkeypatch):
    """Spark hands out the addresses that a discovery script prints, so this needs no real GPU."""
    discovery = tmp_path / "discover.sh"
    discovery.write_text("""#!/bin/sh\necho '{"name": "gpu", "addresses": ["0", "1"]}'""")
    discovery.chmod(0o755)
    gpus = "-Dspark.worker.resource.gpu"
    monkeypatch.setenv("SPARK_WORKER_OPTS", f"{gpus}.amount=2 {gpus}.discoveryScript={discovery}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    with standalone_cluster(tmp_path, ["first"]) as cluster:
        script = [sys.executable, ROOT / "tests/visible_gpus.py", cluster.url, amount]
        with running(script, tmp_path / "log", PYTHONPATH=ROOT / "lib", PYSPARK_PYTHON=sys.executable) as process:
            assert f"The task sees {visible} GPUs" in finish(process, tmp_path / "log")
    assert "counting" in next(tmp_path.glob("first/app-*/*/stderr")).read_text()


def variables_of_children(process):
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # Short-lived children may have ended since they were listed.
            yield from child.environ()


@pytest.mark.slow
def test_everything_can_be_on_s3_while_python_on_the_executors_has_no_credentials(
    light, simulated, published, tmp_path, monkeypatch
):
    import s3fs

    port = free_port()
    endpoint = f"http://127.0.0.1:{port}"
    # Workers inherit this environment, in which the SDK finds no credentials and searches nowhere else.
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    nowhere = dict.fromkeys(["AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "BOTO_CONFIG"], os.devnull)
    for name, value in (nowhere | {"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": endpoint}).items():
        monkeypatch.setenv(name, value)
    access = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
    access |= {"AWS_REGION": "us-east-1", "AWS_ALLOW_HTTP": "true"}
    s3a = {"endpoint": endpoint, "endpoint.region": "us-east-1", "path.style.access": "true", "access.key": "test"}
    s3a |= {"secret.key": "test", "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider"}
    hadoop = next(SPARK.glob("jars/hadoop-client-api-*.jar")).stem.rpartition("-")[2]
    server = [Path(light[1]), "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    with running(server, tmp_path / "s3.log") as s3, standalone_cluster(tmp_path) as cluster:
        wait_for("Running on", tmp_path / "s3.log", s3)
        for name, value in access.items():  # The workers have started, so only the driver gets these.
            monkeypatch.setenv(name, value)
        files = s3fs.S3FileSystem(use_listings_cache=False)
        files.mkdir("market")
        for table in simulated.glob("*.parquet"):
            files.put_file(str(table), f"market/input/{table.name}")
        files.rm_file("market/input/bids.parquet")
        files.pipe_file("market/input/bids.csv", read_market(simulated)["bids"].to_csv(index=False).encode())
        job, log = cluster.submit(
            "run",
            *light,
            *("--input", "s3a://market/input", "--output", "s3a://market/output"),
            conf=[f"spark.hadoop.fs.s3a.{name}={value}" for name, value in s3a.items()],
            packages=[f"org.apache.hadoop:hadoop-aws:{hadoop}"],
        )
        with job as process:
            wait_for("[publish] started", log, process)
            keys = {key for worker in cluster.workers for key in variables_of_children(worker)}
            finish(process, log)
        assert "PYTHON_WORKER_FACTORY_SECRET" in keys
        assert not keys & access.keys()
        assert storage.read_bytes("s3a://market/input/posts.parquet", -4) == b"PAR1"
        assert files.exists("market/output/report.html")
        assert any(name.endswith("blocks/_common_metadata") for name in files.find("market/output/_work"))
        assert_same_results(opened("s3a://market/output"), published, **TO_ROUNDING)
