import math
import random
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from statistics import geometric_mean, mean

import numpy as np
import pandas as pd
import pytest

from gigsignal.errors import GigsignalError
from gigsignal.hiring.availability import hiring_obstacle
from gigsignal.hiring.dataset import Dataset, SplitReader, write_dataset
from gigsignal.hiring.design import FeatureDesign
from gigsignal.hiring.features import assign_splits, design_features, pool_blocks
from gigsignal.hiring.scores import bid_features
from gigsignal.settings.attributes import ATTRIBUTES
from gigsignal.settings.input_tables import SUB_RATINGS
from gigsignal.settings.loading import load_settings
from gigsignal.spark.work import WorkFolder
from outputs import BID

HISTORY = [name for name, attribute in ATTRIBUTES.items() if attribute.from_history]


def draw_market(seed, first_post=0, posts=150, first_day=0):
    """Small and awkward: few days, so times tie, with gaps in every column and bids dated after their own contract."""
    lot = random.Random(seed)

    def maybe(value):
        return value if lot.random() > 0.15 else None

    def day():
        return datetime(2024, 1, 1, 12, tzinfo=UTC) + timedelta(first_day + lot.randrange(20))

    def skills():
        return "|".join(lot.sample("abcde", lot.randrange(4)))

    market = {"posts": [], "bids": [], "contracts": [], "contractors": []}
    for post_id in map(str, range(first_post, first_post + posts)):
        post = {"employer_id": maybe(lot.choice("xyz")), "employer_country": maybe(lot.choice(["US", "NA"]))}
        post |= {"category": maybe(lot.choice("pq")), "posted_at": maybe(day()), "skills": skills()}
        market["posts"].append(post | {"post_id": post_id, "budget_min": maybe(lot.choice([0.0, 10.0, 30.0]))})
        for place, contractor_id in enumerate(lot.sample([f"c{n}" for n in range(25)], lot.randint(1, 5))):
            key = {"post_id": post_id, "contractor_id": contractor_id}
            bid = {"hired": place == 0, "bid_at": maybe(day()), "invited": maybe(float(lot.random() < 0.3))}
            market["bids"].append(key | bid | {name: maybe(lot.uniform(1, 99)) for name in ("price", "period_days")})
            if place == 0 or lot.random() < 0.1:
                ended, rated = (max(day(), post["posted_at"] or day()) for _ in range(2))
                contract = {"ended_at": maybe(ended), "rated_at": rated if lot.random() < 0.5 else None}
                contract |= {name: maybe(lot.uniform(0, 5)) for name in ("rating", *SUB_RATINGS)}
                contract |= {name: maybe(float(lot.random() < 0.7)) for name in ("completed", "on_time", "on_budget")}
                market["contracts"].append(key | contract | {"amount": maybe(lot.choice([5.0, 300.0, 30_000.0]))})
    for number in range(23):
        for valid_from in sorted({day(), day()}) + [None] * (number % 2 * (first_day == 0)):
            profile = {"country": maybe(lot.choice(["US", "NA", "IN"])), "skills": skills(), "valid_from": valid_from}
            profile |= {"membership": maybe(float(lot.randint(1, 6))), "verification": lot.random()}
            market["contractors"].append(profile | {"contractor_id": f"c{number}"})
    return market


