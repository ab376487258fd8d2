import bz2
import gzip
import re
from collections import Counter
from pathlib import Path

import pytest

from gigsignal.errors import InputError
from gigsignal.inputs.plan import plan_inputs
from gigsignal.inputs.read import read_input
from gigsignal.settings.loading import load_settings
from gigsignal.spark.session import with_options

ROWS = [("007", "a", "1"), ("8", "José", "0")]
SAVED = {
    "clean": "post_id,contractor_id,hired\n007,a,1\n8,José,0\n",
    "semicolons": "post_id;contractor_id;hired\n007;a;1\n8;José;0\n",
    "tabs": "post_id\tcontractor_id\thired\n007\ta\t1\n8\tJosé\t0",
    "byte-order mark and CRLF": '\ufeff"post_id",contractor_id,hired\r\n007,a,1\r\n8,José,0\r\n',
    "other headers": " Hired ,Post ID,ContractorId\n1,007,a\n0,8,José\n",
    "title and empty rows": "Bids, all of them\n\npost_id,contractor_id,hired\n,,\n007,a,1\n\n8,José,0\n\n",
    "spaces and trailing separators": "post_id, contractor_id, hired,\n007, a , 1,\n8, José, 0\n",
    "a note over two lines": 'post_id,note,contractor_id,hired\n007,"x,\n""y""",a,1\n8,,José,0\n',
    "two exports joined": "post_id,contractor_id,hired\n007,a,1\npost_id,contractor_id,hired\n8,José,0\n",
}


def planned(folder, *overrides):
    return plan_inputs(load_settings(input=folder, overrides=overrides))["bids"]


def read(folder, *overrides):
    """One file's rows, without Spark."""
    plan = planned(folder, *overrides)
    (file,) = plan.csv_files
    with Path(file.location).open("rb") as content:
        batches = file.batches(content, list(plan.match(file.header).values()))
        return [tuple(row.values()) for batch in batches for row in batch.to_pylist()]


def read_on_spark(spark, folder, *overrides):
    rows = read_input(spark, planned(folder, *overrides)).frame.collect()
    return Counter(map(tuple, rows))


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, form):
    (tmp_path / "bids.csv").write_bytes(SAVED[form].encode())
    assert read(tmp_path) == [(*row, None) for row in ROWS]


def test_spark_reads_every_form_and_binds_each_file_of_a_folder_by_its_own_header(spark, tmp_path):
    (folder := tmp_path / "Bids").mkdir()
    for form, text in (SAVED | {"CR [100%]": SAVED["clean"].replace("\n", "\r")}).items():
        (folder / f"{form}.csv").write_bytes(text.encode())
    (folder / "1.csv.gz").write_bytes(gzip.compress(SAVED["clean"].encode()))
    (folder / "2.csv.bz2").write_bytes(bz2.compress(SAVED["clean"].encode()))
    (folder / "2024-01-01T00:00.csv").write_bytes(SAVED["clean"].encode())
    (folder / "_SUCCESS").touch()
    assert read_on_spark(spark, tmp_path) == {(*row, None): len(SAVED) + 4 for row in ROWS}


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "utf-16-be"])
def test_a_file_that_spark_splits_inside_its_cells_and_characters_reads_whole(spark, tmp_path, encoding):
    name = "José\r\n\nb" if encoding == "windows-1252" else "Ċ\u0a05\r\n\nb"  # In UTF-16 both hold a newline's byte.
    lines = "".join(f'{number},"{name}",1\n' for number in range(200))
    (tmp_path / "bids.csv").write_bytes(f"post_id,contractor_id,hired\n{lines}".encode(encoding))
    with with_options(spark, {"spark.sql.files.maxPartitionBytes": "501", "spark.sql.files.openCostInBytes": "0"}):
        rows = read_on_spark(spark, tmp_path, f"inputs.encoding={encoding}")
    assert rows == {(str(number), name, "1", None): 1 for number in range(200)}


def test_a_wrong_byte_far_into_a_file_is_named_by_the_executor(clean, tmp_path):
    (tmp_path / "bids.csv").write_bytes(b"post_id,contractor_id\n" + b"1,a\n" * 5000 + "2,José\n".encode("cp1252"))
    with pytest.raises(InputError, match=f"^{re.escape(str(tmp_path))}/bids.csv is not utf-8"):
        clean(tmp_path)


def test_a_file_without_a_header_takes_its_names_from_the_setting(tmp_path):
    (tmp_path / "bids.csv").write_text("\ufeff1;007;a\n0;8;José\n", encoding="utf-8")
    assert read(tmp_path, "inputs.bids.header=[hired, post_id, contractor_id]") == [(*row, None) for row in ROWS]
    with pytest.raises(InputError, match=r"not have the 2 columns.*1;007;a"):
        read(tmp_path, "inputs.bids.header=[post_id, contractor_id]")


def test_a_ragged_line_is_kept_whole_for_the_rejects(tmp_path):
    (tmp_path / "bids.csv").write_text("post_id,contractor_id,hired\n1,a\n2,b,1,extra\n")
    assert [row[-1] for row in read(tmp_path)] == ["1,a", "2,b,1,extra"]


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "utf-16-le"])
def test_an_encoding_is_a_setting_and_never_a_guess(tmp_path, encoding):
    (tmp_path / "bids.csv").write_bytes(SAVED["clean"].encode(encoding))
    with pytest.raises(InputError, match=r"bids.csv is not utf-8.*inputs.encoding"):
        read(tmp_path)
    assert read(tmp_path, f"inputs.encoding={encoding}") == [(*row, None) for row in ROWS]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "holds nothing"),
        ({"posts.csv": "post_id\n1"}, "neither bids nor contracts"),
        ({"bids.csv": ""}, "bids.csv is empty"),
        ({"bids.csv": "post_id,contractor_id\n\n"}, "bids.csv has no rows"),
        ({"bids.parquet": "text"}, "Cannot read .*bids.parquet"),
        ({"bids.xlsx": "x"}, "bids.xlsx is not in a format"),
        ({"bids.csv": "x", "bids.parquet": "x"}, "both bids.csv and bids.parquet"),
        ({"bids.csv": "post_id,worker\n1,2"}, "bids.csv has no column contractor_id.*worker.*inputs.bids.columns"),
        ({"bids.csv": "post_id,contractor_id,Post ID\n1,2,3"}, "post_id twice"),
        ({"bids.csv": "7,a,1\n8,b,0\n"}, r"(?s)first line is: 7,a,1\n.*inputs.bids.header"),
        ({"bids.json": '{\n"result": {"all": [{"post_id": 1}]}}'}, "one JSON document.*bids.records=result.all"),
        ({"bids.json": '{"status": "ok", "rows": [{"post_id": 1}]}'}, "one JSON document.*bids.records=rows"),
        ({"bids.csv": 'post_id,contractor_id\n1,a\n2,"b\n3,c\n'}, "line 3: a quote"),
    ],
)
def test_a_fault_in_the_files_is_named(tmp_path, files, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read(tmp_path)


@pytest.mark.parametrize(("hired", "only_files"), [("hired = 1", True), ("post_id IN (SELECT id FROM dw.won)", False)])
def test_a_subquery_in_a_mapping_reads_more_than_the_files(tmp_path, hired, only_files):
    (tmp_path / "bids.csv").write_text(SAVED["clean"], encoding="utf-8")
    settings = load_settings(input=tmp_path, inputs={"bids": {"columns": {"hired": hired}}})
    assert plan_inputs(settings)["bids"].reads_only_files == only_files
