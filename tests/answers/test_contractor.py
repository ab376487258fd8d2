import numpy as np
import pandas as pd
import pytest

from gigsignal.answers.contractor import explain_contractor
from gigsignal.answers.expertise import expertise
from gigsignal.errors import GigsignalError


@pytest.fixture(scope="module")
def busiest(published):
    return published.table("task_predictions").contractor_id.value_counts().sort_index().idxmax()


@pytest.fixture(scope="module")
def newcomer(published):
    return min(set(published.table("bid_scores").contractor_id) - set(published.table("reputations").contractor_id))


def test_the_history_is_the_inputs_ratings_and_its_changes_lead_from_entry_to_the_last(published, simulated, busiest):
    answer = explain_contractor(published, busiest)
    contracts = pd.read_parquet(simulated / "contracts.parquet").query(f"contractor_id == {busiest}")
    given = contracts.dropna(subset="rating").sort_values("rated_at")
    entry = published.table("competencies").set_index("competency_id").entry_rating
    for competency_id, rows in answer.history.groupby("competency_id"):
        assert rows.post_id.tolist() == given.post_id.astype(str).tolist()
        assert entry[competency_id] + rows.change.sum() == pytest.approx(rows.expected_rating.iloc[-1])
    assert answer.competencies.evidence.sum() == pytest.approx(len(given))


def test_the_text_has_each_competency_and_the_contract_that_moved_its_own_most(published, busiest):
    answer = explain_contractor(published, busiest)
    own = answer.history.query("weight > 0.5")
    assert own.post_id[own.change.abs().idxmax()] in answer.render()
    assert all(label in answer.render() for label in answer.competencies.label)


def test_a_bidder_without_a_rating_is_a_newcomer_and_anybody_else_is_unknown(published, newcomer, without):
    answer = explain_contractor(published, newcomer)
    assert sorted(answer.competencies.expected_rating) == sorted(published.table("competencies").entry_rating)
    assert "no rated contract yet" in answer.render()
    with pytest.raises(GigsignalError, match="'nobody' has no bid and no rated contract"):
        explain_contractor(published, "nobody")
    with pytest.raises(GigsignalError, match="no reputation model"):
        explain_contractor(without("reputation"), newcomer)


def test_a_newcomers_expertise_is_what_the_run_predicted_for_first_contracts(published, newcomer):
    firsts = published.table("task_predictions").query("earlier_tasks == 0").sort_values("post_id").tail(4)
    for contract in firsts.merge(published.table("pools"), on="post_id").itertuples():
        (row,) = expertise(published, contract.skills, [newcomer]).itertuples()
        figures = (row.expected_rating, row.score, row.uncertainty, row.evidence)
        assert figures == pytest.approx((contract.expected_rating, contract.score, contract.uncertainty, 0))


def test_expertise_ranks_everybody_whatever_the_spelling_and_names_unknown_skills(published):
    plain, spelled = expertise(published, ["php", "seo"]), expertise(published, [" PHP", "Seo", "php", "", "Yodel"])
    assert spelled.unknown_skills[0] == ["yodel"]
    pd.testing.assert_frame_equal(plain.drop(columns="unknown_skills"), spelled.drop(columns="unknown_skills"))
    assert len(plain) == published.table("reputations").contractor_id.nunique()
    assert (np.diff(plain.score) < 1e-8).all()
    assert expertise(published, ["yodel"]).expected_rating.equals(expertise(published, []).expected_rating)
