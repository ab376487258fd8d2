"""Which model of a kind scores a run: the one just trained, or the one that is already published."""

from collections.abc import Callable
from dataclasses import replace

from gigsignal.models.results import Results
from gigsignal.models.stage import PublishedModel
from gigsignal.pipeline import console

_ROUNDING = 1e-6


def promote(
    kind: str, new: Results, published: Callable[[], PublishedModel | None], score: Callable[[PublishedModel], Results]
) -> Results:
    """The new model's results, unless it falls short of its baselines and the published model validated better."""
    if not new.flaw:
        return new
    earlier = published()
    if not earlier or (earlier.row["merit"] or 0) <= max(new.model["merit"], 0) + _ROUNDING:
        return replace(new, notes=[f"The {kind} model is weak on held-out data: {new.flaw}.", *new.notes])
    note = (
        f"The retrained {kind} model was not published, because on held-out data {new.flaw}. This run scored with "
        f"the earlier model, {earlier.row['model_id']}. To replace that anyway, set keep_better_model to false."
    )
    console.announce(note)
    kept = score(earlier)
    return replace(kept, notes=[note, *kept.notes])
