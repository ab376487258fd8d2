import math
import random
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from gigsignal.errors import GigsignalError
from gigsignal.hiring.availability import hiring_obstacle
from gigsignal.hiring.blocks import PoolBlock, decode_rows
from gigsignal.hiring.country import NO_FOLD, CountryMatch, estimate_matches
from gigsignal.hiring.country_counts import count_countries
from gigsignal.hiring.dataset import BlockReader, Dataset, write_dataset
from gigsignal.hiring.design import FeatureDesign, design_features
from gigsignal.hiring.features import pool_blocks
from gigsignal.hiring.kind import Hiring
from gigsignal.hiring.scores import bid_features
from gigsignal.hiring.splits import assign_splits
from gigsignal.settings.attributes import ATTRIBUTES, TRACK_RECORD
from gigsignal.settings.loading import load_settings
from gigsignal.spark.work import WorkFolder
from naive_features import OPEN_DAYS, draw_market, naive_attributes, naive_outcomes
from outputs import BID

HISTORY = [name for name, attribute in ATTRIBUTES.items() if attribute.from_history]
OWN = (
    "hiring.extra_features=[words, posts.urgency, contractors.rating]",
    "hiring.categorical_features=[channel, posts.plan, contractors.level]",
)


@pytest.fixture(scope="module")
def build(spark, clean, tmp_path_factory):
    def build(market, *overrides, **stored):
        overrides = (f"hiring.open_days={OPEN_DAYS}", *overrides)
        cleaned, work = (
            clean(overrides=overrides, **market),
            WorkFolder(spark, str(tmp_path_factory.mktemp("features"))),
        )
        design, trial = design_features(cleaned, load_settings(overrides=overrides))
        write_dataset(work, cleaned, replace(design, **stored), trial)
        dataset = Dataset(work, cleaned, seed=0)
        features = bid_features(dataset.blocks, dataset.design.attributes).drop("posted_at", "bid_at").toPandas()
        return dataset, features.set_index(["post_id", "contractor_id"]).sort_index()

    return build


@pytest.fixture(scope="module")
def market():
    return draw_market(0)


@pytest.fixture(scope="module")
def built(build, market):
    return build(market, *OWN)


@pytest.fixture(scope="module")
def naive(market, built):
    posts, folds = naive_outcomes(market), built[0].pools.toPandas().set_index("post_id").fold
    bids = [bid | naive_attributes(market, posts, bid) | posts[bid["post_id"]] for bid in market["bids"]]
    return pd.DataFrame(bids).assign(fold=lambda bids: bids.post_id.map(folds)).set_index(BID).sort_index()


def test_every_attribute_equals_a_naive_loop(built, naive):
    names = [name for name in ATTRIBUTES if name != "country_match"]
    pd.testing.assert_frame_equal(built[1][names], naive[names].astype(float), rtol=1e-9, atol=1e-9)
    assert (built[1].nunique() > 1).all()


def test_countries_are_counted_in_the_closed_training_pools_that_they_bid_in(built, naive):
    market = built[0].market
    counted = naive[(naive.fold != NO_FOLD) & naive.chance.between(0, 1, "neither") & ~(naive.known_at > market.as_of)]
    keys = [counted.category.fillna(""), "employer_country", "country", "fold"]
    counts = count_countries(market, built[0].design.split, None)
    np.testing.assert_allclose(
        counts[["hires", "expected"]], counted.groupby(keys)[["hired", "chance"]].sum(), atol=1e-5
    )
    bids = naive.assign(category=naive.category.fillna(""))
    np.testing.assert_array_equal(built[1].country_match, CountryMatch(estimate_matches(counts)).of(bids))


def test_a_marketplaces_own_numbers_and_labels_come_from_bids_posts_and_dated_profiles(built, naive):
    dataset, features = built
    expected = {
        "words": naive.words,
        "posts_urgency": naive.urgency,
        "contractors_rating": naive.contractors_rating,
        "channel": naive.channel.map({1: "1", 2: "2"}),
        "posts_plan": naive.plan.str.lower().str.strip(),
        "contractors_level": naive.contractors_level.replace("rare", "(other)"),
    }
    pd.testing.assert_frame_equal(features[list(expected)].fillna("-"), pd.DataFrame(expected).fillna("-"))
    assert {"posts.urgency", "channel=1", "posts.plan=a=b; `c`"} < set(dataset.design.attributes)


def test_a_published_model_cannot_read_a_column_that_has_gone_from_numbers_to_labels_or_back(built):
    parameters = {"design": {"attributes": ["price", "channel", "words=many", "posts.plan=gold"]}}
    assert Hiring().missing_columns(built[0].market, parameters) == ["bids.channel as numbers", "bids.words as labels"]


def test_posts_that_close_early_because_they_hired_do_not_inflate_the_chance_of_an_open_post(build):
    """Half of the posts hire, and close after two days. The others expire after twenty."""
    posts = pd.DataFrame({"post_id": np.arange(3000).astype(str), "hired": np.arange(3000) % 2 == 0})
    posts["posted_at"] = pd.date_range("2015-01-01 00:30", periods=len(posts), freq="D")
    posts["closed_at"] = posts.posted_at + pd.to_timedelta(np.where(posts.hired, 2, 20), "D")
    bids = pd.concat([posts.assign(contractor_id="a"), posts.assign(contractor_id="b", hired=False)])
    dataset, _ = build({"posts": posts, "bids": bids.assign(bid_at=bids.posted_at)})
    views = [(block, *block.earlier()) for block in dataset.reader(lambda _: True)(0)]
    filled = np.concatenate([block.hires[kept] for block, _, kept in views])
    day = np.concatenate([earlier.bidding.days_open for _, earlier, _ in views])
    assert filled[day < 2].mean() == pytest.approx(0.5, abs=0.05)
    assert not filled[day > 2].any()


