import re
import runpy
import shlex
import shutil
import sys
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import duckdb
import numpy as np
import pandas as pd
import pytest
import yaml
from deltalake import DeltaTable

import gigsignal
from gigsignal.cli import main
from gigsignal.settings.input_tables import INPUT_TABLES
from outputs import examples, latest_rows, opened, read_market
from standalone import finish, running

ROOT = Path(__file__).parents[1]


def test_the_reference_pages_match_the_declarations():
    for path, text in runpy.run_path(str(ROOT / "scripts/reference"))["pages"]().items():
        assert path.read_text() == text, "run scripts/reference"
        assert "| None |" not in text


def test_the_input_page_lists_every_column_and_its_settings_load():
    rows = dict(re.findall(r"^\| `(\w+)` \| (\*\*.*) \|$", (ROOT / "docs/inputs.md").read_text(), re.MULTILINE))
    listed = {name: re.sub(r"\*| \(.*?\)", "", row).split(", ") for name, row in rows.items()}
    assert listed == {name: table.names for name, table in INPUT_TABLES.items()}
    assert gigsignal.load_settings(**yaml.safe_load(examples("docs/inputs.md", "yaml")[0])).inputs.bids.table


def test_every_link_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_plain_queries_give_in_duckdb_what_the_functions_give_in_spark(spark, published):
    expertise, shortlist, join, plain_expertise, plain_shortlist, many_posts = examples("docs/sql.md", "sql")
    names = ["pools", "bid_scores", "reputations", "skill_reputations", "skills", "competencies"]
    gigsignal.register(
        gigsignal.load_settings(output=published.place.folder), spark, ["expertise", "shortlist", *names]
    )
    database = duckdb.connect()
    for name in names:
        database.register(name, DeltaTable(f"{published.place.folder}/{name}").to_pyarrow_dataset().to_table())
    for in_spark, plain in [(expertise, plain_expertise), (shortlist, plain_shortlist), (join, join)]:
        ours, theirs = spark.sql(in_spark).toPandas(), database.sql(plain).df()
        assert len(theirs) > 1
        # Newcomers tie, and the plain queries leave them in any order.
        np.testing.assert_allclose(ours.filter(["score"]), theirs.filter(["score"]))
        ours, theirs = (table.set_index(table.columns[0]).sort_index() for table in (ours, theirs))
        pd.testing.assert_frame_equal(ours[theirs.columns], theirs, rtol=1e-9)

    firsts = spark.sql(many_posts).toPandas()
    assert firsts.post_id.nunique() > 2
    for post_id, rows in firsts.groupby("post_id"):
        ranking = gigsignal.expertise(published, published.table("pools", post_id=[post_id]).skills.item())
        assert rows.contractor_id.tolist() == ranking.contractor_id[: len(rows)].tolist()


@pytest.fixture
def own_export(simulated, tmp_path, monkeypatch):
    """The files that the README and the tutorial suppose, in the working directory."""
    monkeypatch.chdir(tmp_path)
    market, names = read_market(simulated), {"post_id": "job_id", "contractor_id": "freelancer_id"}
    names |= {"skills": "tags", "ended_at": "closed_on", "rating": "stars"}
    market["bids"]["status"] = market["bids"].pop("hired").map({1: "awarded", 0: "declined"})
    Path("data").mkdir()
    for table, file in {"posts": "jobs", "bids": "applications", "contracts": "reviews"}.items():
        market[table].rename(columns=names).to_csv(f"data/{file}.csv", index=False)


@pytest.mark.slow
def test_the_tutorial_leads_to_a_shortlist_invitations_a_replayed_month_and_an_online_score(spark, own_export, capsys):
    def say(command):
        main(shlex.split(command)[1:])
        return capsys.readouterr().out

    def first_cells(said):
        return re.findall(r"^\|(\d+) *\|", said, re.MULTILINE)

    Path("market.yaml").write_text(examples("docs/tutorial.md", "yaml")[0])
    check, run, open_posts, shortlist, invite, then, later = "".join(examples("docs/tutorial.md", "sh")).splitlines()
    assert "This input can train: hiring, reputation, matching." in say(check)
    say(run)
    post_id = first_cells(say(open_posts))[0]
    assert first_cells(say(re.sub(r"\d+", post_id, shortlist)))
    assert len(first_cells(say(re.sub(r"\d+", post_id, invite)))) == 20
    say(then)
    assert "Live" in say(later)

    exec(examples("docs/tutorial.md", "python")[0], names := {})
    online = names["scorer"].score(names["post"], names["bids"]).set_index("contractor_id")
    batch = opened("output").table("bid_scores", post_id=[str(names["post"]["job_id"])]).set_index("contractor_id")
    np.testing.assert_allclose(online.probability, batch.probability[online.index], atol=1e-5)


