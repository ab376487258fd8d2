import pandas as pd
import pytest
from deltalake import DeltaTable, write_deltalake

import gigsignal
from gigsignal import load_settings
from gigsignal.errors import PublishError
from gigsignal.hiring.kind import Hiring
from gigsignal.lake.audit import audit
from gigsignal.lake.lake import Lake
from gigsignal.lake.location import OutputLocation
from gigsignal.lake.tables import RESULTS
from gigsignal.pipeline.clean_stage import erase_clean_tables
from gigsignal.spark.delta import DeltaTables
from gigsignal.spark.tables import Namespace
from outputs import assert_same_results, examples, file_contents, latest_rows, opened


@pytest.mark.parametrize("theirs", ["pools", "skills/notes.txt", "report.html"])
def test_someone_elses_table_or_file_is_left_untouched(spark, simulated, tmp_path, theirs):
    if theirs == "pools":
        write_deltalake(tmp_path / theirs, pd.DataFrame({"depth": [2.0]}))
    else:
        (tmp_path / theirs).parent.mkdir(exist_ok=True)
        (tmp_path / theirs).write_text("mine")
    before = file_contents(tmp_path)
    with pytest.raises(PublishError, match=theirs.split("/")[0]):
        gigsignal.run(load_settings(input=simulated, output=tmp_path), spark)
    assert file_contents(tmp_path) == before


def test_a_failed_publish_leaves_the_earlier_run_whole_and_the_later_of_two_is_refused(
    spark, simulated, published, output, capsys, monkeypatch
):
    """The next run is the manual's Python example, which finds all its work already done."""
    settings = load_settings(input=simulated, output=output)
    failing, rival = Lake(spark, OutputLocation.of(settings)), Lake(spark, OutputLocation.of(settings))
    tables = {name: failing.read(name) for name in RESULTS}
    tables["bid_features"] = tables["bid_features"].where("raise_error('disk full') IS NULL")
    with pytest.raises(Exception, match="disk full"):
        failing.publish(published.run.model_copy(update={"run_id": "failed", "status": "publishing"}), tables)
    assert set(latest_rows(output / "bid_scores").run_id) == {"failed"}
    assert set(opened(output).table("bid_scores").run_id) == {published.run.run_id}

    with pytest.raises(PublishError, match="Another run published"):
        rival.publish(published.run.model_copy(update={"run_id": "rival", "status": "publishing"}), tables)

    monkeypatch.chdir(output.parent)
    names = {"spark": spark}
    exec(examples("docs/operations.md", "python")[0].replace('"market"', repr(str(simulated))), names)
    said, record = capsys.readouterr(), names["published"].run
    assert said.err.count("reused") == 9
    assert len(names["best"]) == 10
    assert names["best"].contractor_id.iloc[0] in said.out
    assert_same_results(opened(output), published, check_exact=True)
    assert latest_rows(output / "runs").set_index("run_id").status.to_dict() == {
        published.run.run_id: "superseded",
        "failed": "abandoned",
        record.run_id: "published",
    }


def test_the_audit_stops_scores_that_do_not_add_up(spark):
    columns = ["post_id", "probability", "clm_probability", "hire_probability"]
    scores = spark.createDataFrame([("1", 0.5, 0.5, None), ("1", 0.4, 0.5, 1.2)], columns)
    with pytest.raises(PublishError, match=r"3 bids has one score.*between 0 and 1.*add up to 1"):
        audit([Hiring()], {"bid_scores": scores, "pools": spark.sql("SELECT 3 AS size")}, None)


def test_a_table_takes_the_extra_features_of_the_latest_write_and_keeps_its_id(spark, tmp_path):
    tables = DeltaTables(spark, Namespace(str(tmp_path)))
    tables.write(RESULTS["bid_features"], spark.sql("SELECT '1' AS post_id, 1.0D AS Score, 2.0D AS age"))
    first = DeltaTable(tmp_path / "bid_features").metadata()
    tables.write(RESULTS["bid_features"], spark.sql("SELECT '1' AS post_id, 3.0D AS score"))
    assert latest_rows(tmp_path / "bid_features").iloc[0, -2:].dropna().to_dict() == {"score": 3}
    tables.write(RESULTS["bid_features"], spark.sql("SELECT '1' AS post_id, 'now a label' AS score"))
    assert latest_rows(tmp_path / "bid_features").score.tolist() == ["now a label"]
    later = DeltaTable(tmp_path / "bid_features").metadata()
    assert (later.id, later.configuration) == (first.id, first.configuration)


def test_forget_leaves_somebody_elses_table_that_has_a_clean_tables_name(spark, tmp_path):
    write_deltalake(tmp_path / "_work/clean_posts", pd.DataFrame({"depth": [2.0]}))
    before = file_contents(tmp_path)
    erase_clean_tables(spark, OutputLocation(str(tmp_path)))
    assert file_contents(tmp_path) == before
