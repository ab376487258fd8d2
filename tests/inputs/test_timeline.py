from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from pyspark.sql import functions as F

from gigsignal.inputs.parse import is_plain_date
from gigsignal.inputs.timeline import last_placeholder, stray_days

BUSY = dict.fromkeys(range(15_000, 15_400), 5)
TODAY = 20_000


@pytest.mark.parametrize(
    ("days", "strays"),
    [
        ({"ended_at": BUSY | {16_000: 1}, "rated_at": {16_000: 1, 19_000: 3}}, [16_000, 19_000]),
        ({"ended_at": BUSY | {0: 900, 16_000: 1, 47_000: 900}}, [16_000]),
        ({"ended_at": BUSY | {15_450: 1}}, []),
        pytest.param({"ended_at": BUSY | {15_460: 1, 15_600: 1, 15_900: 1}}, [], id="long contracts thin out"),
        pytest.param({"ended_at": BUSY, "posted_at": {19_000: 1}, "bid_at": {19_001: 2}}, [], id="a market reopens"),
        pytest.param({"ended_at": BUSY | {16_000: 100}}, [], id="a large batch"),
        pytest.param({"ended_at": dict.fromkeys(range(10_000, 15_000, 365), 9) | {15_500: 1}}, [], id="yearly"),
        pytest.param({"ended_at": {15_000: 3, 16_000: 1}}, [], id="too few to tell"),
        ({}, []),
    ],
)
def test_only_a_few_events_far_beyond_the_rest_are_stray(days, strays):
    assert stray_days(days, TODAY) == strays


@pytest.mark.parametrize(
    ("days", "last"),
    [
        ({-25_567: 1, 0: 9_000} | BUSY, 0),
        (BUSY, None),
        ({0: 50, 1: 50}, None),
        (dict.fromkeys(range(-900, 9_000), 1), None),
    ],
)
def test_1970_is_a_placeholder_only_when_the_other_events_are_much_later(days, last):
    assert last_placeholder({"rated_at": days}) == last


def test_a_date_is_plain_when_it_has_no_time_of_day(spark):
    plain = dict.fromkeys(["2024-03-05", "5/3/2024", "5 Mar 2024", "March 5, 2024", "20240305", "20240305.0"], True)
    plain |= dict.fromkeys(["2024-03-05T00:00:00", "2024-03-05 14", "5/3/2024 2:30 PM", "1709596800"], False)
    cells = spark.createDataFrame([(text,) for text in plain], "raw string").coalesce(1)
    assert dict(cells.select("raw", is_plain_date(F.col("raw"), cells.schema[0].dataType)).collect()) == plain


@pytest.fixture(scope="module")
def market(clean):
    """Each contract is rated at a pandas date, and has ended on a date given as text."""
    days = pd.date_range("2024-01-02", periods=300)
    contracts = pd.DataFrame({"contractor_id": range(300), "ended_at": days.astype(str), "rated_at": days})
    contracts.loc[0, "rated_at"] = pd.Timestamp("2099-01-01")
    contracts.loc[1, "rated_at"] = pd.Timestamp(0)
    contracts.loc[2, "ended_at"] = "2025-11-01"
    contracts.loc[3, "ended_at"] = "2023-12-31"
    contracts.loc[4, "ended_at"] = "2024-01-01"
    contracts.loc[6, "rated_at"] = pd.Timestamp(0)  # It has no rating, so this is no fault.
    return clean(
        posts=[{"post_id": 1, "posted_at": "2024-01-01 15:00"}],
        bids=[{"post_id": 1, "contractor_id": 5, "bid_at": "2023-10-01"}],
        contracts=contracts.assign(post_id=1, rating=contracts.contractor_id.map(lambda who: None if who == 6 else 5)),
        contractors=[{"contractor_id": 5, "valid_from": time} for time in ("1900-01-01", "2099-01-01")],
    )


def test_times_that_cannot_be_true_are_refused_and_do_not_move_today(market):
    assert dict(market.rejects.select("contractor_id", "reason").collect()) == {
        "0": "rated_at is in the future",
        "1": "rated_at is a placeholder, such as 0, and not a real time",
        "2": "ended_at is far later than every other time",
        "3": "ended_at is before its post's posted_at",
    }
    assert market.as_of == datetime(2024, 10, 28, tzinfo=UTC) - timedelta(microseconds=1)


def test_an_outcome_with_only_a_date_counts_from_the_end_of_that_day(market):
    clocks = [F.date_format(name, "HH:mm:ss.SSSSSS") for name in ("ended_at", "rated_at")]
    assert list(map(tuple, market.contracts.dropna(subset="rating").select(*clocks).distinct().collect())) == [
        ("23:59:59.999999",) * 2
    ]
