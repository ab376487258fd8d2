"""Which attributes an input can give, and whether it can train a hiring model at all."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gigsignal.inputs.funnel import TRAINS
from gigsignal.settings.attributes import ATTRIBUTES, BY_COUNTRY, DROPPED
from gigsignal.settings.own_columns import OwnColumn

if TYPE_CHECKING:
    from gigsignal.inputs.market import Market
    from gigsignal.settings.root import Settings


def unmet_needs(market: Market, attribute: str) -> list[str]:
    """The input columns that an attribute needs and that hold no value."""
    if attribute not in ATTRIBUTES:
        own = OwnColumn.behind(attribute)
        return [] if market.has(column := f"{own.table}.{own.name}") else [column]
    unmet = [column for column in ATTRIBUTES[attribute].needs if not market.has(column)]
    if ATTRIBUTES[attribute].from_history and not (market.has("bids.bid_at") or market.has("posts.posted_at")):
        unmet.append("bids.bid_at")
    return unmet


def retyped(market: Market, attribute: str) -> list[str]:
    """The marketplace's own column behind a model's attribute, if it has gone from numbers to labels or back."""
    own = OwnColumn.behind(attribute)
    if attribute in ATTRIBUTES or dict(getattr(market, own.table).dtypes).get(own.name) in (None, own.kind.sql_type):
        return []
    return [f"{own.table}.{own.name} as {'labels' if own.is_label else 'numbers'}"]


def wanted_attributes(settings: Settings) -> list[str]:
    excluded = settings.hiring.exclude_features
    excluded += BY_COUNTRY if "country_match" in excluded else ()
    own = [column.attribute for column in settings.hiring.own_columns()]
    return [name for name in (*ATTRIBUTES, *own) if name not in excluded]


def hiring_obstacle(market: Market, settings: Settings) -> str | None:
    """Why no hiring model can be trained on this input, if none can."""
    if not market.rows["bids"]:
        return "there are no bids"
    if all(unmet_needs(market, name) for name in wanted_attributes(settings)):
        return "no attribute is left. Give more columns, or list your own in hiring.extra_features"
    if not market.has("bids.hired"):
        return "bids has no column hired, or it is empty. Map it in inputs.bids.columns.hired"
    if not market.funnel.pools.get(TRAINS):
        return "no closed pool has a hire, a bid that was not hired, and no refused bid"
    if market.funnel.unconverted and settings.hiring.scaling == "none" and "price" in wanted_attributes(settings):
        return (
            "with hiring.scaling none, one coefficient weighs every price, and no exchange_rate converts "
            f"{', '.join(market.funnel.unconverted)}"
        )
    if settings.hiring.cluster_by == "employer" and not market.has("posts.employer_id"):
        return "hiring.cluster_by is employer, and posts has no column employer_id, or it is empty"
    return None


def dropped_attributes(market: Market, settings: Settings) -> list[str]:
    """A note on the attributes that this input cannot give."""
    by_cause: dict[str, list[str]] = {}
    for name in wanted_attributes(settings):
        if needs := unmet_needs(market, name):
            absent = [
                table for table in (need.partition(".")[0] for need in needs) if table not in market.funnel.tables
            ]
            by_cause.setdefault(f"{absent[0]} table" if absent else " or ".join(needs), []).append(name)
    dropped = [f"{', '.join(names)} (no {cause})" for cause, names in by_cause.items()]
    return [f"{DROPPED}: {'; '.join(dropped)}."] if dropped else []
