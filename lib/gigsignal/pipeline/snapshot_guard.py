"""Stops a run whose input has lost rows, columns or values since the published run."""

from collections.abc import Iterator, Mapping

from gigsignal.errors import PublishError
from gigsignal.inputs.funnel import Funnel, TableCount
from gigsignal.inputs.tables import WITHDRAWN
from gigsignal.inputs.tally import FALLBACKS
from gigsignal.lake.runs import RunRecord
from gigsignal.settings.root import Settings

IF_MEANT = "If the change is meant, add --set accept_input_change=true for this one run."
_FEWEST_LOST = 10
"""A column with only a handful of values can lose a large share of them for ordinary reasons."""


def check_snapshot(now: Funnel, published: RunRecord, settings: Settings) -> None:
    if not settings.accept_input_change and (losses := list(_losses(now, published.row_counts, settings))):
        lead = "The input has lost what the published run used, so nothing was published."
        advice = f"Each table must be a full snapshot, and max_shrink_share is {settings.max_shrink_share:g}."
        raise PublishError("\n".join([lead, *(f"  {loss}" for loss in losses), f"{advice} {IF_MEANT}"]))


def with_peaks(now: Funnel, published: RunRecord | None, settings: Settings) -> Funnel:
    """Carries the largest sizes forward, so that small losses add up. An accepted change starts them afresh."""
    sizes = _sizes(now)
    if published and not settings.accept_input_change:
        was_raised = settings.max_shrink_share > published.settings["max_shrink_share"]
        earlier = {} if was_raised else _peaks(published.row_counts, now)
        sizes = {name: size and max(size, earlier.get(name, 0)) for name, size in sizes.items()}
    return now.model_copy(update={"peaks": sizes})


def _losses(now: Funnel, then: Funnel, settings: Settings) -> Iterator[str]:
    sizes, peaks = _sizes(now), _peaks(then, now)
    for table, earlier in then.tables.items():
        count = now.tables.get(table)
        if sizes.get(table, 0) < (1 - settings.max_shrink_share) * peaks[table]:
            left = f"{sizes[table]:,} ({count.origin})" if count else "none: the table is missing"
            yield f"{table} shrank from {peaks[table]:,} rows to {left}."
        elif count:
            yield from _lost_values(table, count, earlier, peaks, settings)


def _lost_values(
    table: str, count: TableCount, earlier: TableCount, peaks: Mapping[str, int], settings: Settings
) -> Iterator[str]:
    # A column that the settings ignore is dropped on purpose. Any other is named only once.
    named = {name for name, sql in settings.inputs.source(table).columns.items() if sql is None}
    forgotten = count.fates.get("forgotten", 0)
    for key, size in count.values.items():
        column, peak = key.removesuffix("=yes"), peaks.get(f"{table}.{key}", 0)
        least = (1 - settings.max_shrink_share) * peak
        if column in named or size >= least:
            continue
        if key == column and not size and peak > forgotten - earlier.fates.get("forgotten", 0):
            unknown = " or ".join(name for name in count.ignored if name not in earlier.ignored)
            hint = f" If it is now called {unknown}, map it in inputs.{table}.columns.{column}." if unknown else ""
            yield f"{table}.{column} is missing or empty ({count.origin}).{hint}"
        elif peak - size >= _FEWEST_LOST and size + forgotten < least:
            state = "has a value" if key == column else "is yes"
            yield f"{table}.{column} {state} in {size:,} rows, against {peak:,} before ({count.origin})."
        else:
            continue
        named.add(column)


def _sizes(funnel: Funnel) -> dict[str, int]:
    """Each table's rows in use, and each `table.column`'s values. Forgetting somebody does not shrink a table."""
    sizes = {}
    for table, count in funnel.tables.items():
        sizes[table] = count.used + count.fates.get("forgotten", 0)
        sizes |= {f"{table}.{name}": values for name, values in count.values.items()}
    return sizes


def _peaks(then: Funnel, now: Funnel) -> dict[str, int]:
    peaks = then.peaks or _in_format_1(then) | _sizes(then)
    if now.people_forgotten > then.people_forgotten:  # A forgotten employer's posts stay, with these columns emptied.
        return {name: peak for name, peak in peaks.items() if not name.startswith("posts.employer_")}
    return peaks


def _in_format_1(funnel: Funnel) -> dict[str, int]:
    """Format 1 recorded only which columns had some value, even one that came from another column."""
    sizes: dict[str, int] = {}
    for table, count in funnel.tables.items():
        sizes |= {f"{table}.{name}": 1 for name in count.filled if name not in FALLBACKS.get(table, {})}
        if WITHDRAWN in count.fates:
            sizes[f"{table}.withdrawn"] = count.fates[WITHDRAWN]
    return sizes
