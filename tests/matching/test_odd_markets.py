"""Whole stages on markets that lack most of what the model can use."""

import pandas as pd
import pytest

import gigsignal
from gigsignal.matching.kind import Matching
from gigsignal.matching.tables import RULE

pytestmark = pytest.mark.slow

DAYS = pd.date_range("2024-01-01", periods=12, freq="10D")
BIDS = pd.DataFrame(
    {"post_id": str(post), "contractor_id": person, "bid_at": day, "hired": person == "ann" and post < 10}
    for post, day in enumerate(DAYS)
    for person in (["ann", "bob", "cy"] if post < 10 else ["bob"])
)
WITHDRAWN = BIDS.tail(1).assign(contractor_id="ann", withdrawn=True)
POSTS = pd.DataFrame({"post_id": BIDS.post_id.unique(), "posted_at": DAYS, "employer_id": ["eve"] * 11 + ["cy"]})


def invited(spark, folder, *overrides, **frames):
    with gigsignal.open_run(gigsignal.load_settings(overrides=overrides, output=folder), spark, frames) as run:
        results = run.model_stage("invite")
        rows = [frame.orderBy("post_id", "rank").toPandas() for frame in results.frames.values()]
    return results, rows[0].groupby("post_id").contractor_id.agg(list).to_dict() if rows else {}


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ({"bids": BIDS}, {"10": ["ann", "cy"], "11": ["ann", "cy"]}),
        ({"bids": BIDS.drop(columns="bid_at"), "posts": POSTS}, {"10": ["ann", "cy"], "11": ["ann"]}),
        ({"bids": pd.concat([BIDS.assign(withdrawn=False), WITHDRAWN])}, {"10": ["ann", "cy"], "11": ["cy"]}),
        ({"bids": BIDS.assign(bid_at=DAYS[0])}, {"10": ["ann", "cy"], "11": ["ann", "cy"]}),
        ({"bids": BIDS, "posts": POSTS.assign(closed_at=DAYS)}, {}),
        ({"bids": BIDS.query("contractor_id == 'ann' or post_id == '11'").assign(contractor_id="ann")}, {}),
    ],
    ids=["bids alone", "the employer bids elsewhere", "a withdrawn bid", "one moment", "no open post", "nobody else"],
)
def test_a_dozen_posts_are_served_by_the_rule(spark, tmp_path, frames, expected):
    results, found = invited(spark, tmp_path, **frames)
    assert results.model["family"] == RULE
    assert {post: sorted(people) for post, people in found.items()} == expected


def test_a_limit_of_one_shares_people_among_posts(spark, tmp_path):
    _, found = invited(spark, tmp_path, "matching.max_per_contractor=1", bids=BIDS)
    assert sorted(person for people in found.values() for person in people) == ["ann", "cy"]


def test_without_times_or_hires_there_is_an_obstacle(clean):
    settings = gigsignal.load_settings()
    assert "when anything happened" in Matching().obstacle(clean(bids=BIDS.drop(columns="bid_at")), settings)
    assert Matching().obstacle(clean(bids=BIDS.assign(hired=False)), settings) == "no bid was hired"


def test_results_do_not_depend_on_the_order_of_rows_or_on_partitions(spark, simulated, published, tmp_path):
    names = ("posts", "bids", "contractors", "contracts")
    frames = {name: spark.read.parquet(f"{simulated}/{name}.parquet").repartition(5) for name in names}
    results, found = invited(spark, tmp_path, **frames)
    assert results.model["model_id"] == published.run.model_id("matching")
    assert (
        found == published.table("invitations").sort_values("rank").groupby("post_id").contractor_id.agg(list).to_dict()
    )
