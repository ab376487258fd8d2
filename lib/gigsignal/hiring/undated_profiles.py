"""How much of the accuracy rests on profiles that may have changed since the bid, because they have no date."""

from collections.abc import Collection

import pandas as pd

from gigsignal.inputs.funnel import Funnel
from gigsignal.models.results import Rows
from gigsignal.numerics.bootstrap import interval
from gigsignal.settings.attributes import is_from_profile


def count_undated(funnel: Funnel, attributes: Collection[str]) -> int:
    """The profiles without `valid_from`, if the model reads profiles."""
    profiles = funnel.tables.get("contractors")
    return profiles.used - profiles.values["valid_from"] if profiles and any(map(is_from_profile, attributes)) else 0


def reliance(tallies: pd.DataFrame, funnel: Funnel, undated: int) -> tuple[Rows, str]:
    """Rows of `metrics` for the model `without_profiles`, and a note that gives them in words."""
    note = (
        f"{undated:,} of {funnel.tables['contractors'].used:,} profiles have no valid_from, so they may have changed "
        "since the bid, and even because of its hire. "
    )
    if tallies.empty:
        return [], note + "No pools are held out, so how much of the accuracy rests on them is not known."
    split = "test" if (tallies.part == "test").any() else "validation"
    sums = tallies[tallies.part == split][["top_1", "top_1_with", "pools"]].to_numpy()
    without = interval(sums, lambda totals: totals[0] / totals[2])
    lead, low, high = interval(sums, lambda totals: (totals[1] - totals[0]) / totals[2])
    rows = [
        {"model": "without_profiles", "split": split, "metric": metric, "value": value, "low": low, "high": high}
        for metric, (value, low, high) in {"top_1": without, "top_1_lead": (lead, low, high)}.items()
    ]
    margin = f" (95% interval {100 * low:.1f} to {100 * high:.1f} points)" if low < high else ""
    share = f"{100 * lead:.1f} points of that accuracy rest" if lead > 0 else "none of that accuracy rests"
    return rows, note + (
        f"With every profile hidden, the first choice is the hire in {without[0]:.1%} of {split} pools, against "
        f"{without[0] + lead:.1%}. So {share} on profiles{margin}."
    )
