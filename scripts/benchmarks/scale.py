"""How long gigsignal takes, and in how much memory, on simulated markets up to the hiring paper's size.

    python scripts/benchmarks/scale.py [SECTION ...] [--folder DIR]

stages     a run beside plain Spark SQL, and a run on a tenth of the posts (the default)
commands   every other command and Python call, on 1,000 posts and on all
skew       one country, category and contractor with most of the rows
limits     input past the stated limits, under a memory cap
streaming  a training set that is larger than its memory budget
cores      two cores against one
tuning     a run without each group of Spark and Java settings
"""

import argparse
import sys
import tempfile
from pathlib import Path

import scale_commands
import scale_strain
import scale_tuning
from processes import Usage, heading, measure, row
from scale_markets import PAPER_POSTS, Markets


def stages(markets: Markets, peer: Path) -> None:
    market = markets.input(markets.posts)
    plain = measure([sys.executable, peer, market, markets.scratch("plain")])
    markets.scratch("plain")
    small, full = markets.run(markets.tenth), markets.run(markets.posts)

    def line(name: str, *usages: Usage | None) -> None:
        tenth, whole = (usage or Usage() for usage in usages)
        growth, share = whole.seconds / tenth.seconds, f"{whole.seconds / plain.seconds:.2f}"
        row(name, tenth.seconds, whole.seconds, growth, share, whole.peak, whole.python_driver)

    sizes = [f"{posts:,} posts, s" for posts in (markets.tenth, markets.posts)]
    heading("stage", *sizes, "growth", "of plain SQL", "peak GiB", "Python driver, GiB")
    for name in full.stages:
        line(name, *(usage.stages.get(name) for usage in (small, full)))
    line("all", small, full)
    prepared = sum(full.stages[name].seconds for name in ("start", "clean", "features"))
    print(
        f"\nPlain SQL: {plain.seconds:.0f} s and {plain.peak:.1f} GiB. Start, clean and features are "
        f"{plain.seconds / prepared:.2f}x as fast. "
        f"On a tenth, the peak is {small.peak:.1f} GiB, and the Python driver's {small.python_driver:.1f}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", default=["stages"], metavar="SECTION")
    parser.add_argument("--folder", type=Path, help="keeps the markets and outputs for later sections")
    parser.add_argument("--posts", type=int, default=PAPER_POSTS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--peer", type=Path, default=Path(__file__).with_name("plain_sql.py"), help="a script like it")
    options = parser.parse_args()
    sections = {
        "stages": lambda markets: stages(markets, options.peer),
        "commands": scale_commands.commands,
        "skew": scale_strain.skew,
        "limits": scale_strain.limits,
        "streaming": scale_strain.streaming,
        "tuning": scale_tuning.tuning,
        "cores": scale_strain.cores,
    }
    chosen = [sections.get(name) or parser.error(f"there is no section {name}") for name in options.sections]
    with tempfile.TemporaryDirectory() as scratch:
        for section in chosen:
            section(Markets((options.folder or Path(scratch)).resolve(), options.posts, options.seed))


if __name__ == "__main__":
    main()
