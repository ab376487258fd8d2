"""Runs under strain, mostly on a tenth of the posts: skewed or oversized input, too little memory, or one core."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import processes
from processes import heading, row
from scale_markets import Change, Markets

import gigsignal
from gigsignal.lake.published import Published
from gigsignal.settings.input_tables import MAX_CONTRACTS_PER_CONTRACTOR, MAX_SKILLS_PER_POST

SHARE = 0.9
GIANT = 1
"""An id that the simulator never gives."""


def skew(markets: Markets) -> None:
    """The giant bids on most posts, which is as much as one contractor can, and holds most contracts."""

    def giant(rows: pd.DataFrame) -> pd.DataFrame:
        theirs = ~rows.post_id.duplicated() & (rows.post_id % 100 < 100 * SHARE)
        return rows.assign(contractor_id=rows.contractor_id.mask(theirs, GIANT))

    changes: dict[str, Change] = {
        "posts": lambda posts: _mostly(_mostly(posts, "category"), "employer_country"),
        "contractors": lambda contractors: _mostly(contractors, "country"),
        "bids": giant,
        "contracts": lambda contracts: giant(contracts).head(MAX_CONTRACTS_PER_CONTRACTOR),
    }
    markets.published(markets.tenth)
    output = markets.scratch("skewed")
    processes.gigsignal("run", "--input", markets.changed(markets.tenth, changes), "--output", output)
    even, skewed = (_opened(folder).run.stage_seconds for folder in (markets.output(markets.tenth), output))
    heading("stage", "as simulated, s", "skewed, s")
    for name, seconds in even.items():
        row(name, seconds, skewed[name])


def limits(markets: Markets) -> None:
    skills = "|".join(map(str, range(50 * MAX_SKILLS_PER_POST)))
    cases: dict[str, dict[str, Change]] = {
        "one post has every bid": {"bids": lambda b: b.assign(post_id=b.post_id.min(), contractor_id=b.index)},
        "one contractor has a contract for every post": {
            "contracts": lambda c: c.sample(markets.tenth, replace=True).assign(
                contractor_id=GIANT,
                post_id=c.post_id.min() + np.arange(markets.tenth),
                ended_at=c.ended_at.max(),
                rated_at=c.rated_at.max(),
            )
        },
        "a post has 10,000 skills": {"posts": lambda p: p.assign(skills=p.skills.mask(p.index == 0, skills))},
    }
    heading("with a heap of 1 GiB", "refused after, s", "peak GiB", "message")
    for name, changes in cases.items():
        places = "--input", markets.changed(markets.tenth, changes), "--output", markets.scratch("refused")
        usage = processes.gigsignal("run", *places, "--set=spark.driver.memory=1g", fails=True)
        row(name, usage.seconds, usage.peak, usage.said.splitlines()[-1])


def streaming(markets: Markets) -> None:
    resident = markets.published(markets.tenth)
    streamed = shutil.copytree(resident, markets.scratch("streamed"))
    processes.gigsignal(
        "run", "--input", markets.input(markets.tenth), "--output", streamed, "--set=hiring.memory_gb=0.02"
    )
    heading("`hiring.memory_gb`", "train, s", "test L", "top-1")
    for published in map(_opened, (resident, streamed)):
        run = published.run
        metrics = published.table("metrics", run_id=[run.run_id], model=["dcm"], split=["test"])
        test = metrics[metrics.category.isna()].set_index("metric").value
        budget = str(run.settings["hiring"]["memory_gb"])
        row(budget, run.stage_seconds["train"], f"{test.log_likelihood:.4f}", f"{test.top_1:.4f}")


def cores(markets: Markets) -> None:
    """Every process is pinned, the driver included."""

    def pinned(cpus: str) -> processes.Usage:
        places = "--input", markets.input(markets.posts), "--output", markets.scratch("pinned")
        return processes.measure(["taskset", "-c", cpus, sys.executable, "-m", "gigsignal", "run", *places])

    one, two = pinned("0"), pinned("0,1")
    heading(f"`run` on {markets.posts:,} posts", "one core, s", "two cores, s", "speed-up")
    row("all", one.seconds, two.seconds, f"{one.seconds / two.seconds:.2f}")


def _opened(output: Path) -> Published:
    return gigsignal.open_published(gigsignal.load_settings(output=output))


def _mostly(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    chosen = np.random.default_rng(0).random(len(rows)) < SHARE
    return rows.assign(**{column: rows[column].mask(chosen, rows[column].mode()[0])})
