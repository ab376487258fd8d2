"""Entry points for spark-submit and for Databricks wheel tasks. Each takes the command line's shared options."""

import sys
from collections.abc import Callable

from gigsignal.cli import main
from gigsignal.errors import NothingPublishedError


def _job(*command: str) -> Callable[[], None]:
    return lambda: main([*command, *sys.argv[1:]])


clean = _job("stage", "clean")
features = _job("stage", "features")
train = _job("stage", "train")
fit = _job("stage", "fit")
score = _job("stage", "score")
publish = _job("stage", "publish")
report = _job("stage", "report")
run = _job("run")
nightly = _job("score")


def score_or_run() -> None:
    """The bundle's nightly task. A new deployment has no models until its first training, so it then does a `run`."""
    try:
        return nightly()
    except SystemExit as failure:
        if not isinstance(failure.__context__, NothingPublishedError):
            raise
    print("Nothing is published yet, so this job trains the first models.", file=sys.stderr)
    run()
