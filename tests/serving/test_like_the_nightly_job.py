"""The scorer is loaded, new bids arrive, and the nightly job then scores the same ones."""

import random
import re
import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

import gigsignal
from gigsignal.answers.pool import Pool
from gigsignal.answers.unmade_bid import unmade_bid
from gigsignal.errors import GigsignalError
from naive_features import OPEN_DAYS, draw_market
from outputs import opened, traces
from serving.agreement import assert_scores_as_published

pytestmark = pytest.mark.slow

LAST_DAY = datetime(2024, 1, 20, 12, tzinfo=UTC)
COMMON = (
    f"hiring.open_days={OPEN_DAYS}",
    "hiring.extra_features=[words, posts.urgency, contractors.rating]",
    "hiring.categorical_features=[channel, posts.plan, contractors.level]",
    "inputs.skill_aliases={e: a, Alias: b}",
    "inputs.shared_ids=true",
    "inputs.bids.columns={price: amount}",
    "max_reject_share=0.5",
)
VARIANTS = {"open_days": (), "closed_at": ("hiring.split_by=time", "hiring.country_match=paper")}
MONEY = [("USD", 1.0), ("USD", None), ("GBP", 1.3), ("INR", None), (None, None)]


def yesterday_and_today(has_closed_at):
    """The awkward market with currencies, and then with new posts and more bids on the open ones."""
    lot, old, new = random.Random(1), draw_market(0, posts=400), draw_market(1, first_post=1000, posts=120)
    old["posts"][0]["employer_id"] = "a rare employer"

    def soon():
        return LAST_DAY + timedelta(hours=lot.randrange(1, 60))

    for post in new["posts"]:
        post |= {"posted_at": LAST_DAY, "skills": post["skills"] + lot.choice(["", "|ALIAS", "|unseen"])}
        post |= {"employer_id": lot.choice([post["employer_id"], "c3"])}
    for post in old["posts"] + new["posts"]:
        post |= dict(zip(("currency", "exchange_rate"), lot.choice(MONEY), strict=True))
        post |= {"budget_max": lot.choice([None, 90.0]), "price_type": lot.choice(["fixed", "Hourly", None])}
        if has_closed_at:
            days = lot.choice([1, 2, 9] if int(post["post_id"]) < 1000 else [9])
            post["closed_at"] = post["posted_at"] and post["posted_at"] + timedelta(days, hours=5)
    for bid in old["bids"] + new["bids"]:
        money = lot.choice(MONEY) if lot.random() < 0.05 else (None, None)
        bid |= dict(zip(("currency", "exchange_rate"), money, strict=True)) | {"withdrawn": lot.random() < 0.05}
        bid["amount"] = bid.pop("price")
    fresh = [bid | {"bid_at": bid["bid_at"] and soon(), "hired": lot.choice([None, False])} for bid in new["bids"]]
    fresh += [bid | {"amount": 7.0, "bid_at": lot.choice([bid["bid_at"], soon()])} for bid in fresh[::5]]
    # These posts are still open after the last new bid, so the new bids change nobody else's history.
    last_bids = {bid["post_id"] for bid in old["bids"] if bid["bid_at"] == LAST_DAY and not bid["withdrawn"]}
    last_bids -= {bid["post_id"] for bid in old["bids"] if bid["hired"]}
    late = [post for post in old["posts"] if post["post_id"] in last_bids and not post.get("closed_at")]
    fresh += [fresh[0] | {"post_id": post["post_id"], "contractor_id": "late", "bid_at": soon()} for post in late]
    today = old | {"posts": old["posts"] + new["posts"], "bids": old["bids"] + fresh}
    frames = [{name: pd.DataFrame(rows) for name, rows in market.items()} for market in (old, today)]
    return *frames, pd.DataFrame(late + new["posts"])


@pytest.fixture(scope="module", params=VARIANTS)
def trained(request, spark, tmp_path_factory):
    yesterday, today, changed = yesterday_and_today(request.param == "closed_at")
    output, overrides = tmp_path_factory.mktemp("nightly") / "output", (*COMMON, *VARIANTS[request.param])
    gigsignal.run(gigsignal.load_settings(overrides=overrides, output=output), spark, **yesterday)
    return output, overrides, yesterday, today, changed


def load(output):
    return gigsignal.load_scorer(gigsignal.load_settings(output=output))


