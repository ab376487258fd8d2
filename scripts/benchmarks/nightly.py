"""What the nightly job costs, and what its live figures and alerts say.

python scripts/benchmarks/nightly.py cost [--folder DIR]    one new day at the hiring paper's size
python scripts/benchmarks/nightly.py month                  thirty ordinary simulated nights
python scripts/benchmarks/nightly.py year --input DIR       the last year of a real export, month by month
"""

import argparse
import os
import shutil
import tempfile
import time
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake
from processes import gigsignal as command
from processes import heading, row
from scale_markets import PAPER_POSTS, Markets

import gigsignal
from gigsignal.lake.published import Published
from gigsignal.settings.input_tables import SUB_RATINGS
from gigsignal.spark.session import spark_session

MANY_SMALL_RUNS = {"spark.sql.shuffle.partitions": "2", "spark.sql.adaptive.enabled": "false"}
BID_TABLES = ("bid_scores", "bid_features")
FIGURES = {
    "pools": ("top_1", ["dcm", "clm", "best_rated", "chance"]),
    "tasks": ("mse", ["hmm_w2v", "bayesian_average"]),
    "placements": ("hire_in_10", ["candidate_ranker", "topic_shares"]),
}


def export(market: Path, day: datetime, folder: Path) -> Path:
    """Writes a simulated market as it stood. A hire shows from the day after its post's last bid."""
    posts, bids, contracts = (pq.read_table(market / f"{name}.parquet") for name in ("posts", "bids", "contracts"))
    posts, is_late = posts.filter(pc.field("posted_at") <= day), pc.field("bid_at") > day - timedelta(days=1)
    undecided = pc.is_in(bids["post_id"], bids.filter(is_late)["post_id"].combine_chunks())
    bids = bids.set_column(bids.column_names.index("hired"), "hired", pc.if_else(undecided, 0, bids["hired"]))
    contracts = contracts.filter(pc.field("post_id").isin(posts["post_id"]) & (pc.field("ended_at") <= day))
    is_unrated = pc.greater(contracts["rated_at"], day).fill_null(False)
    for name in ("rated_at", "rating", *SUB_RATINGS):
        known = pc.if_else(is_unrated, None, contracts[name])
        contracts = contracts.set_column(contracts.column_names.index(name), name, known)
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in {"posts": posts, "bids": bids.filter(pc.field("bid_at") <= day), "contracts": contracts}.items():
        pq.write_table(table, folder / f"{name}.parquet")
    shutil.copy(market / "contractors.parquet", folder)
    return folder


def sync_delta(table: Path, bids: pa.Table) -> None:
    """Brings a Delta table with a change feed up to date with the bids of a later export."""
    if not table.exists():
        write_deltalake(table, bids, configuration={"delta.enableChangeDataFeed": "true"}, target_file_size=2**24)
        return
    first = pc.min(bids.filter(pc.field("bid_at") > pc.max(bids["bid_at"]).as_py() - timedelta(days=5))["post_id"])
    same = f"t.post_id >= {first} AND t.post_id = s.post_id AND t.contractor_id = s.contractor_id"
    merge = DeltaTable(table).merge(bids.filter(pc.field("post_id") >= first), same, "s", "t")
    merge.when_matched_update_all("t.hired != s.hired").when_not_matched_insert_all().execute()


def last_post(market: Path) -> datetime:
    return pc.max(pq.read_table(market / "posts.parquet", columns=["posted_at"])["posted_at"]).as_py()


def stored_bytes(output: Path) -> dict[str, int]:
    files = (pa.table(DeltaTable(output / name).get_add_actions()) for name in BID_TABLES)
    return {
        file["path"]: file["size_bytes"] for table in files for file in table.select(["path", "size_bytes"]).to_pylist()
    }


