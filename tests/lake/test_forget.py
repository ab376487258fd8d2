import shutil

import pandas as pd
import pytest
from deltalake import write_deltalake

import gigsignal
from exports import assert_same_tables
from gigsignal import GigsignalError, load_settings
from gigsignal.cli import main
from gigsignal.hiring.whole_pools import without_bidders
from gigsignal.inputs.forgotten import Forgotten, screen
from gigsignal.inputs.people import EMPLOYER_TAG, salted_hash
from gigsignal.inputs.plan import plan_inputs
from gigsignal.lake.lake import Lake
from gigsignal.lake.location import OutputLocation
from gigsignal.lake.runs import RunRecord
from gigsignal.pipeline.clean_stage import CleanStage
from gigsignal.pipeline.workspace import Workspace
from gigsignal.simulate.market import simulate
from outputs import file_contents, latest_rows, opened, read_market, traces, write_market
from upkeep import SMALL_MODELS, publish_again

ANN, BOB, CY = "forget-ann", "forget-bob", "forget-cy"


def test_a_mistyped_id_is_recorded_and_erases_nothing(spark, published, output, capsys):
    settings, before = load_settings(output=output), file_contents(output)
    assert not any(gigsignal.forget(settings, spark, contractor="nobody").values())
    said = capsys.readouterr().out
    assert "No retained version of any table names nobody" in said
    assert "are erased" not in said
    assert before.keys() <= file_contents(output).keys()
    assert opened(output).run.table_versions == published.run.table_versions
    (row,) = latest_rows(output / "forgotten").itertuples()
    assert row.hash == salted_hash(row.salt, "nobody")


@pytest.mark.parametrize("options", [[], ["--contractor", "7", "--employer", ""]])
def test_forget_needs_an_id(options):
    with pytest.raises(SystemExit, match="Give --contractor ID or --employer ID"):
        main(["forget", *options])


def test_a_pool_that_loses_bids_gets_the_status_that_it_now_deserves(spark):
    bids = {"hire": "Abc", "rival": "aC", "both": "abC", "still": "abCd", "refused": "aC", "other": "Cd"}
    rows = [(post, name.lower(), name.isupper(), 0.1, 0.1, 1) for post, names in bids.items() for name in names]
    scores = pd.DataFrame(rows, columns=["post_id", "contractor_id", "hired", "probability", "clm_probability", "rank"])
    pools = pd.DataFrame({"post_id": list(bids), "size": list(map(len, bids.values())), "hires": 1, "status": "trains"})
    pools.loc[pools.post_id == "refused", "status"] = "a refused bid"
    pools.loc[pools.post_id == "hire", "size"] += 1
    after = without_bidders(spark.createDataFrame(scores.assign(pool_size=0)), spark.createDataFrame(pools), ["a", "b"])
    assert {row.post_id: (row.size, row.status) for row in after["pools"].collect()} == {
        "hire": (2, "no hire"),
        "rival": (1, "one bid"),
        "both": (1, "one bid"),
        "still": (2, "trains"),
        "refused": (1, "a refused bid"),
        "other": (2, "trains"),
    }


def test_a_text_files_cells_are_stored_without_the_forgotten(spark):
    forgotten = Forgotten({"salt": [salted_hash("salt", key) for key in ("17", EMPLOYER_TAG + "18")]})
    rows = [("17", "1", None), ("18", "17", None), ("2", "18", None), (None, None, "3;17.0;x"), (None, None, "3,170")]
    cells = spark.createDataFrame(rows, "contractor_id string, employer_id string, _broken string")
    emptied = (None, None, forgotten.hashes[0])
    assert screen(cells, forgotten).collect() == [emptied, rows[1], ("2", None, None), emptied, rows[4]]


