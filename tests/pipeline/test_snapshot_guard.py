from types import SimpleNamespace

import pandas as pd
import pytest

import gigsignal
from gigsignal import load_settings
from gigsignal.errors import GigsignalError, PublishError
from gigsignal.inputs.funnel import Funnel, TableCount
from gigsignal.pipeline.snapshot_guard import check_snapshot, with_peaks
from outputs import assert_same_results, file_contents, opened, read_market, write_market


def funnel(rows=1000, forgotten=0, **values):
    values = {"price": rows, "hired": rows, "hired=yes": rows // 5, "invited": 6} | values
    fates = {"used": rows, "forgotten": forgotten}
    count = TableCount(origin="bids.csv", fates=fates, refusals=[], filled=[], ignored=[], values=values)
    return Funnel(tables={"bids": count}, pools={})


def publish(now, earlier=None, *overrides):
    """What a run records, if its input passes."""
    settings = load_settings(overrides=overrides)
    if earlier:
        check_snapshot(now, earlier, settings)
    return SimpleNamespace(row_counts=with_peaks(now, earlier, settings), settings=settings.model_dump())


@pytest.mark.parametrize(
    ("now", "message"),
    [
        (funnel(5), r"bids shrank from 1,000 rows to 5 \(bids.csv\)"),
        (Funnel(tables={}, pools={}), "the table is missing"),
        (funnel(invited=0), "bids.invited is missing or empty"),
        (funnel(price=1), "bids.price has a value in 1 rows, against 1,000"),
        (funnel(**{"hired=yes": 0}), "bids.hired is yes in 0 rows, against 200"),
    ],
)
def test_a_loss_stops_the_run_until_it_is_accepted_once(now, message):
    first = publish(funnel())
    with pytest.raises(PublishError, match=f"(?s){message}.*accept_input_change"):
        publish(now, first)
    publish(now, publish(now, first, "accept_input_change=true"))
    publish(now, publish(now, first, "max_shrink_share=1"))


def test_small_losses_add_up():
    second = publish(funnel(850), publish(funnel()))
    with pytest.raises(PublishError, match="from 1,000 rows to 722"):
        publish(funnel(722), second)


@pytest.mark.parametrize(
    ("now", "overrides"),
    [
        (funnel(5000), []),
        (funnel(invited=3), []),
        (funnel(700, forgotten=300, invited=0), []),
        (funnel(price=0), ["inputs.bids.columns.price=null"]),
    ],
)
def test_ordinary_changes_pass(now, overrides):
    assert publish(now, publish(funnel()), *overrides).row_counts.peaks["bids"] >= 1000


def test_forgetting_the_main_employer_is_no_loss():
    then, now = (Funnel(tables={"posts": funnel(employer_id=posts).tables["bids"]}, pools={}) for posts in (1000, 40))
    with pytest.raises(PublishError, match=r"posts\.employer_id"):
        publish(now, publish(then))
    now.people_forgotten = 1
    publish(now, publish(now, publish(then)))


def test_a_column_that_is_sparse_or_has_a_fallback_is_missed_when_it_is_renamed(clean):
    keys = {"post_id": [1, 1], "contractor_id": ["a", "b"]}
    tables = {
        "posts": pd.DataFrame({"post_id": [1], "price_type": "fixed", "exchange_rate": 2}),
        "bids": pd.DataFrame(keys | {"withdrawn": ["yes", ""], "bid_at": "2024-01-01", "exchange_rate": 3}),
        "contracts": pd.DataFrame(keys | {"ended_at": "2024-01-02", "rated_at": "2024-01-09", "rating": 5}),
    }
    lost = ["posts.price_type", "bids.bid_at", "bids.withdrawn", "bids.exchange_rate", "contracts.rated_at"]
    renamed = {
        name: rows.rename(columns=lambda column, name=name: column + "_2" * (f"{name}.{column}" in lost))
        for name, rows in tables.items()
    }
    with pytest.raises(PublishError, match=r"now called rated_at_2, map it in inputs\.contracts") as stopped:
        publish(clean(**renamed).funnel, publish(clean(**tables).funnel))
    assert [line.split()[0] for line in str(stopped.value).splitlines()[1:-1]] == lost


def renaming(column):
    return lambda rows: rows.rename(columns={column: "other"})


def changing(column, change):
    return lambda rows: rows.assign(**{column: change(rows[column])})


EPOCH, FUTURE = pd.Timestamp(0, tz="UTC"), pd.Timestamp("2099-01-01", tz="UTC")
BAD_SNAPSHOTS = [
    (
        "score",
        "contracts",
        changing("contractor_id", lambda ids: ids.astype(float).astype(str)),
        r"contracts: '\d+\.0'",
    ),
    ("run", "contractors", changing("contractor_id", lambda ids: "u" + ids.astype(str)), "contractors: 'u"),
    ("score", "bids", renaming("bid_at"), "bids.bid_at is missing"),
    ("score", "contracts", renaming("rated_at"), "contracts.rated_at is missing"),
    ("score", "posts", renaming("price_type"), "posts.price_type is missing"),
    ("score", "contracts", changing("rating", lambda stars: stars.dropna()[:1]), "contracts.rating has a value in 1 "),
    (
        "score",
        "contracts",
        changing("rated_at", lambda at: at.mask(at.index % 5 == 0, EPOCH)),
        "contracts.*rated_at is a placeholder",
    ),
    ("run", "bids", renaming("hired"), "bids.hired is missing"),
    ("run", "bids", changing("hired", lambda hired: 1), "has a hiring model and this one would not"),
]


def assert_stops(command, spark, published, output, folder, message):
    def public_files():
        return {path: content for path, content in file_contents(output).items() if "_work" not in path.parts}

    before = public_files()
    with pytest.raises(GigsignalError, match=f"(?s){message}"):
        getattr(gigsignal, command)(load_settings(input=folder, output=output), spark)
    assert public_files() == before
    assert opened(output).run == published.run


@pytest.mark.slow
@pytest.mark.parametrize(("command", "table", "spoil", "message"), BAD_SNAPSHOTS)
def test_a_bad_snapshot_stops_and_leaves_the_output_as_it_was(
    spark, simulated, published, output, tmp_path, command, table, spoil, message
):
    market = read_market(simulated)
    folder = write_market(tmp_path / "input", **market | {table: spoil(market[table])})
    assert_stops(command, spark, published, output, folder, message)


@pytest.mark.slow
def test_a_few_posts_replace_a_good_output_only_when_that_is_meant(spark, simulated, published, output, tmp_path):
    market = read_market(simulated)
    few = {name: market[name][market[name].post_id.isin(market["posts"].post_id[:5])] for name in ("posts", "bids")}
    folder = write_market(tmp_path / "input", **few)
    assert_stops("run", spark, published, output, folder, "posts shrank from 1,500 rows to 5")
    record = gigsignal.run(load_settings(input=folder, output=output, accept_input_change=True), spark)
    assert len(opened(output).table("bid_scores")) == record.row_counts.peaks["bids"] == len(few["bids"])


@pytest.mark.slow
def test_a_rating_from_the_future_changes_no_answer(spark, simulated, published, output, tmp_path):
    market = read_market(simulated)
    stray = market["contracts"].dropna(subset="rating")[:1].assign(rated_at=FUTURE)
    market["contracts"] = pd.concat([market["contracts"], stray])
    record = gigsignal.score(load_settings(input=write_market(tmp_path / "input", **market), output=output), spark)
    assert record.row_counts.as_of == published.run.row_counts.as_of
    assert opened(output).table("rejects").reason.tolist() == ["rated_at is in the future"]
    assert_same_results(opened(output), published, rtol=1e-5)


@pytest.mark.slow
def test_score_inherits_skill_aliases_and_inferred_shared_ids(spark, tmp_path):
    def market(own_bids):
        people = [f"person {number}" for number in range(200)]
        posts = pd.DataFrame({"post_id": range(200), "employer_id": people, "skills": "NodeJS"})
        bids = pd.DataFrame({"post_id": [*range(200)] * 2, "contractor_id": [*"a" * 200, *"b" * 200]})
        own = pd.DataFrame({"post_id": range(own_bids), "contractor_id": people[:own_bids]})
        bids = pd.concat([bids, own], ignore_index=True)
        return {"posts": posts, "bids": bids.assign(hired=bids.contractor_id == "a", price=bids.index % 7)}

    aliases = {"skill_aliases": {"nodejs": "node.js"}}
    trained = gigsignal.run(load_settings(output=tmp_path, inputs=aliases), spark, **market(30))
    assert any("ids are taken to be shared" in note for note in trained.notes)
    scored = gigsignal.score(load_settings(output=tmp_path), spark, **market(1))
    assert scored.row_counts.tables["bids"].fates == {"used": 400, "own_post": 1}
    assert (scored.row_counts.shared_ids, scored.settings["inputs"]["shared_ids"]) == (True, None)
    assert set(opened(tmp_path).table("pools").skills.explode()) == {"node.js"}
