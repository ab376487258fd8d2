import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable

import gigsignal
from gigsignal.errors import GigsignalError
from gigsignal.hiring.serving_tables import SERVING_TABLES
from gigsignal.hiring.tables import BID_SCORES
from outputs import examples
from serving.agreement import assert_scores_as_published


def assert_same(ours, theirs):
    pd.testing.assert_frame_equal(ours.reset_index(drop=True), theirs.reset_index(drop=True))


def test_it_gives_the_runs_own_scores_for_open_and_closed_posts(scorer, published, market):
    posts = pd.concat([market["posts"][:-100:10], market["posts"][-100:]])
    compared = assert_scores_as_published(scorer, published, posts, market["bids"])
    is_open = published.table("pools", post_id=list(compared.index.levels[0])).is_open
    assert 5 < is_open.sum() < len(is_open) - 5


def test_it_says_which_run_it_serves(scorer, published, pool):
    assert (scorer.run_id, scorer.model_id) == (published.run.run_id, published.run.hiring_model_id)
    assert scorer.as_of.isoformat()[:19] == published.run.row_counts.as_of[:19]
    assert published.run.run_id in repr(scorer)
    assert set(scorer.score(*pool).run_id) == {published.run.run_id}
    assert scorer.is_current()


def test_it_loads_no_spark_java_or_torch(published, scorer, pool):
    program = """
import json, sys, psutil, pandas as pd, gigsignal
post, bids = json.load(sys.stdin)
scores = gigsignal.load_scorer(gigsignal.load_settings(output=sys.argv[1])).score(post, pd.DataFrame(bids))
loaded = [name for name in ("pyspark", "py4j", "delta", "torch", "petastorm") if name in sys.modules]
print(json.dumps([scores.probability.tolist(), loaded, len(psutil.Process().children())]))
"""
    request = json.dumps([pool[0], pool[1].to_dict("list")], default=str)
    command = [sys.executable, "-c", program, published.place.folder]
    said = subprocess.run(command, input=request, capture_output=True, text=True, check=True).stdout
    assert json.loads(said) == [pytest.approx(scorer.score(*pool).probability.tolist()), [], 0]


def test_spellings_do_not_matter(scorer, pool):
    post, bids = pool
    respelled = post | {"post_id": 77.0, "employer_id": str(post["employer_id"]), "category": post["category"].upper()}
    respelled |= {"skills": np.array(post["skills"].upper().split("|")[::-1]), "budget_min": f" {post['budget_min']} "}
    respelled |= {"posted_at": post["posted_at"].timestamp(), "employer_country": post["employer_country"].lower()}
    as_text = {
        "Contractor ID": bids.contractor_id.astype(float),
        "bid_at": bids.bid_at.dt.tz_convert("Asia/Kolkata").astype(str),
        "PRICE": bids.price.map("{:,.2f}".format),
        "period_days": bids.period_days.astype("Int64"),
        "invited": bids.invited.map({0: "No", 1: "yes"}).astype("category"),
        "ignored": "anything",
    }
    expected = scorer.score(post, bids)
    assert_same(scorer.score(pd.Series(respelled), pd.DataFrame(as_text)), expected)
    assert_same(scorer.score(post, bids.convert_dtypes(dtype_backend="pyarrow").set_index("contractor_id")), expected)
    assert_same(scorer.score(post, bids.assign(bid_at=bids.bid_at.dt.tz_convert("Asia/Tokyo"))), expected)


def test_rows_keep_their_order_and_their_index(scorer, pool):
    post, bids = pool
    pd.testing.assert_frame_equal(scorer.score(post, bids[::-1]), scorer.score(post, bids)[::-1])


def test_withdrawn_bids_and_earlier_versions_do_not_count(scorer, pool):
    post, bids = pool
    earlier = bids.assign(bid_at=bids.bid_at - pd.Timedelta(minutes=1), price=1.0)
    given = pd.concat([earlier, bids.assign(withdrawn=bids.index == 0), bids[2:3]])
    assert_same(scorer.score(post, given), scorer.score(post, bids[1:]))
    for nothing in (bids.assign(withdrawn=True), bids[:0], pd.DataFrame()):
        scores = scorer.score(post, nothing)
        assert (len(scores), list(scores)) == (0, list(BID_SCORES.columns))


