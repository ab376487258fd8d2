"""A sentence on why a contractor is suggested. It states facts from their record, and names nobody."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gigsignal.matching.candidates import Candidates
from gigsignal.matching.topics import TopicKind

_WHERE = {
    TopicKind.MARKET: "",
    TopicKind.CATEGORY: " in {}",
    TopicKind.SKILL: " for {}",
    TopicKind.SKILL_SET: " for this set of skills",
    TopicKind.EMPLOYER: " with this employer",
}


def reasons(found: Candidates, rows: np.ndarray, memory_days: int) -> list[str]:
    """One for each of these candidates."""
    place = _most_telling_places(found)[rows]
    period = f"{memory_days // 365} years" if memory_days >= 730 else _count(memory_days, "day")
    facts = (
        found.kind[place].tolist(),
        found.topic_names.take(place).cast(pa.string()).to_pylist(),
        *(found.in_topic[name][place].round().astype(int).tolist() for name in ("all_hires", "all_bids")),
        found.overall["days_since_bid"][rows].tolist(),
    )
    return [_sentence(period, *own) for own in zip(*facts, strict=True)]


def _most_telling_places(found: Candidates) -> np.ndarray:
    """[N]: a hire by this employer comes first, then other hires, bids, the profile, and the record in the market."""
    own, kind = found.in_topic, found.kind
    has_no_name = pc.equal(found.topic_names.dictionary, "").to_numpy(False)[found.topic_names.indices.to_numpy()]
    was_hired = own["all_hires"] > 0
    conditions = [has_no_name, was_hired & (kind == TopicKind.EMPLOYER), was_hired, own["all_bids"] > 0]
    tier = np.select(conditions, [kind == TopicKind.MARKET, 5, 4, 3], 2)
    share = np.where(was_hired, own["hires_share"], own["bids_share"]) * np.sqrt(found.weight)
    merit = tier + share / 2
    best = np.zeros(len(found.ids))
    np.maximum.at(best, found.holder, merit)
    winners = np.flatnonzero(merit == best[found.holder])
    return winners[np.unique(found.holder[winners], return_index=True)[1]]


def _sentence(period: str, kind: TopicKind, topic: str, hires: int, bids: int, idle_days: float) -> str:
    where = " on posts without skills" if kind == TopicKind.SKILL_SET and not topic else _WHERE[kind].format(topic)
    if hires or bids:
        record = f"{_count(hires, 'hire') if hires else _count(bids, 'bid')}{where} in the last {period}"
    else:
        record = f"Lists {topic} on their profile"
    if math.isnan(idle_days):
        return f"{record}. No bid in the last {period}."
    return f"{record}. Last bid {'within a day' if idle_days < 1 else _count(int(idle_days), 'day') + ' ago'}."


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"
