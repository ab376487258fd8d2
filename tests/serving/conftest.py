import pytest

import gigsignal
from outputs import read_market


@pytest.fixture(scope="session")
def load(published):
    return lambda *overrides: gigsignal.load_scorer(
        gigsignal.load_settings(overrides=overrides, output=published.place.folder)
    )


@pytest.fixture(scope="session")
def scorer(load):
    return load()


@pytest.fixture(scope="session")
def market(simulated):
    return read_market(simulated)


@pytest.fixture
def pool(market):
    """The latest post with a good many bids, as if it were new, and its bids."""
    sizes = market["bids"].post_id.value_counts()
    post = market["posts"][market["posts"].post_id.map(sizes) >= 6].iloc[-1]
    bids = market["bids"][market["bids"].post_id == post.post_id].drop(columns=["post_id", "hired"])
    return post.to_dict() | {"post_id": 77}, bids.reset_index(drop=True)