def test_new_bids_get_the_nightly_jobs_scores_and_the_scorer_follows_the_output(spark, trained, tmp_path):
    output, overrides, yesterday, today, changed = trained
    output = shutil.copytree(output, tmp_path / "output")
    settings, before = gigsignal.load_settings(overrides=overrides, output=output), load(output)
    assert_scores_as_published(before, opened(output), yesterday["posts"], yesterday["bids"])

    gigsignal.score(settings, spark, **today)
    tonight = load(output)
    compared = assert_scores_as_published(before, opened(output), changed, today["bids"], as_of=tonight.as_of)
    assert "late" in compared.index.levels[1]
    assert compared.hire_probability.notna().all()
    assert_scores_as_published(tonight, opened(output), changed, today["bids"])
    assert (before.is_current(), tonight.is_current()) == (False, True)

    gigsignal.rollback(settings, spark)
    assert (load(output).run_id, tonight.is_current()) == (before.run_id, False)
    assert_scores_as_published(load(output), opened(output), yesterday["posts"], yesterday["bids"])


@pytest.mark.parametrize("trained", ["open_days"], indirect=True)
def test_forgetting_reaches_the_scorer_and_spares_other_peoples_history(spark, trained, tmp_path):
    output, overrides, _, today, changed = trained
    output = shutil.copytree(output, tmp_path / "output")
    settings, before = gigsignal.load_settings(overrides=overrides, output=output), load(output)
    removed = gigsignal.forget(settings, spark, employer=["u", "a rare employer"])
    assert [name for name, rows in removed.items() if rows and name != "rejects"] == ["serving_employers"]
    assert not list(traces(output, "a rare employer"))
    assert not before.is_current()

    after = load(output)
    gigsignal.score(settings, spark, **today)
    assert_scores_as_published(after, opened(output), changed, today["bids"], as_of=load(output).as_of)

    removed = gigsignal.forget(settings, spark, contractor="c7")
    assert min(removed["serving_contracts"], removed["serving_profiles"]) > 0
    post_id = today["bids"].query("contractor_id == 'c7' and not withdrawn").post_id.iloc[-1]
    post, bids = (today[name][today[name].post_id == post_id] for name in ("posts", "bids"))
    assert "c7" in set(before.score(post.iloc[0], bids).contractor_id)
    assert "c7" not in set(load(output).score(post.iloc[0], bids).contractor_id)
    with pytest.raises(GigsignalError, match="'c7' has no bid"):
        gigsignal.advise(
            opened(output), opened(output).table("pools").query("status == 'trains'").post_id.iloc[0], "c7"
        )


@pytest.mark.parametrize("trained", ["open_days"], indirect=True)
def test_advice_on_a_bid_not_yet_made_reads_a_marketplaces_own_columns(trained):
    published = opened(trained[0])
    post_id = published.table("pools").query("size == 5 and not is_open and status == 'trains'").post_id.min()
    pool, features = Pool.read(published, post_id), published.table("bid_features", post_id=[post_id])
    last = features.dropna(subset="bid_at").sort_values("bid_at").contractor_id.iloc[-1]
    attributes, note = unmade_bid(published, replace(pool, attributes=pool.attributes.drop(last)), last)
    known = [name for name in attributes.index if not re.match("price|period_days|invited|words|channel", name)]
    assert {"contractors.rating", "contractors.level=a", "posts.plan=gold", "country_match"} < set(known)
    assert attributes[known].to_dict() == pytest.approx(pool.attributes.loc[last, known].to_dict(), nan_ok=True)
    assert "words" in note


def test_a_market_of_undated_bids_alone_is_served(spark, tmp_path):
    bids = pd.DataFrame(draw_market(0)["bids"])[["post_id", "contractor_id", "hired", "price"]]
    gigsignal.run(gigsignal.load_settings(output=tmp_path / "output"), spark, bids=bids)
    scorer, published = load(tmp_path / "output"), opened(tmp_path / "output")
    assert scorer.as_of is None
    assert_scores_as_published(scorer, published, bids[["post_id"]].drop_duplicates(), bids)
    post_id = bids.post_id.mode()[0]
    other = min(set(bids.contractor_id) - set(bids.contractor_id[bids.post_id == post_id]))
    assert gigsignal.advise(published, post_id, other).notes[0] == "This bid has not been made."
