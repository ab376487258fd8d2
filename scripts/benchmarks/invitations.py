"""Times the invitations for an output's open posts, with nothing else running beside them.

python scripts/benchmarks/invitations.py OUTPUT
"""

import argparse
import tempfile
import time
from pathlib import Path

from processes import heading, row

import gigsignal
from gigsignal.matching.model import MatchingModel
from gigsignal.matching.suggestions import suggest, with_expected_ratings
from gigsignal.pipeline.gathering import published_models

REPUTATION_TABLES = ("competencies", "skills", "reputations", "skill_reputations")


def main(output: Path) -> None:
    settings = gigsignal.load_settings(output=output)
    with gigsignal.open_run(settings, continuing=True) as run, tempfile.TemporaryDirectory() as scratch:
        market, models = run.clean(), published_models(run.lake)
        model = MatchingModel.from_dict(models["matching"].parameters["model"])
        tables = {name: run.lake.read(name) for name in REPUTATION_TABLES}
        heading(f"seconds for {market.funnel.open_posts:,} open posts", "suggestions", "their expected ratings")
        for turn in ("Spark's first work", "again"):
            started = time.perf_counter()
            suggest(market, model, settings.matching).write.parquet(f"{scratch}/suggested", "overwrite")
            suggested = time.perf_counter()
            tables["invitations"] = run.spark.read.parquet(f"{scratch}/suggested")
            rated = with_expected_ratings(tables, models["reputation"].row["model_id"])
            rated.write.parquet(f"{scratch}/rated", "overwrite")
            row(turn, suggested - started, time.perf_counter() - suggested)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=lambda given: Path(given).resolve())
    main(**vars(parser.parse_args()))
