import pytest

import gigsignal
from gigsignal.errors import SettingsError
from gigsignal.spark import storage
from gigsignal.spark.session import read_option, spark_session, with_options


@pytest.mark.parametrize(
    ("given", "for_python", "for_spark"),
    [
        ("/data/a b", "/data/a b", "file:/data/a b"),
        ("file:///data/", "/data", "file:/data"),
        ("s3a://bucket/data/", "s3://bucket/data", "s3a://bucket/data"),
        ("abfss://box@store.example/data/", "abfs://box@store.example/data", "abfss://box@store.example/data"),
        ("gs://bucket/data", "gs://bucket/data", "gs://bucket/data"),
        ("hdfs:///data/", "hdfs:///data", "hdfs:///data"),
        ("/Volumes/main/data", "/Volumes/main/data", "dbfs:/Volumes/main/data"),
        ("/dbfs/data", "/dbfs/data", "dbfs:/data"),
        ("dbfs:/data", "/dbfs/data", "dbfs:/data"),
    ],
)
def test_a_location_on_databricks_is_spelled_for_each_side(monkeypatch, given, for_python, for_spark):
    monkeypatch.setenv("DATABRICKS_RUNTIME_VERSION", "17.3")
    location = storage.absolute(given)
    assert (storage.python_url(location), storage.spark_url(location)) == (for_python, for_spark)


@pytest.mark.parametrize("location", ["file://server/data", "file:data"])
def test_a_file_uri_that_is_not_a_local_path_is_refused(location):
    with pytest.raises(SettingsError, match="not a path on this machine"):
        storage.absolute(location)


def test_a_plain_path_is_local_whatever_sparks_default_file_system(spark, tmp_path):
    (tmp_path / "bids.csv").write_text("post_id,contractor_id,hired,price\n1,a,1,5\n1,b,0,6\n")
    with with_options(spark, {"fs.defaultFS": "viewfs://elsewhere/"}):
        assert gigsignal.check(gigsignal.load_settings(input=tmp_path), spark).tables["bids"].used == 2


def test_a_work_folder_that_only_python_can_see_is_refused(spark, tmp_path):
    (tmp_path / "bids.csv").write_text("post_id,contractor_id\n1,a\n")
    settings = gigsignal.load_settings(input=tmp_path, output=tmp_path / "out", work_dir="memory://work")
    with pytest.raises(SettingsError, match="Spark does not find what Python wrote to memory://work"):
        gigsignal.run(settings, spark)


def test_a_callers_session_is_changed_only_in_what_results_depend_on_and_only_meanwhile(spark):
    theirs = {"spark.sql.session.timeZone": "Asia/Tokyo", "spark.sql.execution.arrow.maxBytesPerBatch": "1000000"}
    with with_options(spark, theirs):
        before = spark.conf.getAll
        with spark_session(spark=spark):
            assert dict(spark.conf.getAll.items() - before.items()) == {"spark.sql.session.timeZone": "UTC"}
        assert spark.conf.getAll == before
    assert not any("Checksum" in key for key in before)


def test_a_setting_that_spark_refuses_does_not_keep_the_others_from_being_set(spark):
    with with_options(spark, {"spark.sql.warehouse.dir": "fixed", "spark.sql.session.timeZone": "Asia/Tokyo"}):
        assert read_option(spark, "spark.sql.warehouse.dir") != "fixed"
        assert read_option(spark, "spark.sql.session.timeZone") == "Asia/Tokyo"
    assert read_option(spark, "spark.task.resource.gpu.amount") is None
