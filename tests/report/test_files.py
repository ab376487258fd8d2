import csv
import subprocess
import sys

import pandas as pd
import pytest

from gigsignal.errors import PublishError
from gigsignal.lake.location import OutputLocation
from gigsignal.report import hiring_study, reputation_study
from gigsignal.report.files import check_pages_are_ours, write_study
from gigsignal.report.section import Section

TABLE = pd.DataFrame({"skill": ["php"]})


@pytest.fixture
def place(tmp_path, monkeypatch):
    """The studies' own sections are tested with the studies. These show whatever tables they are given."""
    for study, prefix in ((hiring_study, "hiring"), (reputation_study, "reputation")):

        def sections(tables, prefix=prefix):
            return [Section(name, "", table=table) for name, table in tables.items() if name.startswith(prefix)]

        monkeypatch.setattr(study, "sections", sections)
    return OutputLocation(str(tmp_path), (), None)


@pytest.mark.parametrize("path", ["report.html", "report.html/a.txt", "study", "study/a.txt", "study/study.html"])
def test_what_somebody_else_wrote_is_refused_and_kept(place, tmp_path, path):
    (tmp_path / path).parent.mkdir(exist_ok=True)
    (tmp_path / path).write_text("my gigsignal notes")
    with pytest.raises(PublishError, match="gigsignal did not write it"):
        write_study(place, {"hiring_a": TABLE})
    assert (tmp_path / path).read_text() == "my gigsignal notes"


def test_a_new_study_replaces_its_own_files_and_no_others(place, tmp_path):
    study = tmp_path / "study"
    (study / "checkpoints").mkdir(parents=True)
    (study / "checkpoints" / "trial").touch()
    check_pages_are_ours(place)
    write_study(place, {"hiring_a": TABLE, "reputation_a": TABLE})
    (study / "hiring_mine.csv").write_text("mine")
    write_study(place, {"reputation_a": TABLE})
    assert {file.name for file in study.rglob("*")} == {
        *("checkpoints", "trial", "study.html", "reputation_a.csv", "hiring_mine.csv")
    }
    assert "Who is hired" not in (study / "study.html").read_text()
    with pytest.raises(PublishError, match=r"hiring_mine\.csv"):
        write_study(place, {"hiring_mine": TABLE})


def test_users_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers(place, tmp_path):
    formulas, plain = ["=1+1", "+1", "-2", "@SUM(A1)", " =1", "\tx"], ["c++", 'a,"b"\r=1', "日本語"]
    write_study(place, {"hiring_a": pd.DataFrame({"=name": formulas + plain, "value": -1.5, "count": -2})})
    with (tmp_path / "study" / "hiring_a.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "value", "count"]
    assert rows == [[text, "-1.5", "-2"] for text in [f"'{formula}" for formula in formulas] + plain]


def test_the_check_imports_nothing_heavy():
    code = (
        "import sys, gigsignal.report.files; print(*{'matplotlib', 'jinja2', 'numba', 'pandas'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