def naive_attributes(market, bid):
    """One bid's attributes, but for country match, straight from their definitions. Also the bidder's country."""
    posts = {post["post_id"]: post for post in market["posts"]}
    post, now = posts[bid["post_id"]], bid["bid_at"] or posts[bid["post_id"]]["posted_at"]
    wanted = set(post["skills"].split("|")) - {""}

    def average(rows, name):
        return mean([row[name] for row in rows if row[name] is not None] or [math.nan])

    def match(*skill_sets):
        return len(wanted & set("|".join(skill_sets).split("|"))) / len(wanted) if wanted else None

    found = {name: bid[name] for name in ("price", "period_days", "invited")}
    if bid["price"] and post["budget_min"]:
        found["price_budget"] = (bid["price"] - post["budget_min"]) / post["budget_min"]
    versions = [row for row in market["contractors"] if row["contractor_id"] == bid["contractor_id"]]
    if versions := [row for row in versions if not row["valid_from"] or (now and row["valid_from"] <= now)]:
        profile = max(versions, key=lambda row: row["valid_from"].timestamp() if row["valid_from"] else 0)
        found |= {name: profile[name] for name in ("membership", "verification", "country")}
        found["profile_skill_match"] = match(profile["skills"])
        if profile["country"] and post["employer_country"]:
            found["same_country"] = float(profile["country"] == post["employer_country"])
    if now is None:
        return found
    own = [row | posts[row["post_id"]] for row in market["contracts"] if row["contractor_id"] == bid["contractor_id"]]
    own = [row for row in own if row["post_id"] != bid["post_id"]]
    ended = [row for row in own if row["ended_at"] and row["ended_at"] < now]
    rated = [row for row in own if (row["rated_at"] or row["ended_at"] or now) < now]
    delivered, reviews = [row for row in ended if row["completed"] != 0], [row for row in rated if row["rating"]]
    earned = sum(row["amount"] or 0 for row in ended if row["category"] == post["category"])
    typical = geometric_mean(row["amount"] for row in market["contracts"] if row["amount"])
    return found | {
        "earning_score": min(10, math.log1p(100 * earned / typical)),
        "on_time_rate": average(delivered, "on_time"),
        "on_budget_rate": average(delivered, "on_budget"),
        "job_count": len(ended),
        "completed_job_count": sum(row["completed"] == 1 for row in ended),
        "completion_rate": average(ended, "completed"),
        "uncompleted_job_count": sum(row["completed"] == 0 for row in ended),
        **{name: average(rated, name) for name in SUB_RATINGS},
        "overall_reputation": average(rated, "rating"),
        "review_count": len(reviews),
        "uncompleted_review_count": sum(row["completed"] == 0 for row in reviews),
        "history_skill_match": match(*(row["skills"] for row in ended)),
        "rehires": post["employer_id"] and sum(row["employer_id"] == post["employer_id"] for row in ended),
    }


@pytest.fixture(scope="module")
def build(spark, clean, tmp_path_factory):
    def build(market, *overrides, **stored):
        cleaned, work = clean(**market), WorkFolder(spark, str(tmp_path_factory.mktemp("features")))
        design = replace(design_features(cleaned, load_settings(overrides=overrides)), **stored)
        write_dataset(work, cleaned, design, None)
        dataset = Dataset(work, cleaned, seed=0)
        features = bid_features(dataset.blocks, dataset.design.attributes).drop("posted_at").toPandas()
        return dataset, features.set_index(["post_id", "contractor_id"]).sort_index()

    return build


@pytest.fixture(scope="module")
def market():
    return draw_market(0)


@pytest.fixture(scope="module")
def built(build, market):
    return build(market)


def test_every_attribute_equals_a_naive_loop(market, built):
    dataset, features = built
    pools = dataset.pools.toPandas().set_index("post_id")
    bids = [bid | naive_attributes(market, bid) | pools.loc[bid["post_id"]].to_dict() for bid in market["bids"]]
    with_countries = [bid for bid in bids if bid.get("country") and bid["employer_country"]]
    for bid in with_countries:
        hires = Counter(
            (other["employer_country"] == bid["employer_country"], other["country"] == bid["country"])
            for other in with_countries
            if other["hired"] and other["split"] == "train"
            if other["category"] == bid["category"] and other["fold"] != bid["fold"]
        )
        together = hires[True, True]
        expected = (together + hires[True, False]) * (together + hires[False, True]) / hires.total()
        bid["country_match"] = math.log((together + 5) / (expected + 5))
    naive = pd.DataFrame(bids).set_index(["post_id", "contractor_id"]).sort_index()[list(ATTRIBUTES)].astype(float)
    pd.testing.assert_frame_equal(features, naive, rtol=1e-9, atol=1e-9)
    assert (features.nunique() > 1).all()


def test_future_events_change_no_earlier_history(build, market, built):
    later = draw_market(1, first_post=1000, first_day=20)
    typical = built[0].design.typical_amounts
    _, extended = build({name: market[name] + later[name] for name in market}, typical_amounts=typical)
    earlier = built[1][[*HISTORY, "membership", "profile_skill_match"]]
    pd.testing.assert_frame_equal(extended.loc[earlier.index, earlier.columns], earlier, check_exact=True)


def test_a_pools_winner_does_not_enter_its_own_country_match(build, market, built):
    dataset, features = built
    changed = {pool.post_id for pool in dataset.pools.where("split = 'train' AND fold = 0").collect()}
    last_bidder = {bid["post_id"]: bid["contractor_id"] for bid in market["bids"]}
    bids = [
        bid | {"hired": bid["contractor_id"] == last_bidder[bid["post_id"]]} if bid["post_id"] in changed else bid
        for bid in market["bids"]
    ]
    moved = (build(market | {"bids": bids})[1].country_match - features.country_match).abs() > 0
    assert moved.any()
    assert not moved.loc[list(changed)].any()