def test_money_is_converted(scorer, pool):
    post, bids = pool
    halved = post | {name: post[name] / 2 for name in ("budget_min", "budget_max")}
    converted = scorer.score(halved | {"currency": "GBP", "exchange_rate": 2}, bids.assign(price=bids.price / 2))
    assert_same(converted, scorer.score(post, bids))


def test_a_later_moment_changes_only_the_chance_all_told(scorer, pool):
    now, later = scorer.score(*pool), scorer.score(*pool, as_of=scorer.as_of + pd.Timedelta(days=40))
    assert_same(later.drop(columns="hire_probability"), now.drop(columns="hire_probability"))
    assert not np.allclose(later.hire_probability, now.hire_probability)


def test_strangers_and_unseen_subjects_are_scored(scorer, pool):
    post = dict.fromkeys(pool[0]) | {"post_id": "new", "category": "Unseen", "skills": "Prompting"}
    bids = pd.DataFrame({"contractor_id": ["a", "ü"], "bid_at": None, "price": np.nan, "period_days": 3, "invited": 0})
    scores = scorer.score(post, bids)
    assert (scores.probability.tolist(), sorted(scores["rank"])) == ([0.5, 0.5], [1, 2])
    assert scores.hire_probability.between(0, 1).all()


def test_threads_can_share_it(scorer, pool):
    post, bids = pool
    sizes = [*range(1, len(bids))] * 3
    with ThreadPoolExecutor(4) as threads:
        for size, scores in zip(sizes, threads.map(lambda size: scorer.score(post, bids[:size]), sizes), strict=True):
            assert_same(scores, scorer.score(post, bids[:size]))


def test_it_loads_after_another_engine_has_rewritten_the_tables(scorer, pool, output):
    for name in ("bid_scores", "pools", *(table.name for table in SERVING_TABLES)):
        DeltaTable(output / name).optimize.z_order(["run_id"])
        DeltaTable(output / name).vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert_same(gigsignal.load_scorer(gigsignal.load_settings(output=output)).score(*pool), scorer.score(*pool))


@pytest.mark.slow
def test_it_loads_a_schemas_tables_through_spark(spark, published, output, scorer, pool):
    spark.sql(f"CREATE SCHEMA served LOCATION '{output}/served'")
    for name in ("runs", "models", "pools", "bid_scores", "bid_features", *(table.name for table in SERVING_TABLES)):
        spark.sql(f"CREATE TABLE served.{name} USING delta LOCATION '{output}/{name}'")
    settings = gigsignal.load_settings(output_schema="served")
    assert_same(gigsignal.load_scorer(settings, spark).score(*pool), scorer.score(*pool))
    bid = published.table("pools").query("size == 2").post_id.min(), pool[1].contractor_id[0]
    assert (
        gigsignal.advise(gigsignal.open_published(settings, spark), *bid).render()
        == gigsignal.advise(published, *bid).render()
    )


def test_the_manuals_example_runs(published, capsys):
    (example,) = examples("docs/serving.md", "python")
    exec(example.replace('"output"', repr(published.place.folder)), {})
    assert "1000225" in capsys.readouterr().out


def test_renames_and_constants_are_followed(load, scorer, pool):
    post, bids = pool
    mapped = load(
        "inputs.posts.columns={post_id: job, skills: '`tag list`', exchange_rate: 1, closed_at: null}",
        "inputs.bids.columns={contractor_id: Free Lancer, price: amount, hired: \"status = 'awarded'\"}",
    )
    theirs = {{"post_id": "job", "skills": "tag list"}.get(name, name): value for name, value in post.items()}
    renamed = bids.rename(columns={"contractor_id": "free lancer", "price": "amount"}).assign(price=-1, status="open")
    assert_same(mapped.score(theirs | {"closed_at": "never"}, renamed), scorer.score(post, bids))
    assert_same(mapped.score(post, bids), scorer.score(post, bids))
    with pytest.raises(GigsignalError, match="no column amount"):
        mapped.score(post, bids.drop(columns="price"))


