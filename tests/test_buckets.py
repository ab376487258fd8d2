import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from gigsignal.spark.buckets import HASH, PIECES, Buckets, keyed
from gigsignal.spark.parallel import partition_each


@pytest.mark.parametrize("in_files", [False, True])
def test_a_bucket_has_every_row_of_its_keys_from_frames_and_pieces_alike(spark, tmp_path, in_files):
    buckets = Buckets(7, str(tmp_path / "pieces [1]") if in_files else None)
    numbers = spark.range(1000, numPartitions=3).selectExpr("id", "string(id % 50) AS key", "xxhash64(key) AS again")

    def cut_again(rows):
        yield buckets.cut("left", pa.table({"key": rows["key"], "id": rows["id"], HASH: rows["again"]}))

    def count(left, right, nothing):
        assert nothing.column_names == ["id", "key", "again", HASH]
        for side in (left, right):
            yield from side.group_by("key").aggregate([("id", "sum")]).select(["key", "id_sum"]).to_batches()
        assert set(left["key"].to_pylist()) == set(right["key"].to_pylist())

    pieces, right = buckets.map(cut_again, PIECES, rows=keyed(numbers, "id")), keyed(numbers, "key")
    sums = buckets.map(count, "key string, id_sum long", pieces, right=right, nothing=right.limit(0))
    assert sorted(map(tuple, sums.collect())) == sorted(
        [(str(key), sum(range(key, 1000, 50))) for key in range(50)] * 2
    )
    assert any(tmp_path.iterdir()) == in_files


def test_a_column_without_values_arrives_with_its_type(spark):
    def types(rows):
        yield pa.record_batch({"type": [str(rows["blank"].type)], "nulls": [rows["blank"].null_count]})

    rows = keyed(spark.range(3).selectExpr("id", "double(NULL) AS blank"), "id")
    assert tuple(Buckets(1).map(types, "type string, nulls long", rows=rows).first()) == ("double", 3)


def test_pieces_stay_large_however_many_rows_there_are():
    assert [Buckets.for_rows(rows).count for rows in (0, 20_000_000, 2_000_000_000)] == [2, 80, 1000]


def test_each_group_gets_a_partition_of_its_own(spark):
    placed = partition_each(spark.range(40), F.col("id"), 40).select(F.spark_partition_id())
    assert sorted(row[0] for row in placed.collect()) == list(range(40))
