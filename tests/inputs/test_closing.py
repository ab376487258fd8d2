import pandas as pd
import pytest

from gigsignal.errors import InputError
from outputs import BID


def bids_on(**posts):
    """Two bids on each post, from the day of the last one and the number of hires."""
    rows = [(post, who, day, place < hires) for post, (day, hires) in posts.items() for place, who in enumerate("ab")]
    return pd.DataFrame(rows, columns=[*BID, "bid_at", "hired"])


def pools_of(market):
    return market.pools.toPandas().set_index("post_id")


def test_without_closed_at_a_post_is_open_until_it_hires_or_has_waited_long_enough(clean):
    waiting = {"old": "2024-01-01", "recent": "2024-01-01", "hired": "2024-02-01", "ended": "2024-01-01"}
    market = clean(
        overrides=["hiring.open_days=10"],
        posts=pd.DataFrame(
            (waiting | {"no bids": "2024-02-05", "none ever": "2024-01-01"}).items(), columns=["post_id", "posted_at"]
        ),
        bids=bids_on(old=("2024-01-05", 0), recent=("2024-02-01", 0), hired=("2024-02-10", 1), ended=("2024-01-02", 1)),
        contracts=[{"post_id": "ended", "contractor_id": "a", "ended_at": "2024-01-04 09:00"}],
    )
    pools = pools_of(market)
    assert set(pools.index[pools.is_open]) == {"recent", "no bids"}
    assert set(pools.index[pools.has_settled]) == {"old", "ended", "none ever"}
    assert set(pools.index[pools.status == "trains"]) == {"hired", "ended"}
    assert pools.decided_at[["old", "hired", "ended"]].dt.strftime("%m-%d").tolist() == ["01-15", "02-20", "01-04"]
    assert market.funnel.open_posts == 2


def test_closed_at_decides_where_it_is_given_and_never_moves_today(clean):
    closes = {"past": "2024-01-09", "today": "2024-01-10", "future": "2099-01-01", "empty": None, "wrong": "1970-01-01"}
    market = clean(
        overrides=["max_reject_share=0.3"],
        posts=pd.DataFrame(closes.items(), columns=["post_id", "closed_at"]).assign(posted_at="2024-01-01"),
        bids=bids_on(**dict.fromkeys(closes, ("2024-01-02", 1)) | {"today": ("2024-01-10 12:00", 1)}),
    )
    pools = pools_of(market)
    assert market.funnel.as_of.startswith("2024-01-10T12:00")
    assert pools.status.to_dict() == {"past": "trains"} | dict.fromkeys(["today", "future", "empty"], "still open")
    assert pools.is_open.equals(pools.status == "still open")
    assert market.funnel.tables["posts"].refusals[0].reason == "closed_at is before posted_at"


def test_a_column_of_labels_given_as_a_number_names_the_setting_to_use(clean):
    with pytest.raises(InputError, match=r"posts\.plan holds labels, list it in hiring\.categorical_features"):
        clean(
            overrides=["hiring.extra_features=[posts.plan]"],
            posts=[{"post_id": "p", "plan": "gold"}],
            bids=bids_on(p=("2024-01-01", 1)),
        )