def test_a_night_cleans_only_what_has_changed_and_leaves_out_the_forgotten(spark, tmp_path):
    forgotten, source = Forgotten({"salt": [salted_hash("salt", ANN)]}), tmp_path / "bids.csv"

    def clean(rows, earlier=None):
        source.write_text(f"post_id,contractor_id,hired\n{rows}")
        settings = load_settings(overrides=[f"inputs.bids.path={source}"], output=tmp_path / "output")
        place = OutputLocation.of(settings)
        stage = CleanStage(spark, place, Workspace(spark, place.work), settings, plan_inputs(settings), {}, forgotten)
        return stage.run(continuing=False, compared_with=earlier)

    rows = f"1,a,1\n1,b,0\n1,{ANN},0\n"
    first = clean(rows)
    run = RunRecord.model_construct(cleaned=first.record, row_counts=first.market.funnel)
    market = clean(f"{rows}2,b,1\n2,{ANN},0\n", run).market

    assert market.funnel.compared_by == "snapshot"
    assert market.funnel.tables["bids"].fates == {"used": 3, "forgotten": 2}
    assert sorted(market.bids.select("post_id", "contractor_id").collect()) == [("1", "a"), ("1", "b"), ("2", "b")]
    assert not list(traces(tmp_path / "output", ANN))


@pytest.fixture(scope="module")
def trained(spark, tmp_path_factory):
    """A tiny market and its output. Ann and Bob are contractors, and Ann and Cy employers. Some rows are refused."""
    folder = tmp_path_factory.mktemp("forget")
    simulate(folder / "simulated", 300)
    market = read_market(folder / "simulated")
    contractors = dict(
        zip(market["contracts"].contractor_id.value_counts().index.astype(str), (ANN, BOB), strict=False)
    )
    for name in ("bids", "contracts", "contractors"):
        market[name]["contractor_id"] = market[name].contractor_id.astype(str).replace(contractors)
    market["bids"].loc[market["bids"].contractor_id.eq(ANN).idxmax(), "price"] = -1
    posts = market["posts"] = market["posts"].astype({"employer_id": str})
    theirs = posts.index[~posts.post_id.isin(market["bids"].query("contractor_id in (@ANN, @BOB)").post_id)][:4]
    posts.loc[theirs, "employer_id"] = [ANN, CY, ANN, CY]
    posts.loc[theirs[:2], "budget_min"] = -1
    source = write_market(folder / "input", **market)
    gigsignal.run(load_settings(overrides=SMALL_MODELS, input=source, output=folder / "output"), spark)
    return market, folder / "output"


def export(spark, market, folder, form):
    """Writes the market in one format, with a broken line where there can be one. Returns any DataFrames."""
    folder.mkdir()
    for name, table in market.items():
        if form == "csv":
            (folder / f"{name}.csv").write_text(table.to_csv(index=False) + f"1,{CY if name == 'posts' else BOB}\n")
        elif form == "jsonl":
            lines = table.to_json(orient="records", lines=True, date_format="iso")
            (folder / f"{name}.jsonl").write_text(lines + f'{{"id":"{CY if name == "posts" else BOB}",\n')
        elif form == "delta":
            write_deltalake(folder / name, table)
        else:
            write_market(folder, **{name: table})
    return {name: spark.read.parquet(f"{folder}/{name}.parquet") for name in market if form == "dataframe"}


@pytest.mark.slow
def test_later_nights_after_forget_give_the_tables_of_a_full_rescore(spark, trained, tmp_path):
    market, output = trained[0], shutil.copytree(trained[1], tmp_path / "output")
    bids, settings = market["bids"], load_settings(input=tmp_path / "input", output=output)
    gigsignal.forget(settings, spark, contractor=[ANN, BOB], employer=[ANN, CY])
    # The first night scores everything. The second brings more bids, and one of them is Bob's.
    is_late = bids.index.isin([*bids.nlargest(20, "bid_at").index, bids.query("contractor_id == @BOB").bid_at.idxmax()])
    write_market(tmp_path / "input", **market | {"bids": bids[~is_late]})
    gigsignal.score(settings, spark)
    write_market(tmp_path / "input", **market)
    copy = shutil.copytree(output, tmp_path / "full")

    assert gigsignal.score(settings, spark).row_counts.compared_by == "snapshot"
    gigsignal.score(load_settings(input=tmp_path / "input", output=copy), spark, full=True)
    assert_same_tables(opened(output), opened(copy))
    assert opened(output).run.row_counts.tables == opened(copy).run.row_counts.tables
    assert not list(traces(output, "forget-"))


