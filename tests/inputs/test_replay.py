import pandas as pd
import pytest

from gigsignal import load_settings
from gigsignal.errors import SettingsError


def rows(text, columns):
    cells = [[None if cell == "-" else cell for cell in line.split()] for line in text.strip().splitlines()]
    return pd.DataFrame(cells, columns=columns.split())


def test_what_is_dated_after_as_of_has_not_happened(clean):
    posts = rows("lapsed 2020-01-01 \n ended 2020-02-20 \n waiting 2020-02-20 \n later 2020-03-05", "post_id posted_at")
    bids = """
        lapsed a 2020-01-02 1
        ended a 2020-02-21 1
        waiting a 2020-02-21 1
        waiting b 2020-03-02 0
        later a - 1
    """
    contracts = "lapsed a 2020-03-09 2020-02-01 4 1 \n ended a 2020-02-25 2020-03-03 5 1 \n waiting a 2020-03-04 - 5 1"
    market = clean(
        overrides=["as_of=2020-03-01"],
        posts=posts,
        bids=rows(bids, "post_id contractor_id bid_at hired"),
        contracts=rows(contracts, "post_id contractor_id ended_at rated_at rating completed"),
    )

    assert market.as_of == pd.Timestamp("2020-03-01", tz="UTC")
    assert {name: count.fates["later"] for name, count in market.funnel.tables.items()} == {
        "posts": 1,
        "bids": 2,
        "contracts": 1,
    }
    pools = {row.post_id: (row.size, row.hires, row.is_open) for row in market.pools.collect()}
    assert pools == {"lapsed": (1, 1, False), "ended": (1, 1, False), "waiting": (1, 0, True)}
    known = {row.post_id: (row.ended_at is not None, row.completed, row.rating) for row in market.contracts.collect()}
    assert known == {"lapsed": (False, None, 4), "ended": (True, True, None)}


def test_as_of_is_in_utc_and_not_in_the_future():
    assert load_settings(as_of="2020-03-01T02:00+02:00").as_of == load_settings(as_of="2020-03-01").as_of
    with pytest.raises(SettingsError, match=r"as_of .* future"):
        load_settings(as_of="2920-03-01")
