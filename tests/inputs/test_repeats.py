import random
from collections import Counter, defaultdict
from datetime import UTC, datetime

import pandas as pd
import pytest

RATES = {"EUR": 2.0, "INR": 0.25}


@pytest.fixture(scope="module")
def tables():
    """Few posts and people, so that most bids are repeats. Each has a time of its own, except for exact duplicates."""
    lot = random.Random(0)
    posts = [{"post_id": str(n), "currency": "EUR", "exchange_rate": RATES["EUR"]} for n in range(30)]
    bids = []
    for second in lot.sample(range(10**6), 600):
        currency = lot.choice([None, "EUR", "INR"])
        bid = {"post_id": lot.choice([None, *map(str, range(33))]), "contractor_id": f"c{lot.randrange(12)}"}
        bid |= {"bid_at": datetime.fromtimestamp(second, UTC), "price": lot.choice([-1.0, *range(1, 40)])}
        bid |= {"hired": lot.choice([None, "1", *"0" * 12]), "withdrawn": lot.choice([None, "1", *"0" * 6])}
        bids += [bid | {"currency": currency, "exchange_rate": RATES.get(currency)}] * lot.choice([1, 1, 1, 3])
    return {"posts": posts, "bids": lot.sample(bids, len(bids))}


def by_hand(tables):
    """The used bids by key, and how many rows met each fate."""
    fates, versions, used = Counter(), defaultdict(list), {}
    for bid in tables["bids"]:
        if bid["post_id"] is None or bid["price"] < 0:
            fates["refused"] += 1
        else:
            versions[bid["post_id"], bid["contractor_id"]].append(bid)
    for key, rows in versions.items():
        distinct, latest = {row["bid_at"] for row in rows}, max(rows, key=lambda row: row["bid_at"])
        fate = "refused" if int(key[0]) >= 30 else "withdrawn" if latest["withdrawn"] == "1" else "used"
        fates.update({"duplicate": len(rows) - len(distinct), "repeat": len(distinct) - 1, fate: 1})
        if fate == "used":
            hired = max((row["hired"] == "1" for row in rows if row["hired"]), default=None)
            used[key] = hired, latest["price"] * RATES[latest["currency"] or "EUR"], latest["bid_at"].timestamp()
    return used, fates


def test_bids_their_counts_and_their_pools_equal_a_naive_loop(clean, tables):
    market, (used, fates) = clean(overrides=["max_reject_share=0.5"], **tables), by_hand(tables)
    assert market.funnel.tables["bids"].fates == fates
    assert market.rejects.where("row IS NOT NULL").count() == fates["refused"]

    def found(bids):
        rows = bids.selectExpr("post_id", "contractor_id", "hired", "price", "unix_seconds(bid_at)").collect()
        return {row[:2]: row[2:] for row in rows}

    assert found(market.bids) == used
    assert found(market.hires) == {key: bid for key, bid in used.items() if bid[0]}
    bids = pd.DataFrame([(key[0], bool(bid[0]), bid[2]) for key, bid in used.items()], columns=["post", "won", "at"])
    pools = bids.groupby("post").agg({"won": ["size", "sum"], "at": "min"})
    counted = market.pools.where("size > 0").selectExpr("post_id", "size", "hires", "unix_seconds(opened_at)")
    assert sorted(map(tuple, counted.collect())) == list(pools.itertuples(name=None))
