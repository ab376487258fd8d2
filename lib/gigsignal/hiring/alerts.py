"""When the hiring model's figures have fallen by more than chance explains, or its input has drifted."""

import math
from collections.abc import Iterator

from gigsignal.hiring import drift
from gigsignal.hiring.blocks import LATEST, NEW
from gigsignal.models.track import Figures, Track, is_beyond_chance, margin_of_chance

_LEAD_KEPT = 0.5
"""Pools differ from the trial's in size and kind, so only a loss of half the lead on a random pick counts."""
_OVERCONFIDENCE = 0.1
"""No model is exactly right, as a large market would prove every night. This share of the promised hits may fail."""
_REMEDY = "Check that the hires are exported as before. If they are, train again with `gigsignal run`."


def alerts(track: Track) -> Iterator[str]:
    expected, live = track.expected("pools"), track.live("pools")
    # An export may show a pool only once it has closed, so that nothing was ever published for it while it was open.
    judged = {
        f"pools that closed {live.since if live else ''}, as they were published": live,
        "pools that closed since the last run": track.figures(LATEST, "pools"),
        "pools that closed since training": track.figures(NEW, "pools"),
    }
    faults = (_fault(figures, expected, which) for which, figures in judged.items() if figures)
    if fault := next(filter(None, faults), None):
        yield f"{fault} {_REMEDY}"
    if (bids := track.figures(LATEST, "bids_compared")) and bids.cases >= drift.FEWEST_BIDS:
        # Bids on one post share its price level and its skills, so it is the posts that count.
        noise = margin_of_chance(1, bids.of("drift", "posts_compared"))
        if moves := drift.moves(bids.values["drift"].to_dict(), noise):
            yield (
                f"The input has drifted. The {bids.cases:,} bids since the last run differ from the latest ones in "
                f"training: {'; '.join(moves)}. Check the export. If the market has changed, train again."
            )


def _fault(figures: Figures, expected: Figures | None, which: str) -> str | None:
    chance, lead = figures.of("chance", "top_1"), figures.of("chance", "top_1_lead")
    hits = chance + lead
    said = f"In {figures.cases:,} {which}, its first choice was the hire in {hits:.1%}"
    usual = expected.of("chance", "top_1_lead") if expected else 0
    if usual > 0 and _falls_short(hits, min(chance + _LEAD_KEPT * usual, 1), figures.cases):
        return (
            f"The hiring model's accuracy has fallen. {said}, against {chance:.1%} for a random pick. On held-out "
            f"pools it led that by {100 * usual:.1f} points."
        )
    promised = float(figures.values.xs("expected_top_1", level=1).mean())
    if _falls_short(hits, (1 - _OVERCONFIDENCE) * promised, figures.cases):
        return f"The hiring model's probabilities are too sure. {said}, where they promised {promised:.1%}."
    return None


def _falls_short(share: float, least: float, cases: int) -> bool:
    return is_beyond_chance(least - share, math.sqrt(least * (1 - least)), cases)
