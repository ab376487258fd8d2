"""Price advice against the simulator's truth, from whole runs on markets of 3,000 and 50,000 posts.

    python scripts/benchmarks/advice.py

The bids of one market share one model's errors, so each size is tried with several seeds. The default seeds
played no part in choosing the method's constants.
"""

import argparse
import runpy
import tempfile
from pathlib import Path

import pandas as pd

import gigsignal
from gigsignal.settings.root import Settings
from gigsignal.simulate.market import simulate
from gigsignal.spark.session import spark_session

compare = runpy.run_path(str(Path(__file__).parents[2] / "tests/answers/against_truth.py"))["compare"]


def settings_for(folder: Path, seed: int) -> Settings:
    # Advice reads no reputation, so the smallest search will do.
    reputation = {"competencies": 1, "states": [3], "families": ["gaussian"], "starts": 1}
    return gigsignal.load_settings(input=folder / "market", output=folder / "output", seed=seed, reputation=reputation)


def measure(root: Path, posts: int, seeds: list[int], bids: int) -> pd.DataFrame:
    folders = {seed: root / f"{posts}-{seed}" for seed in seeds}
    if unrun := [seed for seed in seeds if not (folders[seed] / "output" / "report.html").exists()]:
        with spark_session() as spark:
            for seed in unrun:
                simulate(folders[seed] / "market", posts, seed)
                gigsignal.run(settings_for(folders[seed], seed), spark)
    figures = {
        f"seed {seed}": compare(folder / "market", gigsignal.open_published(settings_for(folder, seed)), bids)
        for seed, folder in folders.items()
    }
    return pd.DataFrame(figures).T


def with_total(by_seed: pd.DataFrame) -> pd.DataFrame:
    total, recommendations = by_seed.mean(), by_seed.recommended * by_seed.bids
    total["recommended_earns_more"] = (by_seed.recommended_earns_more * recommendations).sum() / recommendations.sum()
    total["bids"] = by_seed.bids.sum()
    return by_seed.T.assign(all=total)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small-seeds", type=int, nargs="*", default=[5, 6, 7, 8], help="for 3,000 posts")
    parser.add_argument("--large-seeds", type=int, nargs="*", default=[2, 3], help="for 50,000 posts")
    parser.add_argument("--bids", type=int, default=300, help="from each market")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the runs, so that a rerun needs no Spark")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.keep or Path(scratch)).resolve()
        for posts, seeds in ((3_000, options.small_seeds), (50_000, options.large_seeds)):
            if seeds:
                figures = with_total(measure(root, posts, seeds, options.bids))
                print(f"\n{posts:,} posts\n{figures.round(3).to_string()}", flush=True)
