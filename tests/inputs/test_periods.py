import pytest

from gigsignal.inputs.periods import with_period


def test_periods_follow_time_and_keep_their_sizes_with_undated_posts_and_a_very_busy_day(spark):
    day = "CASE WHEN id < 1000 THEN NULL WHEN id < 5000 THEN 50 ELSE id % 200 END"
    posts = spark.range(10_000).selectExpr("string(id) AS post_id", f"timestamp_seconds(86400 * {day}) AS posted_at")
    placed = with_period(posts, 10).selectExpr("_period", "coalesce(unix_seconds(posted_at), -1) AS time").toPandas()
    periods = placed.groupby("_period").time.agg(["size", "min", "max"])
    assert periods.index.tolist() == list(range(10))
    assert periods["size"].tolist() == pytest.approx([10_000 / 9.5] * 9 + [10_000 / 19], rel=0.1)
    assert (periods["min"].to_numpy()[1:] >= periods["max"].to_numpy()[:-1]).all()
