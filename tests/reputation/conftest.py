"""A small market with known expertise, and the reputation pipeline in one process, without Spark."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gigsignal.models.splits import Split
from gigsignal.numerics.time_units import DAY
from gigsignal.reputation.calibration import calibrate
from gigsignal.reputation.context import Calendar, add_context
from gigsignal.reputation.embedding import learn_norms
from gigsignal.reputation.estimates import estimate
from gigsignal.reputation.histories import Histories, HmmScalers
from gigsignal.reputation.hmm.search import Budget, search
from gigsignal.reputation.model import Competency, ReputationModel
from gigsignal.reputation.signals import FAILURES
from gigsignal.reputation.skill_levels import weekly_entries, weekly_sums

TRADES = {
    "code": ["java", "linux", "python", "sql"],
    "design": ["branding", "figma", "logo", "photoshop"],
    "prose": ["blog", "editing", "essay", "fiction"],
}
EASE = {"code": -0.06, "design": 0.0, "prose": 0.06}


def made_up_contracts(count=3000, contractors=200, seed=0):
    """Contracts with ties in time, late ratings, posts with several hires that end apart, and posts without skills."""
    rng = np.random.default_rng(seed)
    posts = int(count * 0.85)
    trade, employer = rng.integers(3, size=posts), rng.integers(posts // 8 + 1, size=posts)
    skills = [sorted(rng.choice(list(TRADES.values())[t], rng.integers(1, 4), replace=False).tolist()) for t in trade]
    skills = [names if index % 25 else [] for index, names in enumerate(skills)]
    post, contractor = (
        np.r_[np.arange(posts), rng.integers(posts, size=count - posts)],
        rng.integers(contractors, size=count),
    )
    expertise = rng.normal(0, 0.07, (contractors, 1)) + rng.normal(0, 0.09, (contractors, 3))
    ended = (18_000 + rng.integers(700, size=posts)[post] + rng.integers(20, size=count)) * DAY
    truth = expertise[contractor, trade[post]]
    rating = 0.75 + truth + np.array(list(EASE.values()))[trade[post]] + rng.normal(0, 0.06, posts)[employer[post]]
    contracts = pd.DataFrame(
        {
            "post_id": [f"p{p}" for p in post],
            "contractor_id": [f"c{c}" for c in contractor],
            "rater": employer[post],
            "skills": [skills[p] for p in post],
            "category": np.array(list(TRADES))[trade[post]],
            "ended": ended,
            "rated": ended + rng.choice([0, 0, DAY // 2, 9 * DAY], count),
            "rating": (rating + rng.normal(0, 0.1, count)).clip(0, 1).round(2),
            "truth": truth,
            "split": np.array(["train", "train", "train", "validation", "test"])[contractor % 5],
        }
    )
    return contracts.drop_duplicates(["post_id", "contractor_id"], ignore_index=True)


def with_context(contracts, norms, now=None):
    absent = dict.fromkeys([*FAILURES, "details", "amount", "invited", "log_price_budget", "employer_rating"], np.nan)
    absent = {name: value for name, value in absent.items() if name not in contracts}
    contracts = add_context(contracts.assign(given_rating=5 * contracts.rating, ongoing=False, **absent), norms)
    weights, days = contracts.filter(like="weight_"), contracts.rated // DAY
    sums = [part.groupby(days).sum().to_numpy() for part in (weights, weights.mul(contracts.residual, axis=0))]
    mixtures = norms.vocabulary.means(contracts.skills)
    weekly = weekly_sums(weekly_entries(mixtures, contracts.rated.to_numpy(), contracts.rating.to_numpy()))
    return contracts, Calendar(np.unique(days), *sums, weekly, now or (days.max() + 1) * DAY)


def skill_sets(contracts):
    sets = contracts.assign(skills=contracts.skills.map(tuple), square=contracts.rating**2).groupby(
        ["skills", "category"], dropna=False
    )
    return sets.agg(contracts=("rating", "size"), total=("rating", "sum"), squares=("square", "sum")).reset_index()


def train(contracts, competencies=3):
    norms, top_skills, skill_map = learn_norms(skill_sets(contracts[contracts.split == "train"]), competencies, seed=0)
    norms = replace(norms, vocabulary=norms.vocabulary.extended(norms.vocabulary.count_companions(contracts.skills)))
    training, calendar = with_context(contracts[contracts.split == "train"], norms)
    histories = Histories(training.head(2000), norms, calendar)
    scalers = HmmScalers.fit(histories)
    fits = [
        search(scalers.training_sequences(histories, d), "gaussian", Budget((3,), 1), 0)[0]
        for d in range(norms.competencies)
    ]
    learned = calibrate(training, norms, calendar, scalers, [f.hmm for f in fits])
    described = list(map(Competency, top_skills, fits, learned.transitions, learned.occupancy))
    return ReputationModel(
        (0, 5), Split("hash", 0, 1, 1), norms, scalers, described, learned.aggregation, skill_map, []
    )


def score(contracts, model, now=None):
    """The contracts' rows by post and contractor, the contractors' present ones, and theirs in each skill."""
    rows, skills = estimate(*with_context(contracts, model.norms, now), model)
    in_skills = skills.flatten()
    in_skills = pd.DataFrame({field.name: in_skills.field(field.name).to_pandas() for field in in_skills.type})
    in_skills["contractor_id"] = rows.contractor_id.to_numpy()[skills.value_parent_indices()]
    return (
        rows.dropna(subset="post_id").set_index(["post_id", "contractor_id"]).sort_index(),
        rows[rows.post_id.isna()].set_index("contractor_id"),
        in_skills.set_index(["contractor_id", "skill"]).sort_index(),
    )


@pytest.fixture(scope="session")
def local():
    """This module's helpers."""
    from types import SimpleNamespace

    return SimpleNamespace(**globals())


@pytest.fixture(scope="session")
def rated():
    return made_up_contracts()


@pytest.fixture(scope="session")
def trained(rated):
    return train(rated)
