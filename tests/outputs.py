"""Helpers for tests that read, or vary, a run's input and output."""

import pandas as pd
from deltalake import DeltaTable

import gigsignal
from gigsignal.settings.input_tables import INPUT_TABLES

BID = ["post_id", "contractor_id"]


def opened(output):
    return gigsignal.open_published(gigsignal.load_settings(output=output))


def keyed(published, name, key=BID):
    """A table by its key, without the ids that differ from run to run."""
    table = published.table(name).drop(columns="run_id")
    if "competency_id" in table:
        table["competency_id"] = table.competency_id.str.partition("-")[2]
    return table.set_index(key).sort_index()


def assert_same_results(ours, theirs, **tolerance):
    for name, key in {"bid_scores": BID, "reputations": ["contractor_id", "competency_id"]}.items():
        left, right = (keyed(one, name, key).drop(columns=["rank", "state"], errors="ignore") for one in (ours, theirs))
        pd.testing.assert_frame_equal(left, right, **tolerance)


def read_market(folder):
    return {name: pd.read_parquet(folder / f"{name}.parquet") for name in INPUT_TABLES}


def write_market(folder, **tables):
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet", index=False)
    return folder


def latest_rows(table):
    """As another engine sees them, which knows nothing of `runs`."""
    return DeltaTable(table).to_pyarrow_dataset().to_table().to_pandas()