def cost(markets: Markets) -> None:
    market, feed, output = markets.input(markets.posts), markets.scratch("feed"), markets.scratch("nightly")
    usages, day = {}, last_post(market)
    for name, today in {"run": day - timedelta(days=1), "score": day}.items():
        folder = export(market, today, markets.scratch("export"))
        sync_delta(feed, pq.read_table(folder / "bids.parquet"))
        if name == "score":
            before, copy = stored_bytes(output), shutil.copytree(output, markets.scratch("copy"), copy_function=os.link)
            usages["score, from Parquet"] = command("score", "--input", folder, "--output", copy)
        usages[name] = command(name, "--input", folder, "--output", output, f"--set=inputs.bids.path={feed}")
    heading("stage, s", *usages)
    for stage in usages["run"].stages:
        row(stage, *(usage.stages[stage].seconds if stage in usage.stages else "" for usage in usages.values()))
    row("all", *(usage.seconds for usage in usages.values()))
    row("share of the run", *(f"{usage.seconds / usages['run'].seconds:.2f}" for usage in usages.values()))
    row("peak GiB", *(usage.peak for usage in usages.values()))
    after = stored_bytes(output)
    written = sum(size for path, size in after.items() if path not in before) / sum(after.values())
    print(f"\n{' '.join(published(output).run.changes)} It wrote {written:.1%} of the bids' tables.")


def month(markets: Markets) -> None:
    market, output, folder = markets.input(markets.posts), markets.scratch("month"), markets.scratch("export")
    settings, first, lines = gigsignal.load_settings(input=folder, output=output), last_post(market) - timedelta(30), []
    with spark_session(MANY_SMALL_RUNS) as spark:
        for night in range(31):
            export(market, first + timedelta(night), folder)
            record = (gigsignal.score if night else gigsignal.run)(settings, spark)
            sizes, read = pd.Series(stored_bytes(output)), reading_seconds(published(output))
            lines.append(
                (night, len(sizes), int((sizes < sizes.max() / 10).sum()), f"{read:.2f}", " ".join(record.alerts))
            )
    heading("night", "files", "small ones", "CPU seconds to read", "alerts")
    for line in lines:
        row(*line)


def reading_seconds(output: Published) -> float:
    started = time.process_time()
    for name in BID_TABLES:
        output.table(name)
    return time.process_time() - started


def year(markets: Markets, source: str, overrides: list[str]) -> None:
    output, lines = markets.scratch("year"), []
    with spark_session(MANY_SMALL_RUNS) as spark:
        end = pd.Timestamp(gigsignal.check(gigsignal.load_settings(None, overrides, input=source), spark).as_of)
        for months in range(12, -1, -1):
            today = end - pd.DateOffset(months=months)
            settings = gigsignal.load_settings(None, overrides, input=source, output=output, as_of=today)
            record = (gigsignal.run if months == 12 else gigsignal.score)(settings, spark)
            rows = published(output).metrics_by_run(1)[record.run_id]
            lines += [
                (f"{today:%Y-%m-%d}", split, *figures(rows[rows.split == split]), len(record.alerts))
                for split in (["forward"] if months == 12 else ["live", "latest"])
            ]
    names = [[unit, *(f"{model} {metric}" for model in models)] for unit, (metric, models) in FIGURES.items()]
    heading("as of", "split", *chain(*names), "alerts")
    for line in lines:
        row(*line)


def figures(metrics: pd.DataFrame) -> list[str]:
    cells = []
    for unit, (metric, models) in FIGURES.items():
        values = metrics[metrics.metric == metric].set_index("model").value
        cells += [f"{metrics.value[metrics.metric == unit].sum():.0f}"]
        cells += [f"{values[model]:.3f}" if model in values else "" for model in models]
    return cells


def published(output: Path) -> Published:
    return gigsignal.open_published(gigsignal.load_settings(output=output))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("section", choices=["cost", "month", "year"])
    parser.add_argument("--folder", type=Path, help="keeps the markets and outputs")
    parser.add_argument("--posts", type=int, help=f"by default {PAPER_POSTS:,} for cost, and 40,000 for month")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--input")
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        posts = options.posts or (PAPER_POSTS if options.section == "cost" else 40_000)
        markets = Markets((options.folder or Path(scratch)).resolve(), posts, options.seed)
        {"cost": cost, "month": month, "year": lambda own: year(own, options.input, options.set)}[options.section](
            markets
        )


if __name__ == "__main__":
    main()
