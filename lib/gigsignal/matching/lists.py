"""Each topic's leading contractors as of each cut, for a bucket of whole contractors."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gigsignal.history.columns import Topics, codes, numbers, skill_topics, times
from gigsignal.history.fading import FadingSums
from gigsignal.history.ledger import NEVER, Ledger
from gigsignal.history.profiles import BID_TIME, Profiles
from gigsignal.matching.cuts import Memory
from gigsignal.matching.topics import FADING_DAYS, IN_TOPIC, LIST_LENGTHS, OVERALL, TopicKind
from gigsignal.numerics.time_units import DAY

COLUMNS = {"bucket": "int", "topic": "bigint", "contractor_id": "string"} | dict.fromkeys(IN_TOPIC + OVERALL, "float")
"""A place on a list, for one bucket of posts. A row without a contractor sums up those who were left off."""

_BID_COLUMNS = {
    TopicKind.CATEGORY: "post_category",
    TopicKind.SKILL_SET: "post_skills",
    TopicKind.EMPLOYER: "post_employer_id",
}
_WEEK_DAYS, _RATING_DAYS = 7.0, 365.0
_WORTH_OF_A_BID, _WORTH_OF_A_PROFILE = 0.25, 0.02
"""In hires, when a list is ordered."""
_MOST_PARTS = 8

Columns = dict[str, np.ndarray]


class Records:
    """The bids, contracts and profiles of some contractors, and the topics that posts ask about.

    A row of `asked` has a `cut`, a `topic` with its `kind` and `name`, and the `buckets` of posts that have the topic.
    """

    def __init__(self, bids: pa.Table, contracts: pa.Table, profiles: pa.Table, asked: pa.Table) -> None:
        self._bids, self._contracts, self._profiles, self._asked = bids, contracts, profiles, asked
        ids = [table["contractor_id"].combine_chunks() for table in (bids, contracts, profiles)]
        self._ids = pc.unique(pa.concat_arrays(ids)).sort()
        self._bidder, self._worker, self._owner = (
            pc.index_in(column, self._ids).to_numpy().astype(np.int64) for column in ids
        )
        self._lots = pd.util.hash_array(self._ids.to_numpy(zero_copy_only=False))
        self._kind = asked["kind"].to_numpy()
        self._asked_code, self._bid_topics, self._profile_topics = self._number_topics()

    def lists(self, cuts: Sequence[int], memory: Memory, parts: int) -> pa.Table:
        """Rows of `COLUMNS`. Contractors are hashed into `parts` buckets, and each fills its share of every list."""
        lengths = np.array([math.ceil(LIST_LENGTHS[kind] / min(parts, _MOST_PARTS)) for kind in TopicKind])
        return pa.concat_tables(self._lists_at(number, cut, memory, lengths) for number, cut in enumerate(cuts))

    def _number_topics(self) -> tuple[np.ndarray, Topics, Topics]:
        """One code for each topic of any kind: for the asked ones, for those of bids, and for profiles' skills."""
        kinds, names, every_bid = len(TopicKind), self._asked["name"], np.arange(len(self._bids))
        asked = np.zeros(len(names), np.int64)
        is_skill = self._kind == TopicKind.SKILL
        wanted, bid_in, listed = skill_topics(
            names.filter(is_skill), self._bids["post_skills"], self._profiles["skills"]
        )
        asked[np.flatnonzero(is_skill)[wanted.row]] = wanted.code * kinds + TopicKind.SKILL
        rows, found = [every_bid, bid_in.row], [0 * every_bid, bid_in.code * kinds + TopicKind.SKILL]
        for kind, column in _BID_COLUMNS.items():
            of_asked, of_bids = codes(names.filter(self._kind == kind), self._bids[column].fill_null(""))
            asked[self._kind == kind] = of_asked * kinds + kind
            rows.append(every_bid)
            found.append(of_bids * kinds + kind)
        row, code = np.concatenate(rows), np.concatenate(found)
        order = np.argsort(row, kind="stable")
        profiles = Topics(listed.row, listed.code * kinds + TopicKind.SKILL, listed.rows)
        return asked, Topics(row[order], code[order], len(every_bid)), profiles

    def _lists_at(self, number: int, cut: int, memory: Memory, lengths: np.ndarray) -> pa.Table:
        is_asked = self._asked["cut"].to_numpy() == number
        asked, kind, known = self._asked.filter(is_asked), self._kind[is_asked], pd.Index(self._asked_code[is_asked])
        bid_at, decided_at = times(self._bids[BID_TIME], NEVER), times(self._bids["pool_decided_at"], NEVER)
        is_seen = (bid_at < cut) & (times(self._bids["pool_opened_at"], NEVER) >= cut - memory.bid_days * DAY)
        is_hire = is_seen & (numbers(self._bids["hired"]) == 1) & (decided_at < cut)
        bid_in, listed = (
            _among(self._bid_topics, is_seen, known),
            _among(self._profile_topics, self._in_force(cut), known),
        )

        # An account is one contractor's record in one topic.
        pairs = [
            self._bidder[bid_in.row] * len(known) + bid_in.code,
            self._owner[listed.row] * len(known) + listed.code,
        ]
        accounts = np.sort(pd.unique(np.concatenate(pairs)))
        person, topic = np.divmod(accounts, max(len(known), 1))
        in_topic = {"on_profile": pd.Index(accounts).isin(pairs[1]).astype(float)}
        overall = self._contract_records(cut, memory)
        everybody, of_accounts = np.arange(len(self._ids)), Topics(np.arange(len(topic)), topic, len(topic))
        for name, counts, time in (("bids", is_seen, bid_at), ("hires", is_hire, decided_at)):
            events, names = (self._bidder, time, counts[:, None].astype(float)), [p + name for p in FADING_DAYS]
            sums = FadingSums(*events, person, np.full(len(person), cut))
            in_topic |= zip(names, sums.within(bid_in, of_accounts, list(FADING_DAYS.values()))[:, 0], strict=True)
            *totals, overall[f"week_{name}"] = self._overall(*events, cut, [*FADING_DAYS.values(), _WEEK_DAYS])[:, 0]
            overall |= {f"market_{name}": total for name, total in zip(names, totals, strict=True)}
            latest = Ledger(self._bidder[counts], time[counts]).latest(everybody, np.full(len(everybody), cut))
            overall[f"days_since_{name[:-1]}"] = (cut - np.append(time[counts], np.nan)[latest]) / DAY

        merit = in_topic["hires"] + _WORTH_OF_A_BID * in_topic["bids"]
        merit += _WORTH_OF_A_PROFILE * in_topic["on_profile"] * (1 + np.log1p(overall["market_recent_bids"][person]))
        lots = self._lots[person] ^ asked["topic"].to_numpy().view(np.uint64)[topic]
        order = np.lexsort((lots, -merit.astype(np.float32), topic))
        place = np.arange(len(order)) - np.searchsorted(topic[order], np.arange(len(known)))[topic[order]]
        fits = place < lengths[kind[topic[order]]]
        kept, left_off = order[fits], order[~fits]
        full = np.unique(topic[left_off])
        columns = {
            name: np.append(values[kept], np.bincount(topic[left_off], values[left_off], len(known))[full])
            for name, values in in_topic.items()
        }
        columns |= {name: np.append(overall[name][person[kept]], np.zeros(len(full))) for name in OVERALL}
        ids = pa.concat_arrays([self._ids.take(person[kept]), pa.nulls(len(full), self._ids.type)])
        return _for_each_bucket(asked.take(np.append(topic[kept], full)), ids, columns)

    def _in_force(self, cut: int) -> np.ndarray:
        """Which versions of profiles were the current ones."""
        everybody = pa.table({"contractor_id": self._ids, BID_TIME: np.full(len(self._ids), cut - 1)})
        return np.isin(np.arange(len(self._profiles)), Profiles(everybody, self._profiles).row)

    def _contract_records(self, cut: int, memory: Memory) -> Columns:
        ended_at, rated_at = (times(self._contracts[name], NEVER) for name in ("ended_at", "rated_at"))
        rating, earliest = numbers(self._contracts["rating"]), cut - memory.contract_days * DAY
        is_rated = ~np.isnan(rating) & (rated_at >= earliest)
        given = np.column_stack([np.where(is_rated, rating, 0), is_rated])
        rating_sum, ratings = self._overall(self._worker, rated_at, given, cut, [_RATING_DAYS])[0]
        contracts = np.bincount(self._worker, (ended_at >= earliest) & (ended_at < cut), len(self._ids))
        return {"contracts": contracts, "ratings": ratings, "rating_sum": rating_sum}

    def _overall(
        self, owners: np.ndarray, time: np.ndarray, values: np.ndarray, cut: int, days: Sequence[float]
    ) -> np.ndarray:
        """[days, k, contractors]: fading sums of the events before the cut, whatever their topics."""
        everybody = np.arange(len(self._ids))
        sums = FadingSums(owners, time, values, everybody, np.full(len(everybody), cut))
        return sums.within(Topics.one_each(0 * owners), Topics.one_each(0 * everybody), days)


def _among(topics: Topics, is_wanted: np.ndarray, known: pd.Index) -> Topics:
    """The wanted rows' topics that are `known`, numbered by their position there."""
    kept = is_wanted[topics.row]
    row, code = topics.row[kept], known.get_indexer(topics.code[kept])
    return Topics(row[code >= 0], code[code >= 0], topics.rows)


def _for_each_bucket(asked: pa.Table, ids: pa.Array, columns: Columns) -> pa.Table:
    """A copy of each place for every bucket of posts that has its topic."""
    values = {name: columns[name].astype(np.float32) for name in IN_TOPIC + OVERALL}
    places, buckets = pa.table({"topic": asked["topic"], "contractor_id": ids} | values), asked["buckets"]
    return places.take(pc.list_parent_indices(buckets)).add_column(0, "bucket", pc.list_flatten(buckets))
