"""What each group of settings in gigsignal.spark.tuning saves. As a script, it runs a command without one: GROUP ..."""

import os
import sys

from processes import heading, measure, row
from scale_markets import Markets

from gigsignal.cli import main
from gigsignal.spark import tuning as settings

_JAVA = "spark.driver.defaultJavaOptions"


def tuning(markets: Markets) -> None:
    heading("posts", "without", "seconds")
    for posts, groups in {1000: ("small input", "any cluster"), markets.tenth: ("java", "any cluster")}.items():
        for group in ("nothing", *groups):
            places = "--input", markets.input(posts), "--output", markets.scratch("tuning")
            row(f"{posts:,}", group, measure([sys.executable, __file__, group, "run", *places]).seconds)


def _leave_out(group: str) -> None:
    tuned = settings.one_machine

    def one_machine(options: dict[str, str], input_bytes: int | None) -> dict[str, str]:
        chosen = tuned(options, None if group == "small input" else input_bytes)
        if group == "java":
            del chosen[_JAVA], os.environ["MALLOC_MMAP_THRESHOLD_"], os.environ["MALLOC_TRIM_THRESHOLD_"]
        return chosen

    settings.one_machine = one_machine
    if group == "any cluster":
        settings.ANY_CLUSTER.clear()


if __name__ == "__main__":
    _leave_out(sys.argv[1])
    main(sys.argv[2:])
