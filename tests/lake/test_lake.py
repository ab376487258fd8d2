import gzip
import io

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

import gigsignal
from gigsignal import load_settings
from gigsignal.errors import PublishError
from gigsignal.lake.audit import audit
from gigsignal.lake.lake import Lake
from gigsignal.lake.location import OutputLocation
from gigsignal.lake.tables import RESULTS
from outputs import assert_same_results, keyed, latest_rows, opened, read_market, write_market


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("theirs", ["pools", "skills/notes.txt", "report.html"])
def test_someone_elses_table_or_file_is_left_untouched(spark, simulated, tmp_path, theirs):
    if theirs == "pools":
        write_deltalake(tmp_path / theirs, pd.DataFrame({"depth": [2.0]}))
    else:
        (tmp_path / theirs).parent.mkdir(exist_ok=True)
        (tmp_path / theirs).write_text("mine")
    before = snapshot(tmp_path)
    with pytest.raises(PublishError, match=theirs.split("/")[0]):
        gigsignal.run(load_settings(input=simulated, output=tmp_path), spark)
    assert snapshot(tmp_path) == before


def test_a_failed_publish_leaves_the_earlier_run_whole_and_the_later_of_two_is_refused(
    spark, simulated, published, output, capsys
):
    settings = load_settings(input=simulated, output=output)
    failing, rival = Lake(spark, OutputLocation.of(settings)), Lake(spark, OutputLocation.of(settings))
    tables = {name: failing.read(name) for name in RESULTS}
    tables["bid_features"] = tables["bid_features"].where("raise_error('disk full') IS NULL")
    with pytest.raises(Exception, match="disk full"):
        failing.publish(published.run.model_copy(update={"run_id": "failed", "status": "publishing"}), tables, [])
    assert set(latest_rows(output / "bid_scores").run_id) == {"failed"}
    assert set(opened(output).table("bid_scores").run_id) == {published.run.run_id}

    with pytest.raises(PublishError, match="Another run published"):
        rival.publish(published.run.model_copy(update={"run_id": "rival", "status": "publishing"}), tables, [])

    record = gigsignal.run(settings, spark)
    assert capsys.readouterr().err.count("reused") == 6
    assert_same_results(opened(output), published, check_exact=True)
    assert latest_rows(output / "runs").set_index("run_id").status.to_dict() == {
        published.run.run_id: "superseded",
        "failed": "abandoned",
        record.run_id: "published",
    }


def test_the_audit_stops_scores_that_do_not_add_up(spark):
    scores = spark.createDataFrame([("1", 0.5, 0.5), ("1", 0.4, 0.5)], ["post_id", "probability", "clm_probability"])
    with pytest.raises(PublishError, match=r"3 bids has one score.*add up to 1"):
        audit({"bid_scores": scores}, bids=3, has_reputations=False)


def traces(folder, text):
    """Files that hold the text, looking inside Parquet and gzip too."""
    for path, content in snapshot(folder).items():
        if path.suffix == ".parquet":
            content += repr(pq.read_table(io.BytesIO(content)).to_pylist()).encode()
        if text.encode() in (gzip.decompress(content) if path.suffix == ".gz" else content):
            yield path


def test_a_forgotten_person_leaves_every_file_and_stays_out(spark, simulated, published, output, tmp_path):
    person, market = "0-forget-me", read_market(simulated)
    busiest = str(market["contracts"].contractor_id.mode()[0])
    for name in ("bids", "contracts", "contractors"):
        market[name]["contractor_id"] = market[name].contractor_id.astype(str).replace(busiest, person)
    market["bids"].loc[market["bids"].contractor_id.eq(person).idxmax(), "price"] = -1
    settings = load_settings(input=write_market(tmp_path / "market", **market), output=output)
    gigsignal.score(settings, spark)
    before = keyed(opened(output), "bid_scores").drop(index=person, level="contractor_id").probability
    assert any(traces(output, person))

    removed = gigsignal.forget(settings, spark, contractor=person)
    assert all(removed.values())
    assert not list(traces(output, person))
    after = keyed(opened(output), "bid_scores")
    np.testing.assert_allclose(after.probability, before / before.groupby("post_id").transform("sum"))
    assert (after["rank"].groupby("post_id").transform("max") == after.pool_size).all()
    assert opened(output).table("pools")["size"].sum() == len(after)
    with pytest.raises(PublishError, match="forgotten since"):
        gigsignal.rollback(settings, spark, to=published.run.run_id)

    with gigsignal.open_run(settings, spark, nightly=True) as run:
        assert run.clean().funnel.tables["bids"].fates["forgotten"] == market["bids"].contractor_id.eq(person).sum()
    assert not list(traces(output, person))
