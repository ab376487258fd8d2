"""Whatever happens to the input, a night that redoes only what changed must publish what a full one would."""

import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

import gigsignal
from exports import assert_same_tables, cut, with_closing_times, with_mistakes
from gigsignal import load_settings
from outputs import latest_rows, opened, read_market, write_market

pytestmark = pytest.mark.slow
NIGHTS = 3


def sync_delta(table, bids):
    """Deletes and adds only the rows that differ, as a marketplace's own job would."""
    rows = bids.assign(row=pd.util.hash_pandas_object(bids.assign(copy=bids.duplicated()), index=False).astype(str))
    if not table.exists():
        write_deltalake(
            table, pa.table(rows.reset_index(drop=True)), configuration={"delta.enableChangeDataFeed": "true"}
        )
        return
    merge = DeltaTable(table).merge(pa.table(rows.reset_index(drop=True)), "t.row = s.row", "s", "t")
    merge.when_not_matched_insert_all().when_not_matched_by_source_delete().execute()


@pytest.mark.parametrize(("seed", "source"), [(0, "snapshot"), (1, "change feed")])
def test_any_nights_give_the_tables_of_a_full_rescore(spark, simulated, tmp_path, seed, source):
    rng, market = np.random.default_rng(seed), read_market(simulated)
    market = with_closing_times(market) if seed % 2 else market
    day, folder = market["bids"].bid_at.max() - pd.Timedelta(days=90), tmp_path / "input"

    def export():
        tables = with_mistakes(cut(market, day), rng)
        write_market(folder, **{name: rows for name, rows in tables.items() if name != "bids" or source == "snapshot"})
        if source == "change feed":
            sync_delta(folder / "bids", tables["bids"])

    export()
    settings = load_settings(input=folder, output=tmp_path / "output")
    gigsignal.run(settings, spark)
    for night in range(NIGHTS):
        day += pd.Timedelta(days=int(rng.integers(1, 30)) * (night != seed))  # One night brings only corrections.
        export()
        if night == NIGHTS - 1:
            gigsignal.rollback(settings, spark)
        copy = shutil.copytree(tmp_path / "output", tmp_path / f"full-{night}")
        record = gigsignal.score(settings, spark)
        gigsignal.score(load_settings(input=folder, output=copy), spark, full=True)

        assert record.row_counts.compared_by == source
        assert_same_tables(opened(tmp_path / "output"), opened(copy))
        assert record.row_counts.tables == opened(copy).run.row_counts.tables
        writers = [
            latest_rows(tmp_path / "output" / name)[["post_id", "run_id"]]
            for name in ("pools", "bid_scores", "bid_features")
        ]
        assert pd.concat(writers).groupby("post_id").run_id.nunique().max() == 1
        assert 0 < (writers[0].run_id == record.run_id).mean() < 0.9


@pytest.mark.parametrize("has_closed_at", [False, True])
def test_a_replay_equals_a_run_on_the_export_of_that_day(spark, simulated, tmp_path, has_closed_at):
    market = with_closing_times(read_market(simulated)) if has_closed_at else read_market(simulated)
    time = market["bids"].bid_at.sort_values().iloc[-3000]

    replayed = gigsignal.run(load_settings(output=tmp_path / "replay", as_of=time), spark, **market)
    gigsignal.run(load_settings(output=tmp_path / "then"), spark, **cut(market, time))

    assert replayed.as_of == time
    assert replayed.row_counts.tables["bids"].read == len(market["bids"])
    assert_same_tables(opened(tmp_path / "replay"), opened(tmp_path / "then"))
