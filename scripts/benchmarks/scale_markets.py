"""The simulated markets of the scale benchmark, and its default runs on them, each made once."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from processes import Usage, gigsignal

PAPER_POSTS = 1_486_801
Change = Callable[[pd.DataFrame], pd.DataFrame]


@dataclass(frozen=True)
class Markets:
    folder: Path
    posts: int
    """Of the largest market."""
    seed: int

    @property
    def tenth(self) -> int:
        return self.posts // 10

    def input(self, posts: int) -> Path:
        market = self.folder / f"market-{posts}-{self.seed}"
        if not market.exists():
            gigsignal("simulate", "--posts", posts, "--seed", self.seed, "--output", market)
        return market

    def output(self, posts: int) -> Path:
        return self.folder / f"output-{posts}-{self.seed}"

    def run(self, posts: int) -> Usage:
        shutil.rmtree(self.output(posts), ignore_errors=True)
        return gigsignal("run", "--input", self.input(posts), "--output", self.output(posts))

    def published(self, posts: int) -> Path:
        if not (self.output(posts) / "report.html").exists():
            self.run(posts)
        return self.output(posts)

    def scratch(self, name: str) -> Path:
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return self.folder / name

    def changed(self, posts: int, changes: Mapping[str, Change]) -> Path:
        """A copy of a market, with some of its tables changed."""
        copy = shutil.copytree(self.input(posts), self.scratch("changed"), ignore=shutil.ignore_patterns("truth"))
        for table, change in changes.items():
            file = copy / f"{table}.parquet"
            change(pd.read_parquet(file)).to_parquet(file, index=False, row_group_size=250_000)
        return copy
