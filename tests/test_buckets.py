import pyarrow as pa
from pyspark.sql import functions as F

from gigsignal.buckets import PIECES, Buckets
from gigsignal.parallel import partition_each


def test_a_bucket_has_every_row_of_its_keys_from_frames_and_pieces_alike(spark):
    buckets = Buckets(7)
    numbers = spark.range(1000, numPartitions=3).selectExpr("id", "string(id % 50) AS key", "xxhash64(key) AS again")

    def cut_again(rows):
        yield buckets.cut("left", pa.table({"key": rows["key"], "id": rows["id"], "hash": rows["again"]}))

    def count(left, right, nothing):
        assert nothing.column_names == ["id", "key", "again", "hash"]
        for side in (left, right):
            yield from side.group_by("key").aggregate([("id", "sum")]).select(["key", "id_sum"]).to_batches()
        assert set(left["key"].to_pylist()) == set(right["key"].to_pylist())

    pieces = buckets.map(cut_again, PIECES, "id", rows=numbers)
    sums = buckets.map(count, "key string, id_sum long", "key", pieces, right=numbers, nothing=numbers.limit(0))
    assert sorted(map(tuple, sums.collect())) == sorted(
        [(str(key), sum(range(key, 1000, 50))) for key in range(50)] * 2
    )


def test_each_group_gets_a_partition_of_its_own(spark):
    placed = partition_each(spark.range(40), F.col("id"), 40).select(F.spark_partition_id())
    assert sorted(row[0] for row in placed.collect()) == list(range(40))
