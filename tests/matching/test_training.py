import json
from dataclasses import fields

import numpy as np
import pytest

from gigsignal.hiring.model.bidding import Bidding, Posts
from gigsignal.hiring.model.pools import Pools
from gigsignal.matching.attributes import ATTRIBUTES
from gigsignal.matching.cuts import Memory
from gigsignal.matching.model import MatchingModel
from gigsignal.matching.tables import RANKER, RULE
from gigsignal.matching.training import train_matching
from gigsignal.matching.trial import trial_metrics, verdict

MEMORY, SIZE = Memory(730, 730, 0), 30


def posts_that_hire_by(attribute, count, seed):
    """Every fourth post's hire is not among its candidates."""
    random = np.random.default_rng(seed)
    values = random.random((count, SIZE, len(ATTRIBUTES)))
    utilities = 12 * values[..., ATTRIBUTES.index(attribute)] + random.gumbel(size=(count, SIZE))
    winner = np.where(np.arange(count) % 4, utilities.argmax(axis=1), -1)
    hired = (winner[:, None] == np.arange(SIZE)).ravel()
    bidding = dict.fromkeys((field.name for field in fields(Bidding)), random.random(count)) | {"hired": hired}
    return Posts(Pools.of([SIZE] * count, values.reshape(count * SIZE, -1), winner), Bidding(**bidding))


def trained(count, *latest):
    train, validation = (posts_that_hire_by("week_bids", size, seed) for seed, size in enumerate((count, count // 4)))
    return train_matching([train], [validation], latest, MEMORY, 0, lambda _: None)


def test_the_ranker_learns_what_the_rule_misses_and_the_trial_counts_every_post():
    later = posts_that_hire_by("week_bids", 200, seed=2)
    tried, published = trained(400, later)
    assert tried.ranker.to_dict() == trained(400)[0].ranker.to_dict() != published.ranker.to_dict()
    model = MatchingModel.from_dict(json.loads(json.dumps(tried.to_dict())))
    assert (model.family, model.found_share) == (RANKER, pytest.approx(0.75, abs=0.01))
    metrics = trial_metrics(model, [later], has_ratings=False)
    figures = {(row["model"], row["metric"]): row["value"] for row in metrics}
    retrieval_score = later.pools.values[:, 0].reshape(-1, SIZE)
    hits = [won in np.argsort(-own)[:5] for own, won in zip(retrieval_score, later.pools.winner, strict=True)]
    assert figures[RULE, "hire_in_5"] == np.mean(hits)
    assert (figures[RANKER, "placements"], figures[RANKER, "among_candidates"]) == (200, 0.75)
    assert verdict(metrics, RANKER) == (pytest.approx(0.75, abs=0.05), None)
    assert "top_rated" not in {name for name, _ in figures}

    changed = trial_metrics(model, [posts_that_hire_by("retrieval_score", 200, seed=3)], has_ratings=True)
    assert verdict(changed, RANKER)[1] == "it finds the hire less often than topic_shares"


def test_with_little_or_nothing_to_learn_from_the_rule_is_kept():
    assert [model.family for model in trained(40)] == [RULE, RULE]
    assert train_matching([], [], [], MEMORY, 0, lambda _: None)[1].family == RULE
    assert verdict([], RULE) == (None, None)
