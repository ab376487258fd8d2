import json
import subprocess
import sys

import pytest

from gigsignal.cli import main


def test_help_imports_nothing_heavy():
    code = "import sys; from gigsignal.cli import main; main(['--help']); print(*sys.modules)"
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "rollback" in said
    assert not {"pyspark", "torch", "pandas", "numpy"} & set(said.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "sead=1"], "sead is unknown. Did you mean seed?"),
        (["--input", "nowhere"], "nowhere does not exist"),
        (["--input", "."], "bids.csv has no column contractor_id"),
    ],
)
def test_a_fault_is_one_message_with_no_stack_trace_and_no_output(tmp_path, options, message):
    (tmp_path / "bids.csv").write_text("post_id\n1\n")
    done = subprocess.run(
        [sys.executable, "-m", "gigsignal", "run", *options], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not (tmp_path / "output").exists()


def test_sql_answers_from_the_published_tables_and_explains_a_wrong_query(spark, published, capsys):
    main(["sql", "--json", "--output", published.place.folder, "SELECT count(*) AS posts FROM Pools"])
    assert json.loads(capsys.readouterr().out) == {"posts": 1500}
    with pytest.raises(SystemExit, match=r"The query failed.*`sise`.*`size`"):
        main(["sql", "--output", published.place.folder, "SELECT sise FROM pools"])
