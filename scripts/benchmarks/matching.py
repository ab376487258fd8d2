"""How often a new post's eventual hire is among the first ten suggested, on real markets as they stood on past days.

    GIGSIGNAL_REAL_DATA=DIR python scripts/benchmarks/matching.py [topcoder] [physics]

History is frozen on the day: it holds only the posts that had closed. The next 60 days' posts become open posts of that
day, without bids. `implicit` comes with the extra `benchmark`. Each of its models is shown at its best weighting.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from implicit.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender
from pyspark.sql import SparkSession
from scipy import sparse
from threadpoolctl import threadpool_limits

import gigsignal
from gigsignal.spark.session import spark_session

DAYS = {
    "topcoder": ("2016-03-01", "2016-09-01", "2017-06-01"),
    "physics": ("2016-02-01", "2016-05-01", "2016-08-01"),
}
AHEAD, FIRST = pd.Timedelta(days=60), 10
HALF_LIVES, WORTHS_OF_A_LOST_BID = (90, np.inf), (0, 0.3)
PAIR = ["post_id", "contractor_id"]


@dataclass(frozen=True)
class Snapshot:
    tables: dict[str, pd.DataFrame]
    hires_to_come: pd.DataFrame

    @classmethod
    def of(cls, source: Path, day: pd.Timestamp) -> "Snapshot":
        ids = dict.fromkeys([*PAIR, "employer_id"], str)
        tables = {file.stem: pd.read_csv(file, dtype=ids) for file in source.glob("*.csv")}
        posts = tables.pop("posts")
        endings = [(posts, "posted_at"), (tables["bids"], "bid_at")]
        endings.append((tables["contracts"], "ended_at") if "contracts" in tables else (posts, "closed_at"))
        events = pd.concat(pd.to_datetime(table.set_index("post_id")[time]) for table, time in endings)
        posts = posts.assign(
            posted_at=pd.to_datetime(posts.posted_at), closed_at=posts.post_id.map(events.groupby(level=0).max())
        )
        closed, coming = posts[posts.closed_at < day], posts[posts.posted_at.between(day, day + AHEAD)]
        known = {name: table[table.post_id.isin(closed.post_id)] for name, table in tables.items()}
        known["posts"] = pd.concat([closed, coming.assign(posted_at=day, closed_at=pd.NaT)])
        return cls(known, tables["bids"].query("hired == 1").merge(coming.post_id)[PAIR])

    @property
    def topics(self) -> pd.DataFrame:
        """Each post's skills, which share a weight of 1, its exact set of them, and its category."""
        posts = self.tables["posts"].set_index("post_id")
        skills, category = posts.skills.fillna(""), posts.get("category", pd.Series("", posts.index))
        each = skills.str.split("|").explode()
        kinds = [(each, 1 / each.groupby(level=0).transform("size")), ("set " + skills, 1), ("in " + category, 1)]
        rows = pd.concat(pd.DataFrame({"topic": topic}).assign(weight=weight) for topic, weight in kinds)
        return rows.reset_index()

    def weighted_bids(self, half_life: float, worth_of_a_lost_bid: float) -> pd.DataFrame:
        bids = self.tables["bids"].merge(self.tables["posts"][["post_id", "closed_at"]])
        age = (bids.closed_at[bids.hired == 1].max() - bids.closed_at).dt.days
        worth = np.where(bids.hired == 1, 1, worth_of_a_lost_bid) * 0.5 ** (age / half_life)
        return bids[PAIR].assign(worth=worth).query("worth > 0")

    def hit_rate(self, suggested: pd.DataFrame) -> float:
        return self.hires_to_come.merge(suggested[PAIR]).post_id.nunique() / self.hires_to_come.post_id.nunique()


def by_gigsignal(snapshot: Snapshot, spark: SparkSession) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        for name, table in snapshot.tables.items():
            table.to_csv(f"{folder}/{name}.csv", index=False)
        settings = gigsignal.load_settings(overrides=["ratings.scale=[0,100]"], input=folder, output=f"{folder}/out")
        with gigsignal.open_run(settings, spark) as run:
            return run.model_stage("invite").frames["invitations"].where(f"rank <= {FIRST}").toPandas()


