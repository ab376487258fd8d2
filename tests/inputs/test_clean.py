import json
from pathlib import Path

import pandas as pd
import pytest

from gigsignal.errors import InputError
from gigsignal.inputs.clean import clean_market
from gigsignal.inputs.plan import plan_inputs
from gigsignal.inputs.read import read_input
from gigsignal.settings.loading import load_settings

DIRTY = {
    "posts": """post_id,category,budget_min,currency,exchange_rate,title
1,Design,100,EUR,2,a
1,Design,100,EUR,2,a
2,\u00a0design ,10,USD,1,b
3,Design,10,USD,1,c
3,Writing,10,USD,1,c
007,Design,,USD,1,d
7,Design,,USD,1,e
""",
    "bids": """post_id,contractor_id,hired,bid_at,price,withdrawn,exchange_rate
1,a,1,2024-01-01,10,,
1,a,0,2024-01-02,20,,
1,b,0,2024-01-01,30,,3
1,b,0,2024-01-01,30,,3
1,c,0,2024-01-01,5,no,
1,c,0,2024-01-03,5,yes,
2,a,1,,1,,
2,b,0,,NA,,
2,c,0,,-1,,
2,d,0,,NaN,,
2,,0,,1,,
3,a,1,,1,,
9,a,1,,1,,
007,a,1,,1,,
007,b,1,,1,,
7,a,0
""",
    "contracts": """post_id,contractor_id,ended_at,rated_at,rating,amount
1,a,2024-02-01,,5,20
2,a,,,,
007,a,2024-02-01,2024-02-03,4,
007,b,2024-02-01,,5.5,
""",
}


