"""What was published for open pools is kept, judged when they close, and raises an alert when it was wrong."""

import shutil

import numpy as np
import pandas as pd
import pytest

import gigsignal
from exports import cut
from gigsignal import load_settings
from gigsignal.answers.expertise import expertise_of_bidders
from gigsignal.errors import AlertError, SettingsError
from outputs import BID, figure, latest_rows, opened, read_market, traces

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def market(simulated):
    """Posts stay open for long, so that about 300 are open on the day of training and closed by the night after."""
    tables = read_market(simulated)
    posts, times = tables["posts"], tables["posts"].posted_at.quantile([0.55, 0.8, 0.9]).dt.floor("s").tolist()
    closed_at = (posts.posted_at + pd.Timedelta(days=20)).mask(posts.posted_at.between(*times[:2]), times[2])
    return tables | {"posts": posts.assign(closed_at=closed_at)}, times[1], times[2] + pd.Timedelta(days=20)


@pytest.fixture(scope="module")
def trained(spark, market, tmp_path_factory):
    output = tmp_path_factory.mktemp("live") / "output"
    gigsignal.run(load_settings(output=output, as_of=market[1]), spark, **market[0])
    return output


@pytest.fixture
def output(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "output")


def test_live_figures_are_those_of_what_was_published(spark, market, trained, output, capsys):
    (tables, _, night), then = market, opened(trained)
    record = gigsignal.score(load_settings(output=output, as_of=night, fail_on_alert=True), spark, **tables)
    now, family = opened(output), then.table("models", kind=["hiring"]).family.item()
    assert record.alerts == []
    assert capsys.readouterr().out.index("Live: who is hired") > 0

    closed = now.table("pools").query("status == 'trains' and hires == 1").post_id
    bids = then.table("predictions", post_id=list(closed)).merge(now.table("bid_scores")[[*BID, "hired"]])
    bids = bids.groupby("post_id").filter(lambda pool: len(pool) > 1 and pool.hired.any())
    first_choices = bids.loc[bids.groupby("post_id").probability.idxmax()]
    assert figure(now, "chance", "pools", "live").value == len(first_choices) > 100
    assert figure(now, family, "top_1", "live").value == pytest.approx(first_choices.hired.mean())
    assert figure(now, family, "log_likelihood", "live").value == pytest.approx(
        np.log(bids.probability[bids.hired]).mean()
    )

    known, skills = then.table("task_predictions"), now.table("pools").set_index("post_id").skills
    rated = now.table("task_predictions").merge(known[BID], "left", indicator=True).query("_merge == 'left_only'")
    rated = rated[rated.contractor_id.isin(known.contractor_id)]
    promised = [
        expertise_of_bidders(then, skills[row.post_id], [row.contractor_id]).expected_rating.item()
        for row in rated.itertuples()
    ]
    assert figure(now, "hmm_w2v", "mae", "live").value == pytest.approx((rated.rating - promised).abs().mean())

    kept = now.table("predictions")
    assert set(kept.run_id) == {record.run_id}  # The training run's are older than keep_predictions_days.
    assert len(kept) == now.table("pools").query("is_open")["size"].sum()
    with pytest.raises(SettingsError, match="another --output"):
        gigsignal.score(load_settings(output=output, as_of=market[1]), spark, **tables)


@pytest.mark.parametrize("was_open", [True, False])
def test_a_collapse_raises_an_alert_on_the_first_night(spark, market, trained, output, tmp_path, was_open):
    (tables, today, night), overrides = market, ["keep_predictions_days=1000", "fail_on_alert=true"]
    night = night if was_open else tables["posts"].closed_at.max()
    honest = load_settings(output=tmp_path / "shadow", models_from=trained)
    gigsignal.score(honest, spark, **cut(tables, night))
    scores = opened(tmp_path / "shadow").table("bid_scores").astype(dict.fromkeys(BID, int))
    posts = tables["posts"][tables["posts"].closed_at > today]
    posts = posts[(posts.posted_at <= today) == was_open]
    least_likely = scores[(scores["rank"] == scores.pool_size) & scores.post_id.isin(posts.post_id)]
    bids = tables["bids"]
    moved = pd.MultiIndex.from_frame(bids[BID]).isin(pd.MultiIndex.from_frame(least_likely[BID]))
    bids = bids.assign(hired=bids.hired.mask(bids.post_id.isin(posts.post_id), moved.astype(int)))
    collapsed = cut(tables | {"bids": bids}, night)
    if not was_open:  # The posts that were open have not closed, so that nothing is judged live.
        collapsed["posts"] = collapsed["posts"].assign(
            closed_at=lambda rows: rows.closed_at.mask((rows.posted_at <= today) & (rows.closed_at > today))
        )

    settings = load_settings(output=output, overrides=overrides)
    with pytest.raises(AlertError, match="accuracy has fallen"):
        gigsignal.score(settings, spark, **collapsed)

    alert = latest_rows(output / "runs").query("status == 'published'").alerts.item()[0]
    assert ("as they were published" in alert) == was_open
    page = (output / "report.html").read_text()
    assert page.index("accuracy has fallen") < page.index("Live results") < page.index("When the models were trained")
    assert opened(output).table("predictions").run_id.nunique() == 2
    if not was_open:
        with pytest.raises(AlertError, match="since the last run"):
            gigsignal.score(settings, spark, **collapsed)
    gigsignal.rollback(settings, spark, to=opened(trained).run.run_id)
    assert set(latest_rows(output / "predictions").run_id) == {opened(trained).run.run_id}


def test_a_shadow_output_honours_who_was_forgotten_in_the_first(spark, market, output, tmp_path):
    (tables, today, _), shadow = market, tmp_path / "shadow"
    person = opened(output).table("predictions").contractor_id.mode()[0]
    gigsignal.score(load_settings(output=shadow, models_from=output, as_of=today), spark, **tables)
    assert opened(shadow).run.model_ids == opened(output).run.model_ids

    assert gigsignal.forget(load_settings(output=output), spark, contractor=person)["predictions"] > 0
    assert not list(traces(output / "predictions", f"'{person}'"))
    runs = latest_rows(output / "runs")
    gigsignal.score(
        load_settings(output=shadow, models_from=output, as_of=today + pd.Timedelta(days=1)), spark, **tables
    )

    assert opened(shadow).table("predictions").run_id.nunique() == 2
    for name in ("predictions", "bid_scores", "reputations"):
        assert opened(shadow).table(name, contractor_id=[person]).empty
    pd.testing.assert_frame_equal(latest_rows(output / "runs"), runs)