def test_an_employers_record_is_their_posts_that_had_settled_by_then(market, built):
    posts, found = pd.DataFrame(naive_outcomes(market)).T, {}
    for block in map(PoolBlock.from_cells, decode_rows(built[0].blocks.toArrow().to_batches())):
        records = zip(block.bidding.employer_posts, block.bidding.employer_fills, strict=True)
        found |= zip(block.posts["post_id"].to_pylist(), records, strict=True)
    for post in posts.itertuples():
        now = min(filter(None, [post.settled_at, built[0].market.as_of]))
        earlier = posts[(posts.employer_id == post.employer_id) & (pd.to_datetime(posts.settled_at) < now)]
        assert found[post.Index] == (len(earlier), (earlier.chance > 0).sum())


def test_future_events_change_no_earlier_history(build, market, built):
    later = draw_market(1, first_post=1000, first_day=20)
    typical = built[0].design.typical_amounts
    _, extended = build({name: market[name] + later[name] for name in market}, typical_amounts=typical)
    earlier = built[1][[*HISTORY, "membership", "profile_skill_match"]]
    pd.testing.assert_frame_equal(extended.loc[earlier.index, earlier.columns], earlier, check_exact=True)


def test_a_pools_winner_enters_neither_its_own_country_match_nor_any_bid_made_before_it_was_known(
    build, market, built, naive
):
    features, start = built[1], datetime(2024, 1, 18, 12, tzinfo=UTC)
    pools = naive.groupby("post_id").first()
    changed = set(pools.index[(pools.fold == 0) & (pools.known_at >= start)])
    was_hired = {post_id: [bid["hired"] for bid in market["bids"] if bid["post_id"] == post_id] for post_id in changed}
    bids = [
        bid | {"hired": was_hired[bid["post_id"]].pop()} if bid["post_id"] in changed else bid for bid in market["bids"]
    ]
    names = ["country_match", *TRACK_RECORD]
    moved = build(market | {"bids": bids})[1][names].fillna(-1) != features[names].fillna(-1)
    assert moved.country_match.any()
    assert moved.hire_record.any()
    assert not moved.loc[list(changed)].country_match.any()
    assert not moved[list(TRACK_RECORD)][naive.bid_at.fillna(naive.posted_at) <= start].any(axis=None)


def test_row_order_and_partitions_change_nothing(spark, build, market, built):
    from gigsignal.spark.session import with_options

    with with_options(spark, {"spark.sql.shuffle.partitions": "5", "spark.sql.adaptive.enabled": "false"}):
        dataset, features = build(
            {name: random.Random(0).sample(rows, len(rows)) for name, rows in market.items()}, *OWN
        )
    pd.testing.assert_frame_equal(features, built[1], check_exact=True)
    for ours, theirs in zip(dataset.source("train")(3), built[0].source("train")(3), strict=True):
        np.testing.assert_array_equal(ours.scaled, theirs.scaled)


def test_petastorm_gives_each_split_whole_and_scaled_within_pools(built):
    dataset, features = built
    pools = dataset.pools.toPandas()
    for split in ("train", "validation", "test"):
        blocks, own = (
            list(dataset.source(split)(0)),
            features.loc[pools[pools.split == split].post_id, list(ATTRIBUTES)],
        )
        low, high = (own.groupby("post_id").transform(end) for end in ("min", "max"))
        scaled = ((own - low) / (high - low).where(high - low > 1e-9, np.inf)).to_numpy()
        np.testing.assert_allclose(
            np.sort(np.vstack([b.scaled[:, : own.shape[1]] for b in blocks]), 0), np.sort(scaled, 0), atol=1e-6
        )
        assert sum(map(len, blocks)) == (pools.split == split).sum()
        assert sum(map(len, dataset.choices(split, by_employer=False)(0))) == pools[pools.split == split].hires.sum()


def test_a_pass_that_does_not_bring_the_blocks_written_is_an_error(built):
    source = built[0].reader(lambda listed: listed.part == "train")
    with pytest.raises(GigsignalError, match="Petastorm gave"):
        list(BlockReader(source.location, [(number + 1, position) for number, position in source.blocks], 0)(0))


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

    design, _ = design_features(market, load_settings())
    found = features(design)
    np.testing.assert_allclose(found.earning_score["KES"], np.log1p([100, 100, 200]))
    assert found.price.isna().groupby("post_id").all().loc[lambda lost: lost].index.tolist() == ["mixed"]
    assert found.price_budget.dropna().index.unique("post_id").tolist() == ["EUR", "KES"]
    stored = {name: value for name, value in design.to_dict().items() if name != "typical_amounts"}
    assert features(FeatureDesign.from_dict(stored)).earning_score["EUR", "a"] == pytest.approx(math.log1p(50))
