from types import SimpleNamespace

import pandas as pd
import pytest

from gigsignal.simulate.market import simulate


def _read(folder):
    tables = ("posts", "bids", "contractors", "contracts", "truth/bids", "truth/contracts")
    frames = {table.replace("/", "_"): pd.read_parquet(folder / f"{table}.parquet") for table in tables}
    return SimpleNamespace(folder=folder, **frames)


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """Simulates a market, and reads its files back."""

    def run(posts, seed=0):
        folder = tmp_path_factory.mktemp("market")
        simulate(folder, posts, seed)
        return _read(folder)

    return run


@pytest.fixture(scope="session")
def large(simulated):
    return simulated(40_000)


@pytest.fixture(scope="session")
def small(simulated):
    return simulated(3_000, seed=1)
