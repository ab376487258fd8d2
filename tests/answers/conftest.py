import copy

import pytest


@pytest.fixture(scope="session")
def posts(published):
    """Posts with several bids, indexed by id."""
    return published.table("pools").query("size >= 4").set_index("post_id").sort_index()


@pytest.fixture
def without(published):
    def without(kind):
        reduced = copy.copy(published)
        reduced.run = published.run.model_copy(update={f"{kind}_model_id": None})
        return reduced

    return without
