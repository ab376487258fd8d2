"""JSON documents, pandas frames, filters and subqueries."""

import json

import numpy as np
import pandas as pd
import pytest

import gigsignal
from gigsignal.errors import InputError, SettingsError
from gigsignal.inputs.json_file import spans_lines
from gigsignal.inputs.plan import plan_inputs
from gigsignal.inputs.read import read_input
from gigsignal.inputs.subqueries import check_unambiguous
from gigsignal.spark.errors import reading

BIDS = [{"post_id": 2**63 - 25, "contractor_id": "a"}, {"post_id": 7, "contractor_id": "b"}]
PAGES = [{"result": {"bid list": rows}} for rows in (BIDS[:1], [], BIDS[1:])]
RECORDS = {"records": "result.bid list"}


def read(spark, folder, frames=None, **source):
    plan = plan_inputs(gigsignal.load_settings(input=folder, inputs={"bids": source}), frames)["bids"]
    with reading(plan.origin):
        return sorted(tuple(row) for row in read_input(spark, plan).frame.drop("_broken").collect())


@pytest.mark.parametrize(
    ("text", "source"),
    [
        (json.dumps({"result": {"bid list": BIDS}}, indent=1), RECORDS),
        ("\n".join(map(json.dumps, PAGES)), RECORDS | {"json_schema": "post_id STRING, contractor_id STRING"}),
        (json.dumps(BIDS, indent=1), {}),
    ],
)
def test_rows_are_found_inside_json_documents(spark, tmp_path, text, source):
    (tmp_path / "bids.json").write_text(text)
    assert read(spark, tmp_path, **source) == [("7", "b"), (str(2**63 - 25), "a")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n".join(json.dumps(page, indent=1) for page in PAGES), "several JSON documents"),
        (json.dumps(PAGES[0]) + '\n{"status": "error"}', "a document has no result.bid list"),
        (json.dumps(PAGES[0], indent=1)[:-9], "Cannot read .*bids.json"),
        ('{"result": {"bid list": 5}}', "not a list of objects"),
    ],
)
def test_a_document_whose_rows_would_be_lost_stops(spark, tmp_path, text, message):
    (tmp_path / "bids.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read(spark, tmp_path, **RECORDS)


def test_a_broken_first_line_is_still_json_lines():
    assert not spans_lines('{"post_id": 1, "contr\n{"post_id": 2}\n')


def test_one_file_gives_the_bids_and_its_winners_the_contracts(clean, tmp_path):
    (tmp_path / "lots.csv").write_text("lot,firm,won,day\n1,a,1,2024-01-05\n1,b,0,never\n2,a,,\n2,b,1,2024-02-05\n")
    source = "also_named: lots, columns: {post_id: lot, contractor_id: firm"
    market = clean(
        tmp_path,
        [f"inputs.bids={{{source}, hired: won}}}}", f"inputs.contracts={{where: won = 1, {source}, ended_at: day}}}}"],
    )
    fates = {name: count.fates for name, count in market.funnel.tables.items()}
    assert fates == {"bids": {"used": 4}, "contracts": {"used": 2, "left_out": 2}}


def test_a_subquery_names_the_row_being_mapped_and_reads_any_column_of_another_input(spark, tmp_path):
    (tmp_path / "posts.csv").write_text("post_id,winner\n1,a\n2,b\n")
    (tmp_path / "bids.csv").write_text("post_id,contractor_id\n1,a\n2,a\n3,a\n")
    source = {
        "columns": {"hired": "contractor_id = (SELECT max(winner) FROM input_posts p WHERE p.post_id = bids.post_id)"},
        "where": "post_id IN (SELECT post_id FROM input_posts)",
    }
    plan = plan_inputs(gigsignal.load_settings(input=tmp_path, inputs={"bids": source}))["bids"]
    rows = read_input(spark, plan).frame.select("post_id", "hired", "_wanted").collect()
    assert set(map(tuple, rows)) == {("1", True, True), ("2", False, True), (None, None, False)}


@pytest.mark.parametrize(
    ("condition", "ambiguous"),
    [
        ("p.post_id = post_id", True),
        ("`post_id` <=> P.`Post_ID`", True),
        ("post_id = post_id", True),
        ("p.title = id", True),
        ("p.post_id = bids.post_id", False),
        ("post_id = bids.post_id", False),
        ("p.id = job", False),
        ("id = job", False),
        ("job.id = id", False),
        ("p.title = 'p.id = id'", False),
    ],
)
def test_a_name_that_both_tables_have_must_say_whose_it_is(condition, ambiguous):
    sql = f"(SELECT max(title) FROM input_posts p WHERE {condition})"
    try:
        check_unambiguous(sql, "bids", own=["post_id", "id", "job"], inner=["post_id", "id", "title"])
        advice = ""
    except InputError as error:
        advice = str(error)
    assert ("write bids." in advice) == ambiguous


def test_a_pandas_frame_is_read_as_it_is(spark):
    bids = pd.DataFrame(
        {
            "post_id": np.array([1, 1, 2], "uint64"),
            "contractor_id": [10.0, 11.0, np.nan],
            "hired": pd.array([True, False, None]),
            "currency": pd.Categorical(["eur", "eur", None]),
            "price": [5, 6, 7],
            "invited": None,
            "bid_at": pd.Timestamp("2024-01-01 10:00:00.000000001", tz="Asia/Tokyo"),
            0: [1, "unused", {}],
        }
    )
    funnel = gigsignal.check(gigsignal.load_settings(max_reject_share=0.5), spark, bids=bids.set_index("post_id"))
    assert (funnel.tables["bids"].fates, funnel.pools) == ({"used": 2, "refused": 1}, {"trains": 1})
    assert funnel.as_of == "2024-01-01T01:00:00+00:00"
    for given, message in [(bids.assign(price=[1, "a", 2]), "column price: .* not of one type"), ([], "not list")]:
        with pytest.raises(InputError, match=message):
            read(spark, None, {"bids": given})


@pytest.mark.parametrize("setting", ["output", "work_dir"])
def test_a_folder_under_a_file_is_the_settings_fault(tmp_path, setting):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(SettingsError, match=f"{setting} .* because .*notes is a file"):
        gigsignal.run(gigsignal.load_settings(input=tmp_path, **{setting: tmp_path / "notes/deep/out"}))
