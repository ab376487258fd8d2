import gzip

import pytest

from gigsignal.errors import InputError
from gigsignal.inputs.plan import plan_inputs
from gigsignal.settings.loading import load_settings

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


def read(folder, *overrides):
    plan = plan_inputs(load_settings(input=folder, overrides=overrides))["bids"]
    names = list(plan.match(plan.csv_files[0].header).values())
    return [
        tuple(row.values()) for file in plan.csv_files for batch in file.batches(names) for row in batch.to_pylist()
    ]


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, form):
    (tmp_path / "bids.csv").write_bytes(SAVED[form].encode())
    assert read(tmp_path) == [(*row, None) for row in ROWS]


def test_each_file_of_a_folder_binds_by_its_own_header(tmp_path):
    (tmp_path / "Bids").mkdir()
    (tmp_path / "Bids/1.csv.gz").write_bytes(gzip.compress(SAVED["clean"].encode()))
    (tmp_path / "Bids/2.csv").write_text(SAVED["other headers"])
    (tmp_path / "Bids/_SUCCESS").touch()
    assert read(tmp_path) == [(*row, None) for row in ROWS * 2]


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
