import numpy as np
import pandas as pd
import pytest

from gigsignal.inputs.own_posts import ids_seem_shared

POSTS = [{"post_id": post, "employer_id": employer} for post, employer in [("won", "a"), ("lost", "a"), ("other", "z")]]
BIDS = [{"post_id": post["post_id"], "contractor_id": who} for post in POSTS for who in "abc"]


def test_bids_and_contracts_on_ones_own_post_are_set_aside_and_counted(clean):
    bids = [bid | {"hired": bid["contractor_id"] == ("b" if bid["post_id"] == "lost" else "a")} for bid in BIDS]
    contracts = [bid | {"ended_at": ""} for bid in bids if bid["hired"]]
    market = clean(overrides=["inputs.shared_ids=true"], posts=POSTS, bids=bids, contracts=contracts)
    assert market.funnel.tables["bids"].fates == {"used": 7, "own_post": 2}
    assert market.funnel.tables["contracts"].fates == {"used": 2, "own_post": 1}
    assert market.funnel.pools == {"a self-hire": 1, "trains": 2}
    assert market.as_of is None


@pytest.mark.parametrize(
    ("people", "active_at_once", "own_bids", "shared"),
    [(50, 50, 0, False), (3000, 40, 0, False), (10**6, 10**6, 20, True)],
    ids=["few people", "ids that rise with time", "shared ids"],
)
def test_ids_seem_shared_only_when_chance_cannot_explain_it(spark, people, active_at_once, own_bids, shared):
    lot, era = np.random.default_rng(0), np.linspace(0, people - active_at_once, 3000, dtype=int)
    employer, contractor = era + lot.integers(active_at_once, size=(2, len(era)))
    contractor[:own_bids] = employer[:own_bids]
    assert (employer == contractor).sum() >= 20
    rows = pd.DataFrame({"post_id": range(len(era)), "employer_id": employer, "contractor_id": contractor})
    frame = spark.createDataFrame(rows.astype(str))
    bids = frame.drop("employer_id")
    assert ids_seem_shared(frame.drop("contractor_id"), bids, bids.limit(0), len(rows)) == shared
