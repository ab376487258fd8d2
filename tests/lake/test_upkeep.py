"""An output that is weeks old, and that others maintain."""

import shutil

import pytest
from deltalake import DeltaTable

import gigsignal
from gigsignal import GigsignalError, load_settings
from gigsignal.errors import PublishError
from gigsignal.lake.lake import Lake
from gigsignal.lake.tables import RESULTS
from outputs import file_contents, latest_rows, opened
from upkeep import age, answers, on_each, optimize, publish_again, vacuum


def test_readers_outlast_maintenance_and_a_killed_publish_and_say_when_the_rows_are_gone(spark, output):
    settings = load_settings(output=output)
    expected = answers(settings)
    optimize(output, ["reputations"])
    age(spark, output, 40)
    vacuum(spark, output, ["reputations"])
    assert len(list(output.glob("reputations/*.parquet"))) == 1
    assert answers(settings) == expected

    publish_again(spark, settings, "killed", only=["reputations"])
    age(spark, output, 30)
    vacuum(spark, output, ["reputations"])
    assert answers(settings) == expected
    assert Lake.of(settings, spark).read("reputations").count() == len(opened(output).table("reputations"))

    age(spark, output, 6)
    vacuum(spark, output, ["reputations"])
    with pytest.raises(GigsignalError, match=r"reputations in .* a later write replaced them, and VACUUM has removed"):
        answers(settings)
    before = file_contents(output)
    with pytest.raises(PublishError, match="cannot be restored, so nothing was changed"):
        gigsignal.rollback(settings, spark, to=opened(output).run.run_id)
    assert file_contents(output) == before


@pytest.mark.parametrize("is_replaced", [False, True])
def test_once_the_log_has_dropped_the_recorded_version_the_rows_tell_whose_they_are(spark, output, is_replaced):
    settings, table = load_settings(output=output), output / "pools"
    if is_replaced:
        publish_again(spark, settings, "killed", only=["pools"])
    for _ in range(3):
        optimize(output, ["pools"])
    DeltaTable(table).create_checkpoint()
    for log in sorted(table.glob("_delta_log/*.json"))[:-1]:
        log.unlink()
    if is_replaced:
        with pytest.raises(GigsignalError, match="log has dropped version 0"):
            opened(output).table("pools")
    else:
        assert len(opened(output).table("pools")) == 1500


@pytest.mark.slow
def test_a_month_old_run_is_restored_after_vacuum_and_the_owners_additions_stay(spark, output):
    settings = load_settings(output=output)
    expected = answers(settings, spark)
    publish_again(spark, load_settings(output=output, keep_days=60), "second")
    for change in (
        "ADD COLUMN note STRING",
        "ADD CONSTRAINT sized CHECK (size >= 0)",
        "SET TBLPROPERTIES (team = 'a')",
    ):
        on_each(spark, "ALTER TABLE {} " + change, output, ["pools"])
    on_each(spark, "UPDATE {} SET note = post_id", output, ["pools"])
    age(spark, output, 50)
    vacuum(spark, output, ["pools", "bid_scores"])

    gigsignal.rollback(settings, spark)
    assert answers(settings, spark) == expected
    pools, properties = latest_rows(output / "pools"), DeltaTable(output / "pools").metadata().configuration
    assert set(pools.run_id) == set(latest_rows(output / "bid_scores").run_id) == expected["runs"]
    assert (pools.note == pools.post_id).all()
    assert (properties["team"], properties["delta.constraints.sized"]) == ("a", "size >= 0")
    assert properties["delta.deletedFileRetentionDuration"] == "interval 60 days"


@pytest.mark.slow
def test_a_schemas_stored_functions_outlast_maintenance_and_a_killed_publish(spark, output, tmp_path):
    shutil.rmtree(output / "_work")
    spark.sql(f"CREATE SCHEMA aged LOCATION '{tmp_path}/aged'")
    for name in [*RESULTS, "runs"]:
        spark.sql(f"CREATE TABLE aged.{name} USING delta LOCATION '{output}/{name}'")
    settings = load_settings(output_schema="aged", work_dir=tmp_path / "work")
    run_id = opened(output).run.run_id

    def stored_answers():
        return answers(settings, spark, query="SELECT * FROM aged.expertise(array('php')) LIMIT 5")

    gigsignal.rollback(settings, spark, to=run_id)
    expected = stored_answers()
    optimize(output, ["reputations"])
    publish_again(spark, settings, "killed", only=["reputations"])
    age(spark, output, 30)
    vacuum(spark, output, ["reputations"])
    assert stored_answers() == expected

    # Restoring the published run defines the functions on today's versions, which last as long again.
    gigsignal.rollback(settings, spark, to=run_id)
    age(spark, output, 30)
    vacuum(spark, output, ["reputations"])
    assert stored_answers() == expected