@pytest.mark.deployment
def test_the_readme_leads_from_ones_own_files_to_the_ten_best_contractors(spark, own_export, capsys):
    Path("market.yaml").write_text(examples("README.md", "yaml")[0])
    commands = next(text for text in examples("README.md", "sh") if "market.yaml" in text)
    for command in commands.splitlines():
        if command.startswith("gigsignal"):
            main(shlex.split(command, comments=True)[1:])
    said = capsys.readouterr().out
    assert "This input can train: hiring, reputation" in said
    assert re.findall(r"^\|\d+ *\|(\d+) *\|", said, re.MULTILINE) == [str(rank) for rank in range(1, 11)]


@pytest.fixture(scope="module")
def notebook(spark, simulated, tmp_path_factory):
    """Runs a notebook's cells on catalog tables, and returns what it displayed."""
    folder = tmp_path_factory.mktemp("notebooks")
    for schema in ("market", "signals"):
        spark.sql(f"CREATE SCHEMA {schema} LOCATION '{folder}/{schema}'")
    for name in INPUT_TABLES:
        spark.sql(f"CREATE TABLE market.{name} USING parquet LOCATION '{simulated}/{name}.parquet'")
    widgets = SimpleNamespace(
        text=lambda *_: None, get={"source": "market", "schema": "signals", "work_dir": str(folder)}.get
    )

    @cache
    def run(name):
        shown = []
        names = {"spark": spark.newSession(), "dbutils": SimpleNamespace(widgets=widgets)}
        names |= dict.fromkeys(("display", "displayHTML"), shown.append)
        for cell in (ROOT / f"notebooks/{name}.py").read_text().split("# COMMAND ----------"):
            if "# MAGIC %sql" in cell:
                shown.append(names["spark"].sql(cell.replace("# MAGIC", "").replace("%sql", "")))
            else:
                exec(cell, names)
        return shown

    run.folder = folder
    return run


@pytest.mark.deployment
def test_the_quick_start_publishes_what_the_sql_notebook_reads(notebook):
    assert "<html" in notebook("quick_start")[0]
    best, competencies, scarce, shortlist = (frame.count() for frame in notebook("reputations_in_sql"))
    assert (best, competencies, scarce) == (10, 5, 20)
    assert shortlist > 10


@pytest.mark.deployment
def test_the_study_notebook_shows_the_papers_tables(notebook):
    assert [len(table) > 0 for table in notebook("hiring_study")] == [True] * 3


@pytest.mark.deployment
def test_with_a_schema_the_clean_tables_lie_in_it_and_forget_erases_them(spark, notebook):
    notebook("quick_start")
    assert spark.table("signals.clean_posts").count() == 1500
    assert not list(notebook.folder.glob("signals/_work/clean_*"))
    settings = gigsignal.load_settings(output_schema="signals", work_dir=notebook.folder)
    gigsignal.forget(settings, spark, contractor=spark.table("signals.reputations").first().contractor_id)
    assert spark.table("signals.clean_bids").isEmpty()
    files = notebook.folder.glob("*/clean_*/*.parquet")
    assert not any(len(pd.read_parquet(path)) for path in files)


@pytest.mark.slow
def test_the_architecture_pages_new_kind_of_model_is_published(simulated, tmp_path):
    package = shutil.copytree(ROOT / "lib/gigsignal", tmp_path / "gigsignal")
    for example in examples("docs/architecture.md", "python"):
        path = package / example.splitlines()[0].removeprefix("# ")
        path.parent.mkdir(exist_ok=True)
        path.write_text((path.read_text() if path.exists() else "") + example)
    command = [sys.executable, "-m", "gigsignal", "run", "--input", simulated, "--output", tmp_path / "out"]
    with running(command, tmp_path / "log", PYTHONPATH=tmp_path) as process:
        finish(process, tmp_path / "log")
    assert latest_rows(tmp_path / "out/activity").bids.sum() == len(read_market(simulated)["bids"])
    assert latest_rows(tmp_path / "out/runs").activity_model_id.item().startswith("a")
    assert "How busy" in (tmp_path / "out/report.html").read_text()
