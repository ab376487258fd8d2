"""Lists and candidates against plain loops, on a small random market."""

import math
from collections import Counter, defaultdict
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gigsignal.matching import candidates, lists
from gigsignal.matching.attributes import candidate_attributes
from gigsignal.matching.candidates import find_candidates
from gigsignal.matching.cuts import Memory, plan_cuts
from gigsignal.matching.model import MatchingModel
from gigsignal.matching.suggestions import best_of
from gigsignal.matching.topics import TopicKind
from gigsignal.numerics.time_units import DAY, HOUR
from gigsignal.settings.input_tables import SKILL_SEPARATOR

CUT, MEMORY = 300 * DAY, Memory(bid_days=200, contract_days=200, bids=0)
SETS = ["", "php", "sql", f"php{SKILL_SEPARATOR}sql"]
TOPICS = [
    (TopicKind.MARKET, ""),
    (TopicKind.CATEGORY, "web"),
    *product([TopicKind.SKILL], ["php", "sql", "rust", "never seen"]),
    *product([TopicKind.SKILL_SET], SETS),
    (TopicKind.EMPLOYER, "3"),
]
PROFILES = pa.table(
    {
        "contractor_id": ["new", "new", "later"],
        "skills": ["php", "rust", "rust"],
        "valid_from": [None, 250 * DAY, CUT + 1],
    }
)
CONTRACTS = pa.table(
    {
        "contractor_id": ["1", "1", "1"],
        "ended_at": [280 * DAY, 290 * DAY, 50 * DAY],
        "rated_at": [280 * DAY, 310 * DAY, 50 * DAY],
        "rating": [4.0, 1.0, 2.0],
    }
)


@pytest.fixture(scope="module")
def bids():
    random, count = np.random.default_rng(0), 900
    opened = random.integers(400, size=count) * DAY
    return pd.DataFrame(
        {
            "contractor_id": random.integers(40, size=count).astype(str),
            "post_category": random.choice(["web", "art", None], count),
            "post_skills": random.choice([*SETS, None], count),
            "post_employer_id": random.integers(5, size=count).astype(str),
            "hired": random.random(count) < 0.3,
            "pool_opened_at": opened,
            "_time": opened + random.integers(5, size=count) * DAY,
            "pool_decided_at": opened + 30 * DAY,
        }
    )


def places_of(bids, parts=1):
    kinds, names = zip(*TOPICS, strict=True)
    asked = {"topic": range(len(TOPICS)), "kind": list(map(int, kinds)), "name": names}
    asked = pa.table(asked | {"cut": [0] * len(TOPICS), "buckets": [[0]] * len(TOPICS)})
    return lists.Records(pa.Table.from_pandas(bids), CONTRACTS, PROFILES, asked).lists([CUT], MEMORY, parts)


def naive_sums(bids):
    sums = defaultdict(Counter)
    for bid in bids.rename(columns={"_time": "time"}).itertuples():
        if bid.time >= CUT or bid.pool_opened_at < CUT - MEMORY.bid_days * DAY:
            continue
        skills = bid.post_skills or ""
        own = [(TopicKind.MARKET, ""), (TopicKind.CATEGORY, bid.post_category), (TopicKind.SKILL_SET, skills)]
        own += [(TopicKind.EMPLOYER, bid.post_employer_id), *product([TopicKind.SKILL], skills.split(SKILL_SEPARATOR))]
        events = {"bids": bid.time} | (
            {"hires": bid.pool_decided_at} if bid.hired and bid.pool_decided_at < CUT else {}
        )
        for topic, (name, time) in product(filter(TOPICS.__contains__, own), events.items()):
            for prefix, days in {"recent_": 30, "": 150, "all_": math.inf}.items():
                sums[TOPICS.index(topic), bid.contractor_id][prefix + name] += math.exp((time - CUT) / DAY / days)
    return pd.DataFrame.from_dict(sums, orient="index").fillna(0).sort_index()


def post(*topics, employer="nobody", named=()):
    own = [{"topic": TOPICS.index(topic), "kind": int(topic[0]), "name": topic[1]} for topic in topics]
    named = pa.array([list(named)], pa.list_(pa.string()))
    about = {"post_id": ["p"], "category_key": ["web"], "skills": [["php"]], "employer_id": [employer]}
    return pa.table(about | {"topics": [own], "named": named})


def suggested(posts, places, top=100):
    (found,) = find_candidates(posts, places, beside_named=True)
    return best_of(found, MatchingModel(MEMORY, None, 0.5), top).to_pandas().set_index("contractor_id")


