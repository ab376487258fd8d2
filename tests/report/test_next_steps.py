from dataclasses import replace

import pytest

from gigsignal.report.model_report import model_report
from gigsignal.report.next_steps import Standing, next_steps
from gigsignal.report.page import Verdict


def standing(kind, trained, live=None):
    verdicts = (outcome and Verdict("", outcome, "", "", baseline="old rule") for outcome in (trained, live))
    return Standing(model_report(kind), *verdicts)


def actions(*standings, alerts=()):
    return [step.action for step in next_steps(standings, alerts)]


@pytest.mark.parametrize(
    ("trained", "live", "action", "words"),
    [
        ("better", None, "Try the shortlists with some employers", "`shortlist`"),
        ("better", "unclear", "Try the shortlists with some employers", "do not confirm"),
        ("better", "worse", "Do not rely on the reputations for now", "the old rule did better"),
        ("unclear", "better", "Use the reputations", "beat the old rule"),
        ("unclear", None, "Do not count on a gain from the reputations yet", "from the old rule"),
        ("worse", "unclear", "Expect no gain from the reputations", "The old rule did better"),
        ("untested", None, "Test the reputations before you use them", "not been measured"),
    ],
)
def test_the_step_follows_from_the_verdicts(trained, live, action, words):
    step = next_steps([standing("reputation", trained, live)], [])[0]
    assert step.action == action
    assert words in step.text


@pytest.mark.parametrize(
    ("alert", "answers"),
    [
        ("The hiring model's probabilities are too sure.", "the chances of a hire"),
        ("The input has drifted.", "the chances of a hire"),
        ("The reputations are too low, by 0.3.", "the reputations"),
        ("The invitations' accuracy has fallen.", "the invitations"),
    ],
)
def test_an_alert_holds_back_its_own_model_and_comes_first(alert, answers):
    winners = [standing(kind, "better", "better") for kind in ("hiring", "reputation", "matching")]
    first, *others = actions(*winners, alerts=[alert])
    assert first == f"Do not rely on {answers} for now"
    assert [action.split()[0] for action in others] == ["Use", "Use"]


def test_a_kind_without_advice_has_no_step_but_its_alert_has():
    plain = standing("hiring", "better")
    plain = replace(plain, report=replace(plain.report, advice=None))
    assert actions(plain) == []
    assert actions(plain, alerts=["Bids have stopped."]) == ["Deal with the alerts first"]


def test_nightly_scoring_is_advised_only_for_a_winner_without_live_results():
    assert actions(standing("hiring", "better"))[-1] == "Score every night"
    assert "Score every night" not in actions(standing("hiring", "better", "unclear"))
    assert "Score every night" not in actions(standing("hiring", "worse"))
