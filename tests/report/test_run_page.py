import base64
import copy
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from gigsignal.inputs.funnel import Refusal
from gigsignal.report.examples import BATCH_ROWS
from gigsignal.report.files import check_pages_are_ours
from gigsignal.report.run_page import run_page
from outputs import figure

ODD = r"<script>$\x$&日本"


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(html)
        pictures = [base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")) for source in self.sources]
        self.drawn = " ".join(text for svg in pictures for text in ElementTree.fromstring(svg).itertext())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += f" {data}"


def changed(published, tables=None, **run):
    """The same output, with some fields of the run replaced and some tables passed through a function."""
    other = copy.copy(published)
    other.run = published.run.model_copy(update=run)
    other.table = lambda name, *args, **among: (tables or {}).get(name, copy.copy)(
        published.table(name, *args, **among)
    )
    return other


@pytest.fixture(scope="module")
def html(published):
    return Path(published.place.files, "report.html").read_text("utf-8")


def test_the_page_leads_with_the_forward_trials_accuracy(published, html):
    family = published.table("models", kind=["hiring"]).family.item()
    top_1, pools = (figure(published, *row, "forward").value for row in ((family, "top_1"), ("chance", "pools")))
    top = Parsed(html).text.partition("The data")[0]
    assert f"the hire in {top_1:.1%} of the latest {pools:,.0f} pools" in top
    trial = published.table("metrics").query("split == 'forward' and model == 'hmm_w2v'").set_index("metric").value
    assert f"explains {trial.r2:.1%} of the variance in the next rating over the latest {trial.tasks:,.0f}" in top


def test_the_page_is_ours_self_contained_and_names_nobody(published, html):
    check_pages_are_ours(published.place)
    page = Parsed(html)
    assert len(page.sources) == 3
    assert all(source.startswith("data:image/") for source in page.sources)
    assert not page.tags & {"script", "link", "iframe"}
    ids = {*published.table("bid_scores").contractor_id, *published.table("pools").post_id}
    assert not set(re.findall(r"\w+", page.text + page.drawn)) & ids


def test_it_reads_no_table_that_grows_with_the_market_and_gives_the_same_page_again(published, html):
    def refuse(_):
        raise AssertionError("read a large table")

    large = ["pools", "bid_scores", "bid_features", "reputations", "reputation_history", "task_predictions", "rejects"]
    large += ["skill_reputations", "invitations", "predictions"]
    watched, batches = changed(published, dict.fromkeys(large, refuse)), []

    def batch(*arguments):
        batches.append(published.batch(*arguments))
        return batches[-1]

    watched.batch = batch
    assert run_page(watched).html() == html
    assert len(batches) <= 5
    assert 0 < max(map(len, batches)) <= BATCH_ROWS


def test_the_first_screen_has_the_verdicts_the_steps_and_the_examples_and_the_details_follow(html):
    order = ["Who will be hired?", "What to do next", "Contractor A", "A shortlist", "Contractor I"]
    order += ["against its baselines", "log-odds", "States and transitions", "Stage times"]
    places = [html.index(words) for words in order]
    assert places == sorted(places)


def test_after_a_night_the_alerts_and_the_live_results_lead(published):
    def with_live(rows):
        return pd.concat([rows, rows[rows.split == "forward"].query("model != 'clm'").assign(split="latest")])

    night = changed(published, {"metrics": with_live}, alerts=["The reputations are too high."])
    html = run_page(night).html()
    order = ["too high", "Live results", "Do not rely on the reputations", "When the models were", "Contractor A"]
    places = [html.index(words) for words in order]
    assert places == sorted(places)


def test_users_text_stays_text_on_the_page_and_in_figures(published):
    funnel = published.run.row_counts.model_copy(deep=True)
    funnel.tables["bids"].refusals = [Refusal("price is not a number", 7, "a private row")]
    funnel.tables["bids"].ignored = [ODD]
    tables = {
        "skill_market": lambda rows: rows.assign(skill=ODD),
        "competencies": lambda rows: rows.assign(label=f"{ODD}\x01"),
        "metrics": lambda rows: rows.assign(category=ODD + rows.category),
    }
    odd = changed(published, tables, notes=[ODD], row_counts=funnel)
    stored = {name: published.parameters(name) for name in published.table("models").model_id}
    stored[published.run.reputation_model_id]["model"]["skill_map"][0]["skill"] = f"a{ODD}"
    odd.parameters = stored.get
    odd.batch = lambda *arguments: published.batch(*arguments).assign(category=ODD, skill=ODD)
    page = Parsed(run_page(odd).html())
    assert "script" not in page.tags
    assert page.text.count(ODD) > 12
    assert f"a typical post in {ODD}," in page.text
    assert f"people rated in {ODD}." in page.text
    assert f"a{ODD}" in page.drawn
    assert "price is not a number" in page.text
    assert "a private row" not in page.text


@pytest.mark.parametrize(("kind", "part"), [("hiring", "Hiring"), ("reputation", "Reputations")])
def test_a_missing_model_says_why(published, kind, part):
    note = f"No {kind} model: there is nothing to learn from."
    page = run_page(changed(published, **{f"{kind}_model_id": None}, notes=[note]))
    assert page.html().count(note) == 1
    assert {"Hiring", "Reputations"} - page.parts.keys() == {part}
    assert len(page.examples) == 2
    assert sum(step.action.startswith("Train a model") for step in page.steps) == 1


def test_sections_without_data_say_why(published):
    tables = dict.fromkeys(["country_audit", "skill_market", "coefficients"], lambda rows: rows[:0])
    tables["metrics"] = lambda rows: rows[rows.category.isna() & (rows.split == "train")]
    text = Parsed(run_page(changed(published, tables)).html()).text
    assert text.partition("What to do next")[0].count("Not tested on unseen data") == 2
    for reason in ("have no category", "No country has enough bids", "No post has skills", "can be told from zero"):
        assert reason in text