def test_a_list_holds_what_was_known_at_the_cut_and_sums_up_those_left_off(bids):
    expected, places = naive_sums(bids), places_of(bids, parts=8).to_pandas()
    listed = places[places.contractor_id.notna() & (places.all_bids > 0)].set_index(["topic", "contractor_id"])
    np.testing.assert_allclose(listed[expected.columns], expected.loc[listed.index], rtol=1e-6)
    totals = places.groupby("topic")[expected.columns].sum().query("all_bids > 0")
    np.testing.assert_allclose(totals, expected.groupby(level=0).sum(), rtol=1e-5)
    assert set(listed.loc[0].index) == set(expected.loc[0].eval("hires + 0.25 * bids").nlargest(15).index)
    np.testing.assert_allclose(listed.market_hires, expected.loc[0].hires[listed.index.get_level_values(1)], rtol=1e-6)


def test_only_the_ratings_and_the_profile_of_the_time_count(bids):
    places = places_of(bids).to_pandas()
    assert places.query("on_profile > 0")[["topic", "contractor_id"]].to_numpy().tolist() == [
        [TOPICS.index((TopicKind.SKILL, "rust")), "new"]
    ]
    own = places.query("contractor_id == '1'").iloc[0]
    assert (own.contracts, own.ratings, own.rating_sum) == pytest.approx((2, *np.exp(-20 / 365) * np.array([1, 4])))


def test_neither_the_future_nor_the_order_of_rows_changes_a_candidate(bids):
    known = bids[bids._time < CUT].assign(hired=lambda rows: rows.hired & (rows.pool_decided_at < CUT))
    ours, theirs = places_of(bids), places_of(known.sample(frac=1, random_state=0))
    (left,), (right,) = (
        find_candidates(post(*TOPICS[:4]), places, beside_named=True)
        for places in (ours, theirs.take(np.arange(len(theirs))[::-1]))
    )
    assert left.ids == right.ids
    np.testing.assert_array_equal(candidate_attributes(left), candidate_attributes(right))


def test_candidates_are_those_with_the_largest_shares_beside_the_bidders_and_never_the_employer(bids, monkeypatch):
    monkeypatch.setattr(candidates, "CANDIDATES", 10)
    sums = naive_sums(bids)[["recent_hires", "hires", "recent_bids", "bids"]]
    shares = (sums / (sums.groupby(level=0).transform("sum") + 0.5)).mean(axis=1).unstack(0, fill_value=0)
    retrieval_score = (0.5 * shares[0] + 0.5 * shares[1] + (shares[2] + shares[3]) / 2).sort_values(ascending=False)
    employer, bidder, *others = retrieval_score.index
    rows = suggested(post(*TOPICS[:4], employer=employer, named=[bidder, "unlisted"]), places_of(bids))
    assert rows.index.tolist() == others[:10]
    assert rows["rank"].tolist() == list(range(1, 11))
    np.testing.assert_allclose(
        rows.probability, 0.5 * retrieval_score[others[:10]] / retrieval_score[1:12].sum(), rtol=1e-4
    )


def test_a_reason_states_the_record_and_a_profile_is_enough_to_be_suggested(bids):
    php, rust, employer = TOPICS[2], TOPICS[4], TOPICS[-1]
    rows, sums = suggested(post(php, rust, employer), places_of(bids)), naive_sums(bids)
    assert rows.reason["new"] == "Lists rust on their profile. No bid in the last 200 days."
    assert rows.is_newcomer[["new", "1"]].tolist() == [True, False]
    rehired = sums.loc[TOPICS.index(employer)].query("all_hires > 1").all_hires
    person = rehired.idxmax()
    idle = (CUT - bids[(bids.contractor_id == person) & (bids._time < CUT)]._time.max()) // DAY
    record = f"{rehired[person]:.0f} hires with this employer in the last 200 days"
    assert rows.reason[person].startswith(f"{record}. Last bid {idle} day")


def test_a_post_whose_topics_have_no_list_has_no_candidates(bids):
    places = places_of(bids)
    assert not list(find_candidates(post((TopicKind.SKILL, "never seen")), places, beside_named=True))
    assert not list(find_candidates(post(TOPICS[0]), places[:0], beside_named=True))
    assert places_of(bids.assign(_time=CUT))["contractor_id"].to_pylist() == ["new"]


@pytest.mark.parametrize("posts_an_hour", [1, 40, 4000])
def test_the_work_of_training_is_bounded_in_a_market_of_any_size(posts_an_hour):
    hours = pd.DataFrame({"hour": range(30_000), "bids": 10 * posts_an_hour, "hired": posts_an_hour})
    plan = plan_cuts(hours, history_bids=1_000_000)
    assert plan.posts <= 16_000
    assert len(plan.cuts) * plan.memory.bids <= 6_000_000
    assert 0 < plan.trial_from < len(plan.cuts)
    assert plan.cuts[0] <= (30_000 - 90 * 24) * HOUR
    assert plan_cuts(hours.assign(hired=0), history_bids=1000).cuts == []