def test_sql_is_refused_with_a_way_round_it(load, scorer, pool):
    post, bids = pool
    in_cents = load("inputs.bids.columns={price: cents / 100}")
    with pytest.raises(GigsignalError, match=r"inputs.bids.columns.price is SQL.*cents / 100.*a column called price\."):
        in_cents.score(post, bids.rename(columns={"price": "cents"}))
    assert_same(in_cents.score(post, bids), scorer.score(post, bids))
    with pytest.raises(GigsignalError, match=r"load the scorer with inputs.bids.columns.price set to price"):
        load("inputs.bids.columns={price: price / 100}").score(post, bids)
    with pytest.raises(GigsignalError, match=r"inputs.bids.where is SQL"):
        load("inputs.bids.where=price > 0")


@pytest.mark.parametrize(
    ("of_post", "of_bids", "message"),
    [
        ({}, {"price": "cheap"}, "The bids, row 0, column price: 'cheap' is not a finite number of 0 or more"),
        ({}, {"price": -1}, "column price: -1 is not"),
        ({}, {"invited": 2}, "column invited: 2 is not yes or no"),
        ({}, {"contractor_id": None}, "column contractor_id: it is empty"),
        ({}, {"contractor_id": 1.5}, "column contractor_id: 1.5 is not an id"),
        ({}, {"contractor_id": "\ud800"}, "column contractor_id: .* is not an id"),
        ({}, {"contractor_id": np.float32(2**25)}, "column contractor_id: .* is not an id"),
        ({}, {"bid_at": "01/02/2017"}, "column bid_at: '01/02/2017' is ambiguous. Set inputs.date_order"),
        ({}, {"bid_at": "2999-01-01"}, "column bid_at: it is in the future"),
        ({}, {"bid_at": 0}, "column bid_at: it is a placeholder"),
        ({}, {"post_id": 78}, "column post_id: 78 is not 77"),
        ({}, {"Price": 5}, "the column price is there twice"),
        ({"post_id": " "}, {}, "The post, column post_id: it is empty"),
        ({"price_type": "daily"}, {}, "The post, column price_type: 'daily' is not fixed or hourly"),
        ({"skills": [{"name": "PHP"}]}, {}, "column skills: .* is not a list of skills"),
        ({"category": ["a"]}, {}, "column category: .* is not a category's name"),
        ({"exchange_rate": 0}, {}, "column exchange_rate: 0 is not a finite number above 0"),
        ({"closed_at": "2001-01-01"}, {}, "column closed_at: it is before posted_at"),
    ],
)
def test_a_bad_value_is_named_with_its_cause(scorer, pool, of_post, of_bids, message):
    with pytest.raises(GigsignalError, match=message):
        scorer.score(pool[0] | of_post, pool[1].assign(**of_bids))


def test_other_mistakes_are_named(scorer, pool, tmp_path):
    post, bids = pool
    with pytest.raises(GigsignalError, match="The bids: there is no column bid_at, price"):
        scorer.score(post, bids.drop(columns=["price", "bid_at"]))
    with pytest.raises(GigsignalError, match="The post: there is no column skills"):
        scorer.score({name: value for name, value in post.items() if name != "skills"}, bids)
    with pytest.raises(GigsignalError, match="must be a mapping"):
        scorer.score("77", bids)
    with pytest.raises(GigsignalError, match="must be a pandas DataFrame, not list"):
        scorer.score(post, bids.to_dict("records"))
    with pytest.raises(GigsignalError, match="as_of must be a time"):
        scorer.score(post, bids, as_of="soon")
    with pytest.raises(GigsignalError, match="Nothing is published"):
        gigsignal.load_scorer(gigsignal.load_settings(output=tmp_path))
