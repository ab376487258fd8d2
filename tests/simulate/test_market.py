import numpy as np
import pandas as pd
import pytest
from pytest import approx

from gigsignal.errors import SettingsError
from gigsignal.simulate.market import MAX_POSTS, simulate

TABLE_1 = np.array([303_802, 179_955, 123_977, 35_811, 31_901, 18_987, 12_230, 7_448, 5_680, 1_601, 702, 245])


def test_categories_have_the_papers_proportions(large):
    assert large.posts.category.value_counts(normalize=True).to_numpy() == approx(TABLE_1 / TABLE_1.sum(), abs=0.02)


def test_skills_have_the_papers_counts(large):
    asked, offered = large.posts.skills.str.split("|"), large.contractors.skills.str.split("|")
    assert pd.concat([asked, offered]).explode().nunique() == 215
    assert (asked.str.len().mean(), asked.str.len().median()) == (approx(2.4, abs=0.05), 2)
    assert offered.str.len().mean() == approx(9.6, abs=0.3)


def test_skills_occur_in_families(large):
    with_php = large.posts.skills[large.posts.skills.str.match(r"PHP\b")]
    assert with_php.str.contains("MySQL").mean() > 10 * with_php.str.contains("Logo Design").mean()


def test_countries_are_many_and_skewed(large):
    shares = large.contractors.country.value_counts(normalize=True)
    assert len(shares) > 90 and shares.iloc[0] > 0.15 and "NA" in shares


def test_pools_and_careers_are_skewed(large):
    sizes, jobs = large.bids.groupby("post_id").size(), large.contracts.groupby("contractor_id").size()
    assert len(sizes) == len(large.posts)
    assert sizes.min() == 1 and sizes.max() > 200 and 11 < sizes.mean() < 14
    assert jobs.max() > 50 * jobs.median()


def test_about_half_of_the_posts_are_fulfilled(large):
    sizes = large.bids.groupby("post_id").size()
    contested = large.contracts[large.contracts.post_id.map(sizes) >= 2]
    assert contested.completed.sum() / len(large.posts) == approx(722_339 / 1_486_801, abs=0.03)


def test_ratings_are_inflated(large):
    rating = large.contracts.rating.dropna()
    assert rating.between(0, 5).all() and (rating == 5).mean() >= 0.5
    assert (rating.mean() / 5, rating.std() / 5) == approx((0.86, 0.22), abs=0.03)


def test_contracts_are_the_hires_and_some_are_ongoing_unrated_or_failed(large):
    contracts, keys = large.contracts, ["post_id", "contractor_id"]
    assert np.array_equal(contracts[keys], large.bids.query("hired == 1")[keys]) and contracts.post_id.is_unique
    ongoing = contracts.ended_at.isna()
    assert 0 < ongoing.mean() < 0.05 and contracts[ongoing].drop(columns=keys).isna().all(axis=None)
    assert 0.1 < contracts.rating[~ongoing].isna().mean() < 0.25
    assert 0.8 < contracts.completed.mean() < 0.95
    assert contracts.rated_at.isna().equals(contracts.rating.isna())


def test_events_are_in_order(large):
    bids = large.bids.merge(large.posts, on="post_id")
    assert not bids.duplicated(["post_id", "contractor_id"]).any()
    assert (bids.bid_at > bids.posted_at).all()
    contracts = large.contracts.dropna(subset="rated_at")
    assert (contracts.ended_at > contracts.post_id.map(bids.groupby("post_id").bid_at.max())).all()
    assert (contracts.rated_at >= contracts.ended_at).all()


def test_neither_row_order_nor_time_nor_id_reveals_the_winner(large):
    bids = large.bids.assign(row=np.arange(len(large.bids)), chance=large.truth_bids.probability)
    bids = bids[bids.groupby("post_id").hired.transform("any")]
    for column in ("row", "bid_at", "contractor_id"):
        for pick in ("idxmin", "idxmax"):
            picked = bids.loc[bids.groupby("post_id")[column].agg(pick)]
            assert picked.hired.mean() == approx(picked.chance.mean(), abs=0.008)
            assert picked.hired.mean() == approx((1 / bids.groupby("post_id").size()).mean(), abs=0.03)


def test_a_seed_gives_the_same_bytes_and_another_seed_another_market(simulated):
    first, again, other = (
        [path.read_bytes() for path in sorted(simulated(100, seed).folder.rglob("*.parquet"))] for seed in (7, 7, 8)
    )
    assert len(first) == 6 and first == again
    assert not set(first) & set(other)


@pytest.mark.parametrize("seed", range(6))
def test_one_post_is_a_market(tmp_path, seed):
    rows = simulate(tmp_path, 1, seed)
    assert rows == {table: len(pd.read_parquet(tmp_path / f"{table}.parquet")) for table in rows}
    assert rows["posts"] == 1 and rows["bids"] >= 1 and rows["contracts"] <= 1


@pytest.mark.parametrize(
    ("arguments", "named"),
    [((0,), "--posts"), ((MAX_POSTS + 1,), "--posts"), ((5, -1), "--seed"), ((5, 0, "xlsx"), "format")],
)
def test_a_wrong_argument_is_named_and_nothing_is_written(tmp_path, arguments, named):
    with pytest.raises(SettingsError, match=named):
        simulate(tmp_path, *arguments)
    assert not list(tmp_path.iterdir())
