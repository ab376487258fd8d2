import pandas as pd
import pytest

import gigsignal

FIGURES = ["expected_rating", "score", "evidence"]


@pytest.fixture(scope="module")
def query(spark, published):
    gigsignal.register(gigsignal.load_settings(output=published.place.folder), spark, ["expertise", "shortlist"])
    return lambda text, **values: spark.sql(text, values).toPandas()


def assert_same_figures(in_sql, in_python, columns):
    left, right = (table.set_index("contractor_id").sort_index()[columns] for table in (in_sql, in_python))
    pd.testing.assert_frame_equal(left, right, rtol=1e-9)
    assert in_sql["rank"].tolist() == list(range(1, len(in_sql) + 1))
    assert in_sql.expected_rating.round(8).is_monotonic_decreasing


@pytest.mark.parametrize(
    ("skills", "unknown"), [([" PHP", "php", "Logo Design", "it's new"], ["it's new"]), (["x"], ["x"])]
)
def test_expertise_in_sql_equals_python_and_names_unknown_skills(query, published, skills, unknown):
    in_sql = query("SELECT * FROM expertise(:skills)", skills=skills)
    assert_same_figures(in_sql, gigsignal.expertise(published, skills), [*FIGURES, "uncertainty"])
    assert list(in_sql.unknown_skills[0]) == unknown


def test_a_shortlist_has_every_bidder_and_newcomers_without_evidence(query, published):
    bids, rated = published.table("bid_scores"), set(published.table("reputations").contractor_id)
    post_id = bids[~bids.contractor_id.isin(rated)].sort_values(["pool_size", "post_id"]).post_id.iloc[-1]
    pool = bids[bids.post_id == post_id]
    in_sql = query("SELECT * FROM shortlist(:post)", post=post_id)
    skills = list(published.table("pools", post_id=[post_id]).skills.item())
    in_python = gigsignal.expertise(published, skills, list(pool.contractor_id)).merge(pool, on="contractor_id")
    assert_same_figures(in_sql, in_python, [*FIGURES, "probability"])
    newcomers = in_sql[~in_sql.contractor_id.isin(rated)]
    assert (newcomers.evidence == 0).all()
    assert (newcomers.score > 0).all()
