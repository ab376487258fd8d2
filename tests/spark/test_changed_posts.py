import pandas as pd

from gigsignal.spark.changed_posts import ChangedPosts
from gigsignal.spark.delta import DeltaTables
from gigsignal.spark.tables import Namespace, Table
from outputs import latest_rows

TABLE = Table("t", "post", {"post_id": ("string", "."), "posted_at": ("timestamp", "."), "night": ("int", ".")})


def test_only_the_changed_spans_are_written_unless_somebody_else_has_written(spark, tmp_path):
    times = pd.date_range("2020-01-01", periods=64, freq="D", tz="UTC")
    first = pd.DataFrame({"post_id": map(str, range(64)), "posted_at": times, "night": 0})
    delta, posts = DeltaTables(spark, Namespace(str(tmp_path))), spark.createDataFrame(first)
    base = delta.write(TABLE, posts.repartitionByRange(4, "posted_at")).version
    # Post 63 is corrected and loses its time, post 62 is deleted, and post 64 is new.
    rows = pd.DataFrame({"post_id": ["63", "64"], "posted_at": [pd.NaT, times[-1]], "night": 1})
    changed = ChangedPosts.among(spark.createDataFrame(pd.concat([first[62:], rows])), posts, bids=400_000)
    expected = pd.concat([first[:62], rows]).set_index("post_id").night.to_dict()

    def amend():
        delta.amend(TABLE, *changed.merged(delta.read("t", base), spark.createDataFrame(rows)), base)
        assert latest_rows(tmp_path / "t").set_index("post_id").night.to_dict() == expected
        return len(set(delta.read("t").inputFiles()) & set(delta.read("t", base).inputFiles()))

    assert amend() == 3
    delta.write(TABLE, posts.limit(1), replacing=[])
    assert amend() == 0
