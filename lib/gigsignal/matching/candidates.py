"""Each post's candidates, from the lists of its topics, for a bucket of posts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gigsignal.hiring.model.scaling import per_bid, rows_of, starts_of
from gigsignal.matching.topics import FADING_SUMS, IN_TOPIC, OVERALL, TopicKind

CANDIDATES = 100
"""How many contractors who have not bid are ranked for a post."""

_POSTS_AT_ONCE = 500
_PRIOR_EVENTS = 0.5
"""A share counts this many events as somebody else's, so that a topic's only hire does not own it."""
_KIND_WEIGHTS = np.array([0.5, 0.5, 1.0, 1.0, 0.25])
_SCORE_OF_A_PROFILE = 0.002


@dataclass(frozen=True)
class Candidates:
    """P posts with N candidates in all, who hold E places on the lists of those posts' topics."""

    posts: pa.Table
    sizes: np.ndarray
    """[P], at least 1. Each post's candidates are in order of retrieval score."""
    ids: pa.Array
    """[N]"""
    is_named: np.ndarray
    """[N]: whether the post's `named` contractors include this one."""
    retrieval_score: np.ndarray
    """[N]: the weighted sum of their shares of hires and bids in the post's topics."""
    overall: dict[str, np.ndarray]
    """[N] for each of `OVERALL`."""
    totals: dict[str, np.ndarray]
    """[P, kinds] for each of `FADING_SUMS`: everybody's together, as a mean over the post's topics of that kind."""
    holder: np.ndarray
    """[E]: the candidate who holds the place."""
    kind: np.ndarray
    """[E]"""
    topic_names: pa.Array
    """[E]"""
    weight: np.ndarray
    """[E]: 1 over the number of topics of that kind that the post has."""
    in_topic: dict[str, np.ndarray]
    """[E] for each of `IN_TOPIC`, and for each of `FADING_SUMS` its share of the topic, as `NAME_share`."""

    def by_kind(self, name: str) -> np.ndarray:
        """[N, kinds]: the mean of a figure of `in_topic` over the post's topics of each kind."""
        cells, shape = self.holder * len(TopicKind) + self.kind, (len(self.ids), len(TopicKind))
        return np.bincount(cells, self.weight * self.in_topic[name], shape[0] * shape[1]).reshape(shape)


class _Lists:
    """Places, topic after topic. Contractors are numbered by a hash of their id, which breaks every tie."""

    def __init__(self, rows: pa.Table) -> None:
        ids = pc.unique(rows["contractor_id"].drop_null()).sort()
        self.ids = ids.take(np.argsort(pd.util.hash_array(ids.to_numpy(zero_copy_only=False)), kind="stable"))
        person = pc.index_in(rows["contractor_id"], self.ids).fill_null(-1).to_numpy()
        topics, topic = np.unique(rows["topic"].to_numpy(), return_inverse=True)
        # Rows are sorted so that totals round the same way, whatever order they came in.
        order = np.lexsort((rows["bids"].to_numpy(), person, topic))
        places = order[person[order] >= 0]
        # A further topic, which has no places, stands for any that has no list.
        self.topics, self.person = pd.Index(topics), person[places]
        self.sizes = np.bincount(topic[places], minlength=len(topics) + 1)
        self.totals = {
            name: np.bincount(topic[order], rows[name].to_numpy()[order], len(self.sizes)) for name in FADING_SUMS
        }
        self.in_topic = {name: rows[name].to_numpy()[places] for name in IN_TOPIC}
        for name, totals in self.totals.items():
            self.in_topic[f"{name}_share"] = self.in_topic[name] / (totals[topic[places]] + _PRIOR_EVENTS)
        self.retrieval_score = np.mean([self.in_topic[f"{name}_share"] for name in FADING_SUMS], axis=0)
        self.retrieval_score += _SCORE_OF_A_PROFILE * self.in_topic["on_profile"]
        any_place = places[np.unique(self.person, return_index=True)[1]]
        self.overall = {name: rows[name].to_numpy()[any_place] for name in OVERALL}

    def numbers(self, ids: pa.Array | pa.ChunkedArray) -> np.ndarray:
        """-1 for a contractor who is on no list."""
        return pc.index_in(ids, self.ids).fill_null(-1).to_numpy()


