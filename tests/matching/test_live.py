from datetime import UTC, datetime
from types import SimpleNamespace

import pandas as pd
import pytest

import gigsignal
from exports import cut
from gigsignal.matching.kind import Matching
from gigsignal.matching.tables import RANKER
from gigsignal.models.stage import PublishedModel
from gigsignal.models.track import Track
from outputs import BID, figure, opened, read_market, write_market


def test_only_bids_that_came_after_the_previous_run_are_judged(spark):
    before, then, after = (datetime(2024, 1, day, tzinfo=UTC) for day in (1, 2, 3))
    pools = [(post, before, size, post != "closed") for post, size in {"a": 1, "b": 0, "c": 1, "closed": 0}.items()]
    invitations = [("a", "ann", 3, 0.1), ("b", "bob", 11, 0.1), ("c", "bob", 1, 0.1)]
    bids = [("a", "ann", True, after), ("a", "cy", False, before), ("b", "bob", True, None), ("c", "cy", True, before)]
    bids += [("c", "di", False, after), ("closed", "ann", True, after)]
    tables = {
        "pools": spark.createDataFrame(pools, "post_id string, posted_at timestamp, size int, is_open boolean"),
        "invitations": spark.createDataFrame(invitations, [*BID, "rank", "probability"]),
    }
    bids = spark.createDataFrame([(*bid, before) for bid in bids], [*BID, "hired", "bid_at", "post_posted_at"])
    rows = Matching().judge(SimpleNamespace(bids=bids), PublishedModel({"family": RANKER}, tables.get, "run", then))
    assert {row["metric"]: row["value"] for row in rows} == {
        "later_bids": 3,
        "later_bids_in_top_10": pytest.approx(1 / 3),
        "placements": 2,
        "hire_in_1": 0,
        "hire_in_5": 0.5,
        "hire_in_10": 1,  # The last row of this name is the baseline's, and both hires were among its ten.
        "hire_in_10_lead": -0.5,
    }


@pytest.mark.parametrize(("hires", "found", "alerts"), [(300, 0.05, 1), (300, 0.3, 0), (5, 0, 0)])
def test_an_alert_needs_a_large_fall_that_chance_cannot_explain(hires, found, alerts):
    figures = [("forward", "placements", 1000), ("forward", "hire_in_10", 0.4)]
    figures += [("live", "placements", hires), ("live", "hire_in_10", found)]
    night = pd.DataFrame(figures, columns=["split", "metric", "value"]).assign(model=RANKER, category=None)
    assert len(Matching().alerts(Track([night]))) == alerts


@pytest.mark.slow
def test_a_night_judges_the_invitations_and_keeps_the_limit_and_forget_closes_the_ranks(spark, simulated, tmp_path):
    market, output = read_market(simulated), tmp_path / "output"
    day = market["posts"].posted_at.iloc[-100]
    earlier = cut(market, day)
    earlier["bids"] = earlier["bids"][~earlier["bids"].post_id.isin(earlier["posts"].post_id[-30:])]
    earlier["contracts"] = earlier["contracts"].merge(earlier["bids"][BID])
    folder = write_market(tmp_path / "input", **earlier)
    gigsignal.run(gigsignal.load_settings(None, ["matching.max_per_contractor=8"], input=folder, output=output), spark)
    first, pools = opened(output).table("invitations"), opened(output).table("pools")

    write_market(folder, **market)
    settings = gigsignal.load_settings(input=folder, output=output)
    gigsignal.score(settings, spark)
    published = opened(output)
    bids = market["bids"].astype(dict.fromkeys(BID, str)).merge(pools.query("is_open")[["post_id", "size"]])
    hires = bids[(bids.hired == 1) & ((bids["size"] == 0) | (bids.bid_at > day))]
    family = published.table("models", model_id=[published.run.model_id("matching")]).family.item()
    assert figure(published, family, "placements", "live").value == len(hires) > 5
    found = len(hires.merge(first.query("rank <= 10"), on=BID)) / len(hires)
    assert figure(published, family, "hire_in_10", "live").value == pytest.approx(found, abs=1e-6)
    assert "hires who bid since the last run" in (output / "report.html").read_text()
    tonight = published.table("invitations")
    assert tonight.contractor_id.value_counts().max() == 8
    assert tonight.expected_rating.notna().all()

    person = tonight.query("rank == 1").contractor_id.iloc[0]
    gigsignal.forget(settings, spark, contractor=person)
    for _ in range(2):
        rows = opened(output).table("invitations").sort_values("rank")
        assert person not in set(rows.contractor_id)
        assert (rows["rank"] == rows.groupby("post_id").cumcount() + 1).all()
        gigsignal.score(settings, spark)
