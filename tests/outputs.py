"""Helpers for tests that read, or vary, a run's input and output."""

import gzip
import io
import re
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
from deltalake import DeltaTable

import gigsignal
from gigsignal.lake.tables import RESULTS
from gigsignal.settings.input_tables import INPUT_TABLES

BID = ["post_id", "contractor_id"]


def opened(output):
    return gigsignal.open_published(gigsignal.load_settings(output=output))


def figure(published, model, metric, split="test"):
    rows = published.table("metrics", run_id=[published.run.run_id], model=[model], metric=[metric], split=[split])
    return rows[rows.category.isna()].iloc[0]


def keyed(published, name, key=BID):
    """A table by its key, without the ids that differ from run to run."""
    table = published.table(name).drop(columns="run_id")
    if "competency_id" in table:
        table["competency_id"] = table.competency_id.str.partition("-")[2]
    return table.set_index(key).sort_index()


def assert_same_results(ours, theirs, **tolerance):
    for name, key in {
        "bid_scores": BID,
        "bid_features": BID,
        "reputations": ["contractor_id", "competency_id"],
    }.items():
        left, right = keyed(ours, name, key), keyed(theirs, name, key)
        # A run that is restored into a table of a later format has no values in the later columns.
        left = left.drop(columns=[column for column in left if column not in right and left[column].isna().all()])
        pd.testing.assert_frame_equal(left, right, **tolerance)
        whole_numbers = left.columns.intersection(["rank", "state"])
        pd.testing.assert_frame_equal(left[whole_numbers], right[whole_numbers], check_exact=True)


def assert_whole(output, earlier):
    """What readers see after a run that did not finish."""
    assert opened(output).run.run_id == earlier.run.run_id
    assert_same_results(opened(output), earlier, check_exact=True)
    latest = {name: latest_rows(output / name) for name in RESULTS}
    for name, table in RESULTS.items():
        assert table.kept_by or latest[name].run_id.nunique() <= 1
    assert len(latest["bid_scores"]) == len(earlier.table("bid_scores"))
    joined = latest["reputations"].merge(latest["skills"], on="competency_id")
    assert joined.model_id.nunique() == 1
    assert set(joined.competency_id) == set(latest["reputations"].competency_id)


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


def file_contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def traces(folder, text):
    """Files that hold the text, looking inside Parquet and gzip too."""
    for path, content in file_contents(folder).items():
        if path.suffix == ".parquet":
            content += repr(pq.read_table(io.BytesIO(content)).to_pylist()).encode()
        if text.encode() in (gzip.decompress(content) if path.suffix == ".gz" else content):
            yield path


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (Path(__file__).parents[1] / page).read_text(), re.DOTALL)