def find_candidates(posts: pa.Table, rows: pa.Table, *, beside_named: bool) -> Iterator[Candidates]:
    """The candidates of a few hundred posts at a time. A post that has none is left out.

    `rows` are places on lists. A post has its `topics`, an `employer_id`, who is never a candidate, and some `named`
    contractors. With `beside_named`, those do not count towards `CANDIDATES`.
    """
    lists, posts = _Lists(rows), posts.sort_by("post_id")
    for first in range(0, len(posts), _POSTS_AT_ONCE):
        found = _gather(posts[first : first + _POSTS_AT_ONCE].combine_chunks(), lists, beside_named)
        if len(found.sizes):
            yield found


def _gather(posts: pa.Table, lists: _Lists, beside_named: bool) -> Candidates:
    topics, post = pc.list_flatten(posts["topics"]).combine_chunks(), pc.list_parent_indices(posts["topics"]).to_numpy()
    kind, listed = topics.field("kind").to_numpy(), lists.topics.get_indexer(topics.field("topic").to_numpy())
    cell, shape = post * len(TopicKind) + kind, (len(posts), len(TopicKind))
    weight = 1 / np.bincount(cell)[cell]
    place, asked = rows_of(lists.sizes, listed), per_bid(np.arange(len(listed)), lists.sizes[listed])
    person, retrieval_score = lists.person[place], (weight * _KIND_WEIGHTS[kind])[asked] * lists.retrieval_score[place]

    bounds, employer = np.searchsorted(post[asked], np.arange(len(posts) + 1)), lists.numbers(posts["employer_id"])
    named_in = pc.list_parent_indices(posts["named"]).to_numpy()
    named = np.split(lists.numbers(pc.list_flatten(posts["named"])), np.searchsorted(named_in, range(1, len(posts))))
    chosen = []
    for row in range(len(posts)):
        own = slice(bounds[row], bounds[row + 1])
        chosen.append(_choose(person[own], retrieval_score[own], employer[row], named[row], beside_named))
    people, scores, is_named, position = (np.concatenate(parts) for parts in zip(*chosen, strict=True))
    sizes, held = np.array([len(own[0]) for own in chosen]), position >= 0
    place, asked = place[held], asked[held]
    return Candidates(
        posts=posts.filter(sizes > 0),
        sizes=sizes[sizes > 0],
        ids=lists.ids.take(people),
        is_named=is_named,
        retrieval_score=scores,
        overall={name: values[people] for name, values in lists.overall.items()},
        totals={
            name: np.bincount(cell, weight * totals[listed], shape[0] * shape[1]).reshape(shape)[sizes > 0]
            for name, totals in lists.totals.items()
        },
        holder=starts_of(sizes)[post[asked]] + position[held],
        kind=kind[asked],
        topic_names=pa.DictionaryArray.from_arrays(asked, topics.field("name")),
        weight=weight[asked],
        in_topic={name: values[place] for name, values in lists.in_topic.items()},
    )


def _choose(
    person: np.ndarray, retrieval_score: np.ndarray, employer: int, named: np.ndarray, beside_named: bool
) -> tuple[np.ndarray, ...]:
    """One post's candidates, their scores, whether each is named, and each place's holder's position or -1."""
    people, holder = np.unique(person, return_inverse=True)
    total = np.bincount(holder, retrieval_score)
    order = np.argsort(-total, kind="stable")
    order = order[people[order] != employer]
    is_named = (people[order, None] == named).any(axis=1)
    counts = ~is_named if beside_named else np.ones(len(order), bool)
    order = order[: np.searchsorted(np.cumsum(counts), CANDIDATES) + 1]
    position = np.full(len(people), -1)
    position[order] = np.arange(len(order))
    return people[order], total[order], is_named[: len(order)], position[holder]
