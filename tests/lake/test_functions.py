from copy import copy

import pandas as pd
import pytest

import gigsignal
from gigsignal.models.kind import FunctionContext
from gigsignal.reputation.ranking_sql import definition

FIGURES = ["contractor_id", "rank", "expected_rating", "cautious_rating", "score", "evidence", "skill_contracts"]


@pytest.fixture(scope="module")
def query(spark, published):
    gigsignal.register(gigsignal.load_settings(output=published.place.folder), spark, ["expertise", "shortlist"])
    return lambda text, **values: spark.sql(text, values).toPandas()


def assert_same_figures(in_sql, in_python, columns):
    pd.testing.assert_frame_equal(in_sql[columns], in_python[columns], rtol=1e-9, check_dtype=False)
    assert in_sql["rank"].tolist() == list(range(1, len(in_sql) + 1))
    assert (in_sql.skill_contracts > 0).is_monotonic_decreasing
    assert all(
        rows.round(8).is_monotonic_decreasing for _, rows in in_sql.cautious_rating.groupby(in_sql.skill_contracts > 0)
    )


@pytest.mark.parametrize(
    ("skills", "unknown"),
    [([" PHP", "php", "MySQL", "Logo\N{NO-BREAK SPACE}Design", "it's new"], ["it's new"]), ([""], [])],
)
def test_expertise_in_sql_equals_python_and_names_unknown_skills(query, published, skills, unknown):
    in_sql = query("SELECT * FROM expertise(:skills)", skills=skills)
    assert_same_figures(in_sql, gigsignal.expertise(published, skills), [*FIGURES, "uncertainty"])
    assert list(in_sql.unknown_skills[0]) == unknown


def test_an_alias_is_its_skill_and_a_misspelling_ranks_nobody(spark, query, published):
    assert query("SELECT * FROM expertise(array('Pyton'))").empty
    aliased = copy(published)
    aliased.run = published.run.model_copy(update={"settings": {"inputs": {"skill_aliases": {"p'h\\p;{}": "php"}}}})
    tables = {name: published.place.identifier(name) for name in published.run.table_versions}
    context = FunctionContext(tables, aliased.run.reputation_model_id, 2, aliased.run.skill_aliases)
    spark.sql(f"CREATE OR REPLACE TEMPORARY {definition('expertise', 'expertise', context)}")
    in_sql = query("SELECT * FROM expertise(:skills)", skills=["P'H\\P;{}", "php"])
    assert_same_figures(in_sql, gigsignal.expertise(published, ["php"]), FIGURES)
    assert_same_figures(in_sql, gigsignal.expertise(aliased, ["P'H\\P;{}"]), FIGURES)


def test_a_shortlist_has_every_bidder_and_newcomers_without_evidence(query, published):
    bids, rated = published.table("bid_scores"), set(published.table("reputations").contractor_id)
    post_id = bids[~bids.contractor_id.isin(rated)].sort_values(["pool_size", "post_id"]).post_id.iloc[-1]
    pool = bids[bids.post_id == post_id]
    in_sql = query("SELECT * FROM shortlist(:post)", post=post_id)
    skills = list(published.table("pools", post_id=[post_id]).skills.item())
    in_python = gigsignal.expertise(published, skills, list(pool.contractor_id)).merge(
        pool[["contractor_id", "probability"]]
    )
    assert_same_figures(in_sql, in_python, [*FIGURES, "probability"])
    newcomers = in_sql[~in_sql.contractor_id.isin(rated)]
    assert (newcomers[["evidence", "skill_contracts"]] == 0).all(axis=None)
    assert not in_sql.unknown_skills.map(len).any()
    assert (newcomers.score > 0).all()