@pytest.mark.slow
@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet", "delta", "dataframe"])
def test_after_forget_and_one_more_night_no_byte_names_them(spark, trained, tmp_path, form, capsys):
    kept, frames = tmp_path / "kept", export(spark, trained[0], tmp_path / "input", form)
    output = shutil.copytree(trained[1], kept / "output")
    settings = load_settings(input=tmp_path / "input", output=output, work_dir=kept / "work")
    before = gigsignal.score(settings, spark, **frames).row_counts
    for person in (ANN, BOB, CY):
        assert {"rejects" if person != BOB else "bid_scores", "work"} <= {
            p for f in traces(kept, person) for p in f.parts
        }

    # The work_dir is not named again. Ann's employer's role is covered through shared_ids, or else by name.
    role = ["--set", "inputs.shared_ids=true"] if form == "csv" else ["--employer", ANN]
    main(["forget", "--output", str(output), "--contractor", ANN, "--contractor", BOB, "--employer", CY, *role])
    assert f"work files in {kept}/work" in capsys.readouterr().out
    assert not list(traces(kept, "forget-"))
    pools = opened(output).table("pools")

    after = gigsignal.score(settings, spark, **frames).row_counts
    assert not list(traces(kept, "forget-"))
    assert after.tables["posts"].used == before.tables["posts"].used
    assert {name: count.read for name, count in after.tables.items()} == {n: c.read for n, c in before.tables.items()}
    both = pools.query("status != 'a refused bid'").merge(opened(output).table("pools"), on="post_id")
    assert (both.status_x == both.status_y).all()


@pytest.mark.slow
def test_an_interrupted_forget_says_so_and_the_next_finishes_it(spark, trained, tmp_path, monkeypatch, capsys):
    output = shutil.copytree(trained[1], tmp_path / "output")
    settings = load_settings(output=output)
    publish_again(spark, settings, "second")
    # A link in place of a work folder is something that cannot be deleted, even by root.
    folder = next(output.glob("_work/features-*"))
    folder.symlink_to(folder.rename(tmp_path / "elsewhere"))
    with pytest.raises(GigsignalError, match="erasure is not complete"):
        gigsignal.forget(settings, spark, contractor=BOB)
    assert "erased" not in capsys.readouterr().out
    folder.unlink()

    def conclude_and_stop(*arguments):
        conclude(*arguments)
        raise KeyboardInterrupt

    conclude = Lake.conclude
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Lake, "conclude", conclude_and_stop)
        gigsignal.forget(settings, spark, contractor=BOB)
    assert opened(output).table("bid_scores", contractor_id=[BOB]).empty
    assert list(traces(output, BOB))

    gigsignal.forget(settings, spark, contractor=BOB)
    assert "Old versions of" in capsys.readouterr().out
    assert not list(traces(output, BOB))
    assert len(latest_rows(output / "forgotten")) == 1


@pytest.mark.slow
def test_the_work_of_a_run_that_never_published_is_erased_and_history_that_never_named_them_stays(
    spark, trained, tmp_path, capsys
):
    output = shutil.copytree(trained[1], tmp_path / "kept/output")
    first = opened(output).run
    publish_again(spark, load_settings(output=output), "second")
    market = trained[0] | {"bids": trained[0]["bids"].replace({"contractor_id": {BOB: "forget-di"}})}
    source = write_market(tmp_path / "input", **market)
    gigsignal.run_stage("clean", load_settings(input=source, output=output, work_dir=tmp_path / "kept/work"), spark)
    assert list(traces(tmp_path / "kept", "forget-di"))

    gigsignal.forget(load_settings(output=output), spark, contractor="forget-di")
    assert "Only the clean tables named them" in capsys.readouterr().out
    assert not list(traces(tmp_path / "kept", "forget-di"))
    assert gigsignal.rollback(load_settings(output=output), spark).run_id == first.run_id