def test_row_order_and_partitions_change_nothing(spark, build, market, built):
    from gigsignal.spark.session import with_options

    with with_options(spark, {"spark.sql.shuffle.partitions": "5", "spark.sql.adaptive.enabled": "false"}):
        dataset, features = build({name: random.Random(0).sample(rows, len(rows)) for name, rows in market.items()})
    pd.testing.assert_frame_equal(features, built[1], check_exact=True)
    for ours, theirs in zip(dataset.source("train")(3), built[0].source("train")(3), strict=True):
        np.testing.assert_array_equal(ours.scaled, theirs.scaled)


def test_petastorm_gives_each_split_whole_and_scaled_within_pools(built):
    dataset, features = built
    pools = dataset.pools.toPandas()
    for split in ("train", "validation", "test"):
        blocks, own = list(dataset.source(split)(0)), features.loc[pools[pools.split == split].post_id]
        low, high = (own.groupby("post_id").transform(end) for end in ("min", "max"))
        scaled = ((own - low) / (high - low).where(high - low > 1e-9, np.inf)).to_numpy()
        np.testing.assert_allclose(np.sort(np.vstack([b.scaled for b in blocks]), 0), np.sort(scaled, 0), atol=1e-6)
        assert sum(map(len, blocks)) == (pools.split == split).sum()


def test_a_pass_that_does_not_bring_the_blocks_written_is_an_error(built):
    source = built[0].source("train")
    with pytest.raises(GigsignalError, match="Petastorm gave"):
        list(SplitReader(source.location, [(number + 1, position) for number, position in source.blocks], 0)(0))


def test_a_split_by_time_trains_on_the_oldest_posts(build, market):
    dataset, features = build(market, "hiring.split_by=time", "hiring.exclude_features=[country_match]")
    opened = dataset.pools.toPandas().groupby("split").opened_at
    assert opened.max()["train"] < opened.min()["validation"] <= opened.max()["validation"] < opened.min()["test"]
    assert not {"country_match", "same_country"} & set(features)


def test_attributes_of_the_pool_alone_are_enough(build, market, built):
    others = ", ".join(name for name in ATTRIBUTES if "country" not in name)
    _, features = build(market, f"hiring.exclude_features=[{others}]")
    pd.testing.assert_frame_equal(features, built[1][["country_match", "same_country"]])


def test_buckets_without_bids_or_without_contracts_are_no_fault(build, market):
    contractor = market["bids"][0]["contractor_id"]
    _, features = build(market | {"bids": [bid for bid in market["bids"] if bid["contractor_id"] == contractor]})
    assert set(features.index.get_level_values("contractor_id")) == {contractor}


def test_money_is_compared_only_within_its_currency_and_a_format_1_model_gets_plain_earnings(clean):
    """a and b have each earned one typical contract, and c has earned one in each currency."""
    currencies = {"old EUR": "EUR", "old KES": "KES", "EUR": "EUR", "KES": "KES", "mixed": "EUR", "abroad": "EUR"}
    earned = [("old EUR", "a", 50), ("old KES", "b", 7e5), ("old EUR", "c", 50), ("old KES", "c", 7e5)]
    offers = [(post, who, post) for post in ("EUR", "KES") for who in "abc"]
    offers += [("mixed", "a", "EUR"), ("mixed", "b", "KES"), ("abroad", "a", "KES"), ("abroad", "b", "KES")]
    market = clean(
        posts=[{"post_id": post, "currency": code, "budget_min": 10} for post, code in currencies.items()],
        contracts=pd.DataFrame(earned, columns=[*BID, "amount"]).assign(ended_at="2024-01-01"),
        bids=pd.DataFrame(offers, columns=[*BID, "currency"]).assign(
            hired=lambda bids: bids.contractor_id == "a", price=20, bid_at="2024-02-01"
        ),
    )
    assert market.funnel.pools == {"trains": 3, "mixed currencies": 1, "no bids": 2}
    assert "EUR, KES" in hiring_obstacle(market, load_settings(hiring={"scaling": "none"}))

    def features(design):
        blocks = pool_blocks(market, assign_splits(market.pools, design.split), design)
        return bid_features(blocks, design.attributes).toPandas().set_index(BID).sort_index()

    design = design_features(market, load_settings())
    found = features(design)
    np.testing.assert_allclose(found.earning_score["KES"], np.log1p([100, 100, 200]))
    assert found.price.isna().groupby("post_id").all().loc[lambda lost: lost].index.tolist() == ["mixed"]
    assert found.price_budget.dropna().index.unique("post_id").tolist() == ["EUR", "KES"]
    stored = {name: value for name, value in design.to_dict().items() if name != "typical_amounts"}
    assert features(FeatureDesign.from_dict(stored)).earning_score["EUR", "a"] == pytest.approx(math.log1p(50))
