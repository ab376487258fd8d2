"""What to do next, as it follows from a run's verdicts and alerts."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from gigsignal.report.model_report import Advice, ModelReport
from gigsignal.report.page import Step, Verdict


@dataclass(frozen=True)
class Standing:
    """How a kind of model did in training, and since the last run."""

    report: ModelReport
    trained: Verdict
    live: Verdict | None = None
    has_model: bool = True


class _Urgency(IntEnum):
    MEND = 0
    USE = 1
    WAIT = 2


def next_steps(standings: Sequence[Standing], alerts: Sequence[str]) -> list[Step]:
    """A step for each kind that gives advice, the most urgent first."""
    advised = [(standing, advice) for standing in standings if (advice := standing.report.advice)]
    steps = [_step(standing, advice, alerts) for standing, advice in advised]
    known = tuple(words for _, advice in advised for words in advice.alerts)
    if not all(alert.startswith(known) for alert in alerts):
        steps.insert(0, (_Urgency.MEND, Step("Deal with the alerts first", "Each of them says what is wrong.")))
    if any(urgency == _Urgency.USE for urgency, _ in steps) and not any(standing.live for standing in standings):
        text = "This run has no live results. `gigsignal score` judges today's answers once their outcomes are known."
        steps.append((_Urgency.WAIT, Step("Score every night", text)))
    return [step for _, step in sorted(steps, key=lambda pair: pair[0])]


def _step(standing: Standing, advice: Advice, alerts: Sequence[str]) -> tuple[_Urgency, Step]:
    """An alert outweighs every verdict, and a clear live verdict outweighs the one from training."""
    answers, trained, live = advice.answers, standing.trained, standing.live
    remedy = f"Check {advice.depends_on} in the export. If they are sound, train again with `gigsignal run`."
    if not standing.has_model:
        text = "`gigsignal check` says whether the input has what they need. Once it does, do a `gigsignal run`."
        return _Urgency.WAIT, Step(f"Train a model for {answers}", text)
    if any(alert.startswith(advice.alerts) for alert in alerts):
        return _Urgency.MEND, Step(f"Do not rely on {answers} for now", f"An alert concerns them. {remedy}")
    if live and live.outcome == "worse":
        text = f"Since the last run, the {live.baseline} did better. {remedy}"
        return _Urgency.MEND, Step(f"Do not rely on {answers} for now", text)
    if live and live.outcome == "better":
        return _Urgency.USE, Step(f"Use {answers}", f"The model beat the {live.baseline} on new outcomes. {advice.how}")
    if trained.outcome == "better":
        unproven = " on held-out data, but live results do not confirm that yet" if live else ""
        return _Urgency.USE, Step(advice.action, f"The model beat the {trained.baseline}{unproven}. {advice.how}")
    if trained.outcome == "worse":
        text = f"The {trained.baseline} did better. Check {advice.depends_on}, and train again with more history."
        return _Urgency.MEND, Step(f"Expect no gain from {answers}", text)
    if trained.outcome == "unclear":
        text = f"This data cannot tell them from the {trained.baseline}. Train again when there is more history."
        return _Urgency.WAIT, Step(f"Do not count on a gain from {answers} yet", text)
    text = "They have not been measured on data that the model did not learn from. Their verdict says why."
    return _Urgency.WAIT, Step(f"Test {answers} before you use them", text)
