"""The published invitations, and the ways to read them."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pyspark.errors import PySparkException

import gigsignal
from gigsignal.matching.kind import Matching
from gigsignal.matching.suggestions import within_limit
from gigsignal.models.kind import FunctionContext
from outputs import BID, figure, read_market


@pytest.fixture(scope="module")
def invitations(published):
    return published.table("invitations").sort_values(["post_id", "rank"], ignore_index=True)


@pytest.fixture(scope="module")
def query(spark, published):
    settings = gigsignal.load_settings(output=published.place.folder)
    gigsignal.register(settings, spark, ["invite", "openings", "shortlist"])
    return lambda text, **values: spark.sql(text, values).toPandas()


def test_each_open_post_has_twenty_people_who_have_not_bid(published, invitations):
    pools, posts = published.table("pools"), invitations.groupby("post_id")
    assert set(invitations.post_id) == set(pools.post_id[pools.is_open])
    assert all(own["rank"].tolist() == list(range(1, 21)) for _, own in posts)
    assert posts.probability.is_monotonic_decreasing.all()
    assert invitations.merge(published.table("bid_scores"), on=BID).empty
    assert invitations.reason.str.fullmatch(r"(\d+ (hire|bid)|Lists).*\. (Last|No) bid.*\.").all()


def test_the_expected_rating_is_the_expertise_in_the_posts_skills(published, invitations):
    for post_id, own in list(invitations.groupby("post_id"))[:3]:
        skills = published.table("pools", post_id=[post_id]).skills.item()
        expertise = gigsignal.expertise(published, skills, list(own.contractor_id)).set_index("contractor_id")
        np.testing.assert_allclose(own.expected_rating, expertise.expected_rating[own.contractor_id], rtol=1e-9)


def test_the_trial_and_the_spread_are_reported_and_the_model_names_nobody(published, invitations, simulated):
    model = published.table("models", model_id=[published.run.model_id("matching")]).iloc[0]
    assert figure(published, "most_hired", "hire_in_10_lead", "forward").low > 0
    loads = invitations.contractor_id.value_counts()
    for metric, value in {
        "contractors_invited": len(loads),
        "most_for_one_contractor": loads.max(),
        "share_to_ten_most_invited": loads[:10].sum() / len(invitations),
    }.items():
        assert figure(published, model.family, metric, "open").value == pytest.approx(value)
    assert not any(f'"{person}"' in model.parameters for person in read_market(simulated)["contractors"].contractor_id)
    assert "share that goes to newcomers" in Path(published.place.folder, "report.html").read_text()


def test_sql_and_python_give_the_same_answers(query, published, invitations):
    post_id, contractor_id = invitations.post_id[0], invitations.contractor_id.mode()[0]
    for name, asked in {"invite": post_id, "openings": contractor_id}.items():
        in_python = getattr(gigsignal, name)(published, int(asked))
        assert len(in_python) == (invitations[BID] == asked).any(axis=1).sum()
        pd.testing.assert_frame_equal(query(f"SELECT * FROM {name}(:id)", id=asked), in_python)


def test_an_unknown_id_is_an_error_and_a_known_one_may_have_no_rows(query, published, invitations):
    closed = published.table("pools").query("not is_open").post_id.iloc[0]
    idle = min(set(published.table("bid_scores").contractor_id) - set(invitations.contractor_id))
    assert gigsignal.invite(published, closed).empty
    assert gigsignal.openings(published, idle).empty
    assert query("SELECT * FROM invite(:post) UNION ALL SELECT * FROM openings(:who)", post=closed, who=idle).empty
    for name in ("invite", "openings"):
        with pytest.raises(gigsignal.GigsignalError, match=r"has no .* it's"):
            getattr(gigsignal, name)(published, "it's")
    for name in ("invite", "openings", "shortlist"):
        with pytest.raises(PySparkException, match=r"has no .* it's"):
            query(f"SELECT count(*) FROM {name}(:id)", id="it's")


def test_an_output_without_the_model_says_so(spark):
    spark.sql(f"CREATE OR REPLACE TEMPORARY {Matching().define('invite', 'absent', FunctionContext({}, None, 1, {}))}")
    with pytest.raises(PySparkException, match="no matching model"):
        spark.sql("SELECT * FROM absent('1')").collect()


def test_a_limit_gives_each_contractor_their_best_posts(spark, invitations):
    kept = within_limit(spark.createDataFrame(invitations), limit=2, top=20).toPandas()
    loads = invitations.contractor_id.value_counts()
    assert kept.contractor_id.value_counts().to_dict() == loads.clip(upper=2).to_dict()
    before = kept[BID].merge(invitations).groupby("contractor_id")["rank"].agg(sorted)
    assert before.equals(invitations.groupby("contractor_id")["rank"].agg(lambda ranks: sorted(ranks)[:2]))
    assert (kept.groupby("post_id")["rank"].agg(lambda ranks: sorted(ranks) == list(range(1, len(ranks) + 1)))).all()


def test_the_audit_refuses_gaps_and_forgetting_leaves_none(spark, published, invitations):
    market = SimpleNamespace(funnel=published.run.row_counts)
    tables, person = {"invitations": spark.createDataFrame(invitations)}, invitations.contractor_id[0]
    others = invitations[invitations.contractor_id != person].reset_index(drop=True)
    assert not all(Matching().audit({"invitations": spark.createDataFrame(others)}, market).values())
    after = Matching().after_forgetting(tables, [person])["invitations"].orderBy("post_id", "rank").toPandas()
    pd.testing.assert_frame_equal(
        after, others.assign(rank=others.groupby("post_id").cumcount() + 1), check_dtype=False
    )