def by_rule(snapshot: Snapshot) -> pd.DataFrame:
    """Adds up a contractor's shares of the recent hires in each of the post's topics."""
    topics = snapshot.topics
    hires = snapshot.weighted_bids(90, 0).merge(topics).groupby(["topic", "contractor_id"], as_index=False).worth.sum()
    hires["share"] = hires.worth / (hires.groupby("topic").worth.transform("sum") + 0.5)
    leaders = hires.sort_values("share").groupby("topic").tail(100)
    pairs = topics[topics.post_id.isin(snapshot.hires_to_come.post_id)].merge(leaders).eval("score = weight * share")
    scores = pairs.groupby(PAIR, as_index=False).score.sum()
    return scores.sort_values("score", ascending=False, kind="stable").groupby("post_id").head(FIRST)


def by_implicit(snapshot: Snapshot, half_life: float, worth_of_a_lost_bid: float) -> dict[str, pd.DataFrame]:
    """A new post has no bids, so both models reach contractors through its topics."""
    bids, topics = snapshot.weighted_bids(half_life, worth_of_a_lost_bid), snapshot.topics
    posts = pd.Index(snapshot.tables["posts"].post_id)

    def matrix(rows: pd.DataFrame, column: str, value: str) -> tuple[sparse.csr_matrix, pd.Index]:
        codes, names = pd.factorize(rows[column])
        cells = rows[value], (posts.get_indexer(rows.post_id), codes)
        return sparse.csr_matrix(cells, (len(posts), len(names))), names

    (work, people), (about, _) = matrix(bids, "contractor_id", "worth"), matrix(topics, "topic", "weight")
    asked = snapshot.hires_to_come.post_id.unique()
    wanted = about[posts.get_indexer(asked)]
    # These settings did best on other days than the ones judged here.
    als = AlternatingLeastSquares(factors=64, regularization=1.5, random_state=0, num_threads=1)
    als.fit((about.T @ work).tocsr(), show_progress=False)
    bm25 = BM25Recommender(K=500, B=0.3, num_threads=1)
    bm25.fit(sparse.hstack([about, work], format="csr"), show_progress=False)
    scores = {
        "ALS": wanted @ als.user_factors @ als.item_factors.T,
        "BM25": (wanted @ bm25.similarity[: about.shape[1], about.shape[1] :]).toarray(),
    }
    firsts = {name: people[np.argsort(-own, axis=1)[:, :FIRST].ravel()] for name, own in scores.items()}
    return {name: pd.DataFrame({"post_id": asked.repeat(FIRST), "contractor_id": ids}) for name, ids in firsts.items()}


def hit_rates(source: Path, spark: SparkSession) -> Iterator[tuple[str, str, str, float]]:
    for day in DAYS[source.name]:
        snapshot = Snapshot.of(source, pd.Timestamp(day))
        yield "gigsignal", "", day, snapshot.hit_rate(by_gigsignal(snapshot, spark))
        yield "rule", "", day, snapshot.hit_rate(by_rule(snapshot))
        for half_life, worth in product(HALF_LIVES, WORTHS_OF_A_LOST_BID):
            with threadpool_limits(1, "blas"):
                for name, suggested in by_implicit(snapshot, half_life, worth).items():
                    yield name, f"half-life {half_life}, lost bid {worth}", day, snapshot.hit_rate(suggested)


def main() -> None:
    with spark_session(input_bytes=0) as spark:
        for market in sys.argv[1:] or DAYS:
            rows = hit_rates(Path(os.environ["GIGSIGNAL_REAL_DATA"], market), spark)
            table = pd.DataFrame(rows, columns=["model", "weighting", "day", "found"])
            table = table.pivot(index=["model", "weighting"], columns="day", values="found")
            table = table.assign(mean=table.mean(axis=1)).sort_values("mean", ascending=False)
            print(f"\n{market}\n{table.groupby('model').head(1).round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main()
