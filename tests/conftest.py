import itertools
import os
import shutil
from pathlib import Path

import pytest

# MLflow reports its use to an outside server unless it finds this when it is imported. Child processes inherit it.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a run, or a module's fixtures, go to the same worker."""
    for item in items:
        shares_run = "published" in item.fixturenames and not item.get_closest_marker("slow")
        item.add_marker(pytest.mark.xdist_group("published" if shares_run else item.path.stem))


@pytest.fixture(scope="session")
def spark():
    from gigsignal.spark.session import spark_session

    # On a few rows, generating code costs Spark more than it saves. The deployment tests start sessions that do.
    options = {"spark.sql.codegen.factoryMode": "NO_CODEGEN", "spark.sql.constraintPropagation.enabled": "false"}
    with spark_session(options, input_bytes=0) as session:
        yield session


@pytest.fixture(scope="session")
def store(spark, tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("work"), itertools.count()

    def store(frame, name):
        path = str(folder / f"{name}-{next(numbers)}")
        frame.write.parquet(path)
        return spark.read.schema(frame.schema).parquet(path)

    return store


@pytest.fixture(scope="session")
def clean(spark, store):
    """Cleans a folder, or tables given as lists of dicts or pandas frames, into a Market."""
    import pandas as pd

    from gigsignal.inputs.clean import clean_market
    from gigsignal.settings.loading import load_settings

    def clean(folder=None, overrides=(), **tables):
        frames = {name: spark.createDataFrame(pd.DataFrame(rows)) for name, rows in tables.items()}
        return clean_market(spark, load_settings(overrides=overrides, input=folder), store, store, frames)

    return clean


@pytest.fixture(scope="session")
def real_data():
    if "GIGSIGNAL_REAL_DATA" not in os.environ:
        pytest.skip("set GIGSIGNAL_REAL_DATA to the folder that holds topcoder and swissmetro")
    return Path(os.environ["GIGSIGNAL_REAL_DATA"])


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    from gigsignal.simulate.market import simulate

    folder = tmp_path_factory.mktemp("market")
    simulate(folder, 1500)
    return folder


@pytest.fixture(scope="session")
def published(spark, simulated, tmp_path_factory):
    """One real run on the simulated market. Tests that change an output take `output`, which is a copy."""
    import gigsignal

    settings = gigsignal.load_settings(input=simulated, output=tmp_path_factory.mktemp("published") / "out [it's] here")
    gigsignal.run(settings, spark)
    return gigsignal.open_published(settings)


@pytest.fixture
def output(published, tmp_path):
    return Path(shutil.copytree(published.place.folder, tmp_path / "output"))
