"""Times each command and Python call, on a small output and on the largest."""

import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import processes
from processes import heading, row
from scale_markets import Markets

import gigsignal
from gigsignal.spark.session import spark_session

SMALL = 1000
SKILLS = ["php", "mysql"]
EXPERTISE = "SELECT * FROM expertise(array('php', 'mysql')) LIMIT 10"


def commands(markets: Markets) -> None:
    for posts in (SMALL, markets.posts):
        heading(f"on {posts:,} posts", "seconds")
        for name, seconds in _timings(markets, posts):
            row(name, f"{seconds:.2f}")


def _timings(markets: Markets, posts: int) -> Iterator[tuple[str, float]]:
    def command(name: str, *arguments: object) -> tuple[str, float]:
        return f"`{name}`", processes.gigsignal(*name.split(), *arguments).seconds

    market = markets.input(posts)
    if posts == SMALL:
        yield command("--help")
        yield command("simulate", "--posts", posts, "--output", markets.scratch("simulated"))
        yield "`run`", markets.run(posts).seconds
    # A setting that cleaning depends on is changed, or `score` would find that work done.
    yield command("score", "--input", market, "--output", markets.published(posts), "--set=max_reject_share=0.04")
    yield command("study --quick", "--input", market, "--output", markets.scratch("study"))
    yield command("check", "--input", market)

    # A copy, because `rollback` and `forget` change it.
    output = shutil.copytree(markets.published(posts), markets.scratch("copy"), ignore=shutil.ignore_patterns("_work"))
    published = gigsignal.open_published(gigsignal.load_settings(output=output))
    post = published.table("pools", ["post_id", "size"]).nlargest(1, "size").post_id.item()
    contractor = published.table("task_predictions", ["contractor_id"]).contractor_id.mode()[0]
    yield command("explain --post", post, "--output", output)
    yield command("explain --contractor", contractor, "--output", output)
    yield command("advise", "--post", post, "--contractor", contractor, "--output", output)
    yield command("sql", EXPERTISE, "--output", output)
    yield from _in_python(output, post, contractor)
    yield command("rollback", "--output", output)
    yield command("forget", "--contractor", contractor, "--output", output)


def _in_python(output: Path, post: str, contractor: str) -> Iterator[tuple[str, float]]:
    """Each call's second time, when its imports are done and Spark is running."""

    def call(name: str, function: Callable[[], object]) -> tuple[str, float]:
        function()
        start = time.perf_counter()
        function()
        return name, time.perf_counter() - start

    settings = gigsignal.load_settings(output=output)
    published = gigsignal.open_published(settings)
    yield call("`explain_post()`", lambda: gigsignal.explain_post(published, post))
    yield call("`explain_contractor()`", lambda: gigsignal.explain_contractor(published, contractor))
    yield call("`advise()`", lambda: gigsignal.advise(published, post, contractor))
    open_post, invited = published.table("invitations", ["post_id", "contractor_id"]).iloc[0]
    yield call("`invite()`", lambda: gigsignal.invite(published, open_post))
    yield call("`openings()`", lambda: gigsignal.openings(published, invited))
    yield call("`load_scorer()`", lambda: gigsignal.load_scorer(settings))
    yield call("`expertise()`", lambda: gigsignal.expertise(published, SKILLS))
    with spark_session() as spark:
        yield call("`register()`", lambda: gigsignal.register(settings, spark))
        yield call("`expertise` in SQL", lambda: spark.sql(EXPERTISE).collect())
        yield call("`shortlist` in SQL", lambda: spark.sql(f"SELECT * FROM shortlist('{post}')").collect())
        yield call("`invite` in SQL", lambda: spark.sql(f"SELECT * FROM invite('{open_post}')").collect())
        yield call("`openings` in SQL", lambda: spark.sql(f"SELECT * FROM openings('{invited}')").collect())
