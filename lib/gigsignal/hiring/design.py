"""What features are made from, besides the input. Stored with the model, so that scoring makes the same ones."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from pyspark.sql import functions as F

from gigsignal.errors import InputError
from gigsignal.hiring.availability import unmet_needs, wanted_attributes
from gigsignal.hiring.countries import country_match
from gigsignal.hiring.country import PAIR, CountryMatch, Matches, estimate_matches
from gigsignal.hiring.country_counts import count_countries
from gigsignal.hiring.paper_country import Hires, PaperCountryMatch
from gigsignal.hiring.splits import Trial
from gigsignal.history.earnings import typical_amounts
from gigsignal.inputs.funnel import TRAINS
from gigsignal.inputs.market import Market
from gigsignal.models.splits import Split, count_by, hour_of
from gigsignal.settings.own_columns import OwnColumn
from gigsignal.settings.root import Settings

_COVERED_SHARE = 0.9
_MOST_LABELS = 20
_FEWEST_HOLDERS = 5
"""A label that fewer contractors or employers have says little, and might name a person."""


@dataclass(frozen=True)
class FeatureDesign:
    attributes: list[str]
    split: Split
    country_hires: Hires | None = None
    """For the paper's country match, which a model in format 1 uses too."""
    typical_amounts: dict[str, float] | None = None
    """The unit of `earning_score`, by currency. A model in format 1 has none, and gets the amounts as they are."""
    country_matches: Matches | None = None
    longest_open_days: float = 0
    """How long nearly all posts stay open at most. The chances of open posts are learned over this span."""
    latest_from: int | None = None
    """The Unix hour from which training's latest bids came. Drift is measured against those."""

    @property
    def country(self) -> CountryMatch | PaperCountryMatch:
        return country_match(self.country_hires, self.country_matches)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"split": asdict(self.split)}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "FeatureDesign":
        return replace(cls(**stored), split=Split(**stored["split"]))


@dataclass(frozen=True)
class TrialDesign:
    """The forward trial's dates, and its design, which knows no outcome from its start on."""

    trial: Trial
    design: FeatureDesign


def design_features(market: Market, settings: Settings) -> tuple[FeatureDesign, TrialDesign | None]:
    """Chooses the attributes and the splits, and works out country match from the training pools."""
    hiring = settings.hiring
    labelled = {column.attribute: column for column in hiring.own_columns() if column.is_label}
    attributes = [
        attribute
        for name in wanted_attributes(settings)
        if not unmet_needs(market, name)
        for attribute in (_common_labels(market, labelled[name]) if name in labelled else [name])
    ]
    trainable = market.pools.where(F.col("status") == TRAINS)
    split = Split.plan(trainable, "opened_at", hiring.split_by, hiring.split, settings.seed)
    trial, typical = Trial.plan(trainable), typical_amounts(market) if "earning_score" in attributes else None
    counts = count_countries(market, split, trial) if "country_match" in attributes else None

    common = FeatureDesign(
        attributes, split, None, typical, None, _longest_open_days(market), trial.start if trial else None
    )

    def design(*, before_trial: bool) -> FeatureDesign:
        if counts is None:
            return common
        known = counts[counts.before_trial] if before_trial else counts
        if hiring.country_match == "pooled":
            return replace(common, country_matches=estimate_matches(known))
        hires = known[known.hires > 0].groupby([*PAIR, "fold"], as_index=False).hires.sum()
        return replace(common, country_hires=list(map(tuple, hires.astype(object).to_numpy())))

    return design(before_trial=False), TrialDesign(trial, design(before_trial=True)) if trial else None


def _longest_open_days(market: Market) -> float:
    spans = count_by(market.pools.where("has_settled AND size > 0"), hour_of("settled_at") - hour_of("opened_at"))
    covered = spans["count"].cumsum() >= _COVERED_SHARE * spans["count"].sum()
    return float(spans.hour[covered].iloc[0]) / 24 if len(spans) else 0


def _common_labels(market: Market, column: OwnColumn) -> list[str]:
    holder = F.coalesce("employer_id", "post_id") if column.table == "posts" else F.col("contractor_id")
    by_label = getattr(market, column.table).groupBy(F.col(column.name).alias("_label"))
    labels = by_label.agg(F.count_distinct(holder).alias("_holders")).dropna()
    common = labels.where(F.col("_holders") >= _FEWEST_HOLDERS).orderBy(F.desc("_holders"), "_label").take(_MOST_LABELS)
    if not common:
        holders = "employers" if column.table == "posts" else "contractors"
        raise InputError(
            f"{column.table}.{column.name} is in hiring.categorical_features, but none of its labels is shared by "
            f"{_FEWEST_HOLDERS} {holders}, so nothing can be learned from it."
        )
    return [f"{column.attribute}={label}" for label, _ in common]
