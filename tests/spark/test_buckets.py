import pyarrow as pa
from pyspark.sql import functions as F

from gigsignal.spark.buckets import bucket_count, hash_bucket, map_bucket_pairs, spread


def test_a_bucket_has_every_row_of_its_keys_from_both_frames_after_one_shuffle_of_each(spark):
    left = spark.range(1000, numPartitions=3).selectExpr("id", "string(id % 50) AS key")
    right = spark.range(10).selectExpr("string(id) AS key", "double(NULL) AS blank")

    def total(left, right):
        assert right["blank"].type == pa.float64()
        assert set(right["key"].to_pylist()) == {key for key in left["key"].to_pylist() if int(key) < 10}
        return left.group_by("key").aggregate([("id", "sum")])

    sums = map_bucket_pairs(total, "key string, id_sum long", (left, right), hash_bucket("key", 7), 7)
    assert dict(sums.collect()) == {str(key): sum(range(key, 1000, 50)) for key in range(50)}
    sums.createOrReplaceTempView("sums")
    assert spark.sql("EXPLAIN SELECT * FROM sums").first()[0].count("Exchange") == 2


def test_buckets_grow_once_there_are_very_many_rows():
    assert [bucket_count(rows) for rows in (0, 20_000_000, 2_000_000_000)] == [2, 80, 1000]


def test_buckets_are_spread_over_as_many_tasks(spark):
    tasks = {row[0] for row in spread(spark.range(40), F.col("id"), 40).select(F.spark_partition_id()).collect()}
    assert len(tasks) >= (32 if spark.version.startswith("4.0") else 40)
