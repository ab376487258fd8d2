"""What a table's owner adds to it: columns, constraints, properties and files."""

import pytest
from deltalake import DeltaTable

from gigsignal.errors import PublishError
from gigsignal.lake.forget import search
from gigsignal.lake.tables import RESULTS
from gigsignal.spark.delta import DeltaTables
from gigsignal.spark.delta_files import erase_old_versions
from gigsignal.spark.delta_properties import changed_properties, first_properties
from gigsignal.spark.session import with_options
from gigsignal.spark.tables import Namespace, Table
from outputs import latest_rows

FEATURES = RESULTS["bid_features"]


def test_columns_values_and_constraints_outlast_a_write_that_drops_an_extra_feature(spark, tmp_path):
    tables = DeltaTables(spark, Namespace(str(tmp_path)))
    identifier = tables.place.identifier(FEATURES.name)
    tables.write(FEATURES, spark.sql("SELECT '1' AS post_id, 2.0D AS age"))
    spark.sql(f"ALTER TABLE {identifier} ADD COLUMN note STRING COMMENT 'Ours'")
    spark.sql(f"ALTER TABLE {identifier} ADD CONSTRAINT known CHECK (post_id < '5')")
    DeltaTable(tmp_path / FEATURES.name).update({"note": "'seen'"})

    tables.write(FEATURES, spark.sql("SELECT explode(array('1', '2')) AS post_id"))
    rows = latest_rows(tmp_path / FEATURES.name)
    assert rows.set_index("post_id").note.to_dict() == {"1": "seen", "2": None}
    assert "age" not in rows
    assert tables.read(FEATURES.name).schema["note"].metadata["comment"] == "Ours"
    with pytest.raises(PublishError, match=r"bid_features in .* refuses this write: CHECK constraint known"):
        tables.write(FEATURES, spark.sql("SELECT '9' AS post_id"))
    with pytest.raises(PublishError, match="added column note"):
        tables.write(FEATURES, spark.sql("SELECT '1' AS post_id, 1.0D AS Note"))


def test_auto_compaction_is_not_taken_for_another_run(spark, tmp_path):
    tables = DeltaTables(spark, Namespace(str(tmp_path)))
    compacting = {"spark.databricks.delta.autoCompact.enabled": "true"}
    with with_options(spark, compacting | {"spark.databricks.delta.autoCompact.minNumFiles": "2"}):
        commit = tables.write(FEATURES, spark.range(4, numPartitions=2).selectExpr("string(id) AS post_id"))
    assert tables.operations(FEATURES.name, commit.version + 1) == {commit.version + 1: "OPTIMIZE"}


def test_keep_days_sets_the_retention_unless_the_owner_has():
    files, log = "delta.deletedFileRetentionDuration", "delta.logRetentionDuration"
    stored = first_properties(FEATURES, 60)
    assert (first_properties(FEATURES, None)[files], stored[files]) == ("interval 35 days", "interval 60 days")
    assert changed_properties(FEATURES, stored, None) == {}
    assert changed_properties(FEATURES, stored, 10)[files] == "interval 10 days"
    assert changed_properties(FEATURES, stored | {files: "interval 1 days"}, 10).keys() == {log, "gigsignal.keep_days"}


def test_a_table_with_no_column_to_describe_keeps_no_statistics():
    people = Table("people", "person", {"contractor_id": ("string", "")})
    assert first_properties(people, None)["delta.dataSkippingNumIndexedCols"] == "0"


def test_erasing_old_versions_spares_other_peoples_files_and_finds_what_a_killed_write_left(spark, tmp_path):
    tables, folder = (
        DeltaTables(spark, Namespace(f"{tmp_path}/out [it's] here")),
        tmp_path / "out [it's] here/bid_features",
    )
    tables.write(FEATURES, spark.sql("SELECT '1' AS post_id, 'ann' AS contractor_id"))
    (old,) = folder.glob("*.parquet")
    tables.write(FEATURES, spark.sql("SELECT '1' AS post_id, 'bob' AS contractor_id"))
    half_written = old.with_name(old.name.replace("part-0", "part-9"))
    half_written.write_bytes(old.read_bytes()[:-9])
    theirs = [folder / "notes.txt", folder / "exports" / old.name]
    for path in theirs:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")

    assert search(tables, [FEATURES], {"ann", "cy"}) == {FEATURES.name: {"ann"}}
    erase_old_versions(tables, [FEATURES])
    assert [path.exists() for path in (old, half_written, *theirs)] == [False, False, True, True]
    assert latest_rows(folder).contractor_id.tolist() == ["bob"]


@pytest.mark.slow
def test_a_catalog_table_on_storage_that_only_spark_reaches_is_searched_through_its_versions(spark, tmp_path):
    # To gigsignal this is remote storage. Hadoop serves it from the local disk.
    hadoop = spark.sparkContext._jsc.hadoopConfiguration()
    hadoop.set("fs.viewfs.mounttable.remote.link./data", tmp_path.as_uri())
    spark._jvm.org.apache.hadoop.fs.Path("viewfs://remote/").getFileSystem(hadoop)  # The catalog then finds it cached.
    spark.sql("CREATE SCHEMA remote LOCATION 'viewfs://remote/data/schema'")
    tables = DeltaTables(spark, Namespace(None, ("remote",)))
    for person in ("ann", "bob"):
        tables.write(FEATURES, spark.sql(f"SELECT '1' AS post_id, '{person}' AS contractor_id"))
    assert search(tables, [FEATURES], {"ann", "cy"}) == {FEATURES.name: {"ann"}}
    erase_old_versions(tables, [FEATURES])
    assert search(tables, [FEATURES], {"ann", "bob"}) == {FEATURES.name: {"bob"}}
