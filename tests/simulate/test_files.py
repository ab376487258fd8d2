import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from gigsignal.errors import GigsignalError
from gigsignal.simulate import files, hiring
from gigsignal.simulate.market import simulate


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_csv_holds_the_same_market_as_parquet(tmp_path):
    simulate(tmp_path / "csv", 100, file_format="csv")
    for table in simulate(tmp_path / "parquet", 100):
        expected = pq.read_table(tmp_path / "parquet" / f"{table}.parquet")
        types = pyarrow.csv.ConvertOptions(column_types=expected.schema)
        assert pyarrow.csv.read_csv(tmp_path / "csv" / f"{table}.csv", convert_options=types).equals(expected)


def test_row_groups_are_bounded_and_times_are_utc_microseconds(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "ROW_GROUP", 20)
    rows = simulate(tmp_path, 50)
    bids = pq.ParquetFile(tmp_path / "bids.parquet")
    sizes = [bids.metadata.row_group(i).num_rows for i in range(bids.num_row_groups)]
    assert max(sizes) <= 20 and sum(sizes) == rows["bids"]
    assert bids.schema_arrow.field("bid_at").type == pa.timestamp("us", "UTC")


def test_a_new_market_replaces_the_last_in_any_format_and_leaves_other_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    simulate(tmp_path, 5, file_format="csv")
    simulate(tmp_path, 9)
    assert len(pd.read_parquet(tmp_path / "posts.parquet")) == 9
    assert not list(tmp_path.glob("*.csv")) and (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("simulated_before", [False, True])
@pytest.mark.parametrize("name", ["bids.parquet", "posts.csv", "contracts/part-0.json", "truth/bids.parquet"])
def test_somebody_elses_table_stops_it_and_nothing_changes(tmp_path, name, simulated_before):
    if simulated_before:
        simulate(tmp_path, 3)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(GigsignalError, match="not written by the simulator"):
        simulate(tmp_path, 5)
    assert contents(tmp_path) == before


def test_an_output_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(GigsignalError, match="--output"):
        simulate(tmp_path / "file", 5)
    assert (tmp_path / "file").read_text() == "mine"


def test_an_interrupted_run_leaves_the_last_market_whole(tmp_path, monkeypatch):
    def interrupt(bids):
        raise KeyboardInterrupt

    simulate(tmp_path, 5)
    before = contents(tmp_path)
    monkeypatch.setattr(hiring, "appraise", interrupt)
    with pytest.raises(KeyboardInterrupt):
        simulate(tmp_path, 9)
    assert contents(tmp_path) == before
