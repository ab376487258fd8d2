import os
from pathlib import Path

import duckdb
import pytest
from deltalake import DeltaTable

import gigsignal
from gigsignal.errors import InputError
from gigsignal.pipeline.workspace import Workspace
from upkeep import age


def test_operators_can_query_the_clean_input_in_spark_and_elsewhere(spark, published, simulated):
    gigsignal.register(gigsignal.load_settings(output=published.place.folder), spark, ["clean_bids"])
    query = "SELECT count(*), round(sum(price)) FROM clean_bids WHERE _status = 'used' AND hired"
    database = duckdb.connect()
    database.register("clean_bids", DeltaTable(f"{published.place.work}/clean_bids").to_pyarrow_dataset())
    (found,) = database.sql(query).fetchall()
    assert tuple(spark.sql(query).first()) == found
    assert found[0] == published.table("bid_scores").hired.sum()


def test_a_run_keeps_its_own_version_of_the_input_until_that_has_expired(spark, tmp_path, capsys):
    def cleaned(*, continuing=False, **given):
        settings = gigsignal.load_settings(output=tmp_path / "out", inputs={"bids": {"table": "given_bids"}}, **given)
        with gigsignal.open_run(settings, spark, continuing=continuing) as run:
            return run.clean().bids

    def add_bid(post_id):
        bid = spark.sql(f"SELECT {post_id} AS post_id, 'a' AS contractor_id")
        bid.write.format("delta").mode("append").saveAsTable("given_bids", path=str(tmp_path / "given"))

    table = tmp_path / "out/_work/clean_bids"
    add_bid(1)
    first, first_file = cleaned(), Path(DeltaTable(table).file_uris()[0])
    cleaned()
    assert "[clean] reused" in capsys.readouterr().err

    add_bid(2)
    assert cleaned(max_reject_share=0.5).count() == 2
    assert first.count() == cleaned(continuing=True).count() == 1

    age(spark, table, 3)
    (table / "notes.txt").write_text("mine")
    os.utime(table / "notes.txt", (0, 0))
    assert cleaned(continuing=True).count() == 2
    assert not first_file.exists()
    assert (table / "notes.txt").exists()


def test_input_that_is_refused_costs_no_finished_work(spark, tmp_path):
    settings = gigsignal.load_settings(output=tmp_path)
    earlier = Workspace(spark, f"{tmp_path}/_work")
    finished = earlier.stage("fit", 1, lambda *_: None)
    earlier.release()
    with pytest.raises(InputError, match="refused"):
        gigsignal.run_stage("clean", settings, spark, bids=spark.sql("SELECT '' AS post_id, 'a' AS contractor_id"))
    assert Path(finished.location).exists()
