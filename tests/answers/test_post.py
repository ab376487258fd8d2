import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from gigsignal.answers.post import explain_post
from gigsignal.errors import GigsignalError


def test_contributions_add_up_to_the_gap_behind_the_published_probabilities(published, posts):
    for post_id in posts.groupby("price_type").tail(3).index:
        answer = explain_post(published, post_id)
        logs = np.log(answer.bids.probability)
        totals = answer.contributions.groupby("contractor_id").contribution.sum()[answer.bids.contractor_id]
        np.testing.assert_allclose(totals, logs - logs.mean(), atol=1e-4)
        np.testing.assert_allclose(totals, answer.bids.utility_gap, atol=1e-12)


def test_an_invitation_raises_the_bid_that_has_it(published, posts):
    features = published.table("bid_features", post_id=list(posts.index))
    only_invited = features[features.groupby("post_id").invited.transform("sum") == 1].query("invited == 1")
    bid = only_invited.sort_values("post_id").iloc[-1]
    parts = (
        explain_post(published, bid.post_id).contributions.query("attribute == 'invited'").set_index("contractor_id")
    )
    assert parts.value[bid.contractor_id] == 1
    assert parts.contribution[bid.contractor_id] > 0 > parts.contribution.drop(bid.contractor_id).mean()


def test_the_text_names_every_bidder_and_spells_out_control_characters(published, posts):
    answer = explain_post(published, posts.query("size <= 20 and hires == 1").index[-1])
    post = answer.post.copy()
    post["category"] = "Web\x1b[2J\nPost 9"
    text = replace(answer, post=post).render()
    assert all(bidder in text for bidder in answer.bids.contractor_id)
    assert text.count("(hired)") == 1
    assert r"Web\x1b[2J\nPost 9" in text


def test_a_lone_bid_is_certain(published):
    answer = explain_post(published, published.table("pools").query("size == 1").post_id.min())
    assert answer.bids.utility_gap.tolist() == [0]
    assert "100.0%" in answer.render()


def test_it_works_without_reputations_but_not_without_a_hiring_model_or_the_post(published, posts, without):
    answer = explain_post(without("reputation"), posts.index[0])
    assert answer.bids.expected_rating.isna().all()
    assert "evidence" not in answer.render()
    with pytest.raises(GigsignalError, match="no hiring model"):
        explain_post(without("hiring"), posts.index[0])
    with pytest.raises(GigsignalError, match="no post '0100"):
        explain_post(published, f"0{posts.index[0]}")


def test_answers_import_nothing_heavy():
    code = (
        "import sys, gigsignal.answers.post, gigsignal.answers.contractor, gigsignal.answers.advice;"
        "print(*{'torch', 'pyspark', 'sklearn', 'numba', 'matplotlib', 'scipy'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
