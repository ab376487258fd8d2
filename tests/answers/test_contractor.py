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
        figures = (row.score, row.uncertainty, row.evidence, row.skill_contracts)
        assert figures == pytest.approx((contract.score, contract.uncertainty, 0, 0))


def test_expertise_ranks_everybody_whatever_the_spelling_and_names_unknown_skills(published):
    plain, spelled = expertise(published, ["php", "seo"]), expertise(published, [" PHP", "Seo", "php", "", "Yodel"])
    assert spelled.unknown_skills[0] == ["yodel"]
    pd.testing.assert_frame_equal(plain.drop(columns="unknown_skills"), spelled.drop(columns="unknown_skills"))
    assert len(plain) == len(expertise(published, [])) == published.table("reputations").contractor_id.nunique()
    with pytest.raises(GigsignalError, match=r"No skill is known as 'pyton'\. Did you mean 'python'"):
        expertise(published, ["Pyton"])


def test_a_contract_that_asked_for_several_of_the_skills_counts_once(published, simulated):
    contracts, posts = (pd.read_parquet(simulated / f"{name}.parquet") for name in ("contracts", "posts"))
    asking = posts[posts.skills.str.lower().str.split("|").map(lambda skills: bool({"php", "mysql"} & set(skills)))]
    counts = contracts.dropna(subset="rating").merge(asking).contractor_id.astype(str).value_counts()
    ranking = expertise(published, ["php", "mysql"]).set_index("contractor_id")
    assert ranking.skill_contracts[: len(counts)].to_dict() == counts.to_dict()
    assert counts.sum() < published.table("skill_reputations", skill=["php", "mysql"]).contracts.sum()


def test_each_skill_in_an_explanation_has_the_figures_of_expertise(published, busiest):
    answer, figures = (
        explain_contractor(published, busiest),
        ["expected_rating", "cautious_rating", "score", "uncertainty"],
    )
    for _, shown in answer.skills.head(3).iterrows():
        ranked = expertise(published, [shown.skill], [busiest]).iloc[0]
        assert [*shown[figures], shown.contracts] == pytest.approx([*ranked[figures], ranked.skill_contracts])
        assert shown.skill in answer.render()


def test_the_typical_active_contractor_scores_a_half(published):
    rows = published.table("reputations")
    assert rows.score[rows.last_task_at > rows.last_task_at.max() - pd.Timedelta(days=365)].mean() == pytest.approx(
        0.5, abs=0.06
    )
