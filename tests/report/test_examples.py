import copy
import os
import re
import shutil
import tarfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest
from deltalake import write_deltalake

import gigsignal
from gigsignal.lake.readers import _SparkReader, open_reader
from gigsignal.matching.reasons import _sentence
from gigsignal.matching.topics import TopicKind
from gigsignal.report.examples import blurred_reason, invitations, likeliest_hires, shortlist
from gigsignal.report.run_page import run_page
from gigsignal.spark.tables import Namespace
from outputs import opened


def through(published, change):
    """The same output, with every batch passed through a function."""
    other = copy.copy(published)
    other.batch = lambda *arguments: change(published.batch(*arguments))
    return other


def test_the_likeliest_hires_are_those_of_a_real_post(published):
    table = likeliest_hires(published).table
    bids = published.table("bid_scores").merge(published.table("bid_features"), on=["post_id", "contractor_id"])
    firsts = bids[bids["rank"] <= 3].sort_values("rank")
    cells = firsts.probability.map("{:.0%}".format) + firsts.overall_reputation.map("{:.1f}".format)
    shown = "".join(table.chance + table.rating.replace("none", "nan"))
    assert shown in set(cells.groupby(firsts.post_id).sum())


def test_a_bid_that_the_batch_did_not_reach_is_not_called_unrated(published):
    cut = through(published, lambda rows: rows[:0] if "overall_reputation" in rows else rows)
    assert likeliest_hires(cut).table.columns.tolist() == ["chance"]


def test_the_shortlist_is_in_the_order_that_expertise_gives(published):
    batches = []
    example = shortlist(through(published, lambda rows: batches.append(rows) or rows))
    skill = re.search(r"rated in (.*?)\. ", example.text)[1]
    people = batches[0].contractor_id[batches[0].skill == skill][:10]
    best = gigsignal.expertise(published, [skill], list(people)).head(3)
    assert example.table["expected rating"].tolist() == best.expected_rating.map("{:.1f}".format).tolist()


def test_the_invitations_are_real_first_suggestions_without_their_counts(published):
    table, firsts = invitations(published).table, published.table("invitations").query("rank == 1")
    real = set(zip(firsts.probability.map("{:.0%}".format), firsts.reason.map(blurred_reason), strict=True))
    assert len(table) == 3
    assert set(zip(table.chance, table.why, strict=True)) <= real
    assert not table.why.str.contains(r"\d").any()


@pytest.mark.parametrize(
    ("kind", "hires", "bids", "blurred"),
    [
        (TopicKind.SKILL, 1234, 2000, "Hired often for such skills"),
        (TopicKind.SKILL_SET, 1, 2, "Hired for such skills"),
        (TopicKind.CATEGORY, 0, 7, "Has bid often in this category"),
        (TopicKind.EMPLOYER, 2, 2, "Hired by this employer"),
        (TopicKind.EMPLOYER, 0, 1, "Has bid for this employer"),
        (TopicKind.MARKET, 1, 1, "Hired elsewhere"),
        (TopicKind.SKILL, 0, 0, "Lists such skills"),
    ],
)
def test_a_reason_loses_its_counts_and_its_topic(kind, hires, bids, blurred):
    assert blurred_reason(_sentence("2 years", kind, "rare\nthing", hires, bids, 3)) == blurred


@pytest.mark.parametrize("example", [likeliest_hires, shortlist, invitations])
@pytest.mark.parametrize("rows", [0, 4])
def test_a_tiny_market_has_no_example(published, example, rows):
    section = example(through(published, lambda batch: batch[:rows]))
    assert section.table is None
    assert section.text.startswith("Too few")


def test_a_rare_category_or_skill_is_not_named(published):
    def rare(rows):
        names = "rare" + rows.iloc[:, 0]
        return rows.assign(category=names, skill=names + rows.index.astype(str))

    for example in (likeliest_hires, shortlist):
        section = example(through(published, rare))
        assert len(section.table) == 3
        assert "rare" not in section.text


def test_without_open_posts_there_is_nobody_to_invite(published):
    closed, counts = copy.copy(published), published.run.row_counts.model_copy(update={"open_posts": 0})
    closed.run = published.run.model_copy(update={"row_counts": counts})
    hires, _, invited = run_page(closed).examples
    assert len(hires.table) == 3
    assert (invited.table, invited.text) == (None, "No post is open, so there is nobody to invite.")


def test_an_output_in_format_1_has_examples_and_steps(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "released/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    for path in tmp_path.rglob("*"):  # Delta dates a version by its file.
        os.utime(path)
    page = run_page(opened(tmp_path / "output"))
    assert [example.table.who.iloc[0] for example in page.examples] == ["Contractor A", "Contractor D"]
    assert "Train a model for the invitations" in page.html()


def test_a_batch_opens_no_file_outside_its_period_or_past_its_size(spark, tmp_path):
    days, files = [datetime(2024, 1, day, tzinfo=UTC) for day in (1, 2, 3)], []
    for day in days:
        rows = pd.DataFrame({"day": [day.day] * 5, "posted_at": pd.Timestamp(day).as_unit("us")})
        write_deltalake(tmp_path / "bids", rows, mode="append")
        files += set(tmp_path.glob("bids/*.parquet")) - set(files)
    place = Namespace(str(tmp_path))
    files[0].write_text("not Parquet")
    for reader in (open_reader(place, None), _SparkReader(place, spark)):
        assert reader.batch("bids", 2, ["day"], 3, (days[1], days[1]))["day"].to_pylist() == [2, 2, 2]
        assert len(reader.batch("bids", 2, ["day"], 99, (days[1], days[2] + timedelta(1)))) == 10
    max(files[1:]).write_text("not Parquet")
    assert len(open_reader(place, None).batch("bids", 2, ["day"], 5, (days[1], days[2]))) == 5


def test_forget_writes_the_report_again(spark, published, tmp_path):
    output = shutil.copytree(published.place.folder, tmp_path / "output")
    (output / "report.html").unlink()
    gigsignal.forget(gigsignal.load_settings(output=output), spark, contractor="nobody")
    assert (output / "report.html").read_text("utf-8") == run_page(opened(output)).html()