def write(folder, **tables):
    for name, text in tables.items():
        (folder / f"{name}.csv").write_text(text, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def dirty(clean, tmp_path_factory):
    return clean(write(tmp_path_factory.mktemp("dirty"), **DIRTY), ["max_reject_share=0.5"])


def test_every_row_has_one_fate(dirty):
    assert {name: count.fates for name, count in dirty.funnel.tables.items()} == {
        "posts": {"used": 4, "duplicate": 1, "refused": 2},
        "bids": {"used": 6, "duplicate": 1, "repeat": 2, "withdrawn": 1, "refused": 6},
        "contracts": {"used": 3, "refused": 1},
    }
    assert [count.read for count in dirty.funnel.tables.values()] == [text.count("\n") - 1 for text in DIRTY.values()]
    assert dirty.funnel.tables["posts"].ignored == ["title"]


def test_a_refused_row_keeps_its_text_and_its_reason(dirty):
    rejects = dirty.rejects.toPandas()
    assert rejects.groupby(["source", "reason"]).size().to_dict() == {
        ("bids", "contractor_id is empty"): 1,
        ("bids", "post_id is not in posts, or its post was refused"): 2,
        ("bids", "price is not a finite number of 0 or more"): 2,
        ("bids", "the line is broken, or has too few or too many cells"): 1,
        ("contracts", "rating is not a number within ratings.scale"): 1,
        ("posts", "another row has the same post_id and different values"): 2,
    }
    assert "7,a,0" in rejects.row.tolist()
    assert json.loads(rejects[rejects.contractor_id == "d"].row.item())["price"] == "NaN"


def test_the_latest_repeat_stays_hired_and_money_is_converted(dirty):
    bids = dirty.bids.where("post_id = '1'").select("contractor_id", "hired", "price")
    assert sorted(map(tuple, bids.collect())) == [("a", True, 40), ("b", False, 90)]
    contracts = dirty.contracts.selectExpr("post_id", "amount", "day(rated_at)")
    assert sorted(map(tuple, contracts.collect())) == [("007", None, 3), ("1", 40, 1), ("2", None, None)]


def test_each_pool_says_why_it_does_or_does_not_train(dirty):
    assert sorted(map(tuple, dirty.pools.select("post_id", "category", "budget", "size", "status").collect())) == [
        ("007", "Design", None, 2, "every bid hired"),
        ("1", "Design", 200, 2, "trains"),
        ("2", "Design", 10, 2, "a refused bid"),
        ("7", "Design", None, 0, "a refused bid"),
    ]


def test_json_lines_parquet_delta_and_queries_give_the_same_rows(spark, clean, tmp_path):
    big = 2**63 - 25
    (tmp_path / "contracts.jsonl").write_text(f'{{"post_id": {big}, "contractor_id": "007", "ended_at": 1704067200}}\n')
    bids = {
        "job": [big],
        "contractor_id": "007",
        "status": "awarded",
        "bid_at": pd.Timestamp("2024-01-01").as_unit("ns"),
    }
    pd.DataFrame(bids).to_parquet(tmp_path / "bids.parquet")
    spark.sql(f"SELECT {big} AS post_id, array('A') AS skills").write.format("delta").save(str(tmp_path / "posts"))
    market = clean(
        tmp_path,
        [
            "inputs.bids.columns={post_id: job, hired: status = 'awarded'}",
            "inputs.contractors.query=SELECT '007' AS contractor_id, DATE '2024-01-01' AS valid_from",
        ],
    )
    joined = market.bids.join(market.contracts, ["post_id", "contractor_id"]).join(market.contractors, "contractor_id")
    times = [f"unix_seconds({name})" for name in ("bid_at", "ended_at", "valid_from")]
    assert tuple(joined.selectExpr("post_id", "hired", *times).first()) == (str(big), True, *[1704067200] * 3)
    assert market.pools.first().skills == ["a"]


def ratings(*values):
    return "post_id,contractor_id,ended_at,rating\n" + "".join(f"{value},a,2024-01-01,{value}\n" for value in values)


@pytest.mark.parametrize(
    ("tables", "overrides", "message"),
    [
        ({"contracts": ratings(3, 80, 95)}, [], r"(?s)2 of 3 rows.*ratings.scale is \[0, 5\].*from 3 to 95"),
        ({"contracts": ratings(3, 5)}, ["ratings.scale=[0,100]"], "upper half.*ratings.scale.*from 3 to 5"),
        ({}, ["inputs.bids.query=SELECT 1 AS post_id, 2 AS contractor_id WHERE false"], "query has no rows"),
        (
            {"bids": "post_id,contractor_id\n1,a\n"},
            ["inputs.bids.columns.hired=won = 1"],
            "bids.csv.*`won`.*columns are: post_id, contractor_id.$",
        ),
        ({"bids": 'post_id,contractor_id\n1,a\n1,"b\n'}, [], "^[^\n]*bids.csv, line 3[^\n]*$"),
        ({"bids": "post_id,contractor_id\n" + "".join(f"big,{n}\n" for n in range(10_001))}, [], "post big has more"),
        (
            {"contracts": ratings(5), "posts": "post_id,skills\n5," + "|".join(map(str, range(201)))},
            [],
            "post 5 has more than 200 skills",
        ),
    ],
)
def test_input_that_cannot_be_trusted_stops_with_its_cause(clean, tmp_path, tables, overrides, message):
    with pytest.raises(InputError, match=message):
        clean(write(tmp_path, **tables) if tables else None, overrides)


def test_freelancer_objects_are_mapped_by_settings_alone(spark, store, tmp_path):
    status = {"payment_verified": True, "email_verified": True, "phone_verified": False, "deposit_made": True}
    jobs = {"Logo": "Design", "PHP": "Websites", "CSS": "Websites"}
    objects = {
        "projects": [
            {
                **{"id": 1, "owner_id": 5, "time_submitted": 1400000000, "budget": {"minimum": 30}},
                "currency": {"code": "EUR", "exchange_rate": 1.125},
                "jobs": [{"name": name, "category": {"name": category}} for name, category in jobs.items()],
            }
        ],
        "bids": [
            {"project_id": 1, "bidder_id": 6, "amount": 80, "retracted": False, "award_status": "awarded"},
            {"project_id": 1, "bidder_id": 7, "amount": 40, "retracted": False, "award_status": None},
            {"project_id": 1, "bidder_id": 8, "amount": 40, "retracted": True, "award_status": "revoked"},
        ],
        "users": [
            {"id": 5, "location": {"country": {"code": "na"}}},
            {"id": 6, "jobs": [{"name": "PHP"}], "membership_package": {"name": "plus"}, "status": status},
        ],
        "reviews": [
            {
                **{"project_id": 1, "to_user_id": 6, "time_submitted": 1400900000, "rating": 4.8, "paid_amount": 80},
                "review_project_status": "complete",
                "rating_details": {"on_time": 1, "on_budget_display": "No", "category_ratings": {"hire_again": 4}},
            },
            {"project_id": 1, "to_user_id": 5, "time_submitted": 1400900000, "rating": 1, "role": "employer"},
            {"to_user_id": 7, "rating": 1, "review_context": {"review_type": "contest", "context_id": 1}},
        ],
    }
    for name, rows in objects.items():
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    settings = load_settings(Path(__file__).parents[2] / "conf/freelancer.yaml", input=tmp_path)
    market = clean_market(spark, settings, store, store)
    pool = market.pools.select("category", "skills", "budget_min", "employer_country", "size", "status").first()
    assert tuple(pool) == ("Websites", ["css", "logo", "php"], 33.75, "NA", 2, "trains")
    assert tuple(market.contractors.where("contractor_id = '6'").select("membership", "verification").first()) == (
        4,
        0.5,
    )
    contract = market.contracts.select("amount", "completed", "on_time", "on_budget", "rehiring").first()
    assert tuple(contract) == (90, True, True, False, 4)
    assert market.funnel.tables["contracts"].fates == {"used": 1, "left_out": 2}

    (tmp_path / "users.jsonl").unlink()
    plan = plan_inputs(settings)["posts"]
    assert plan.notes[0].startswith("posts.employer_country is dropped: it reads input_contractors")
    assert "employer_country" not in read_input(spark, plan).frame.columns
