import json
import os
import time
from pathlib import Path

import duckdb
from deltalake import DeltaTable

import gigsignal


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

    days_ago = time.time() - 3 * 86400
    for number, log in enumerate(sorted(table.glob("_delta_log/*.json"))):
        actions = [json.loads(line) for line in log.read_text().splitlines()]
        for action in actions:
            action.get("remove", {})["deletionTimestamp"] = int(1000 * days_ago)
        log.write_text("\n".join(map(json.dumps, actions)))
        os.utime(log, (days_ago + number, days_ago + number))
    for checksum in table.glob("_delta_log/*.crc"):
        checksum.unlink()
    os.utime(first_file, (days_ago, days_ago))
    # Spark keeps each table's log in memory, and reads it afresh only under another path.
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    settings = gigsignal.load_settings(output=moved, inputs={"bids": {"table": "given_bids"}})
    with gigsignal.open_run(settings, spark, continuing=True) as run:
        assert run.clean().bids.count() == 2
    assert not (moved / "_work/clean_bids" / first_file.name).exists()
