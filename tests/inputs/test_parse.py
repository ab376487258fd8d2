from datetime import UTC, datetime

import pytest
from pyspark.sql import functions as F

from gigsignal.errors import InputError
from gigsignal.inputs.csv_file import CsvFile
from gigsignal.inputs.formats import detect_formats
from gigsignal.inputs.parse import parse
from gigsignal.inputs.plan import Plan
from gigsignal.settings.input_tables import BIDS, ColumnKind
from gigsignal.settings.inputs import InputSource

DAY, MOMENT = datetime(2024, 3, 5, tzinfo=UTC), datetime(2024, 3, 5, 14, 30, tzinfo=UTC)
DAYS = ["2024-03-05", "2024/3/5", "05.03.2024", "5/3/2024", "5 Mar 2024", "March 5, 2024", "05-Mar-2024", "20240305"]
MOMENTS = ["2024-03-05T14:30:00Z", "2024-03-05 16:30:00+02:00", "5/3/2024 14:30", "5/3/2024 2:30 PM", "1709649000"]
NOT_TIMES = ["2024-02-30", "14:30:00", "5/3/24", "45356", "1709649000000", "soon"]
CASES = [
    (
        ColumnKind.TIME,
        "string",
        "day_first",
        dict.fromkeys(DAYS, DAY) | dict.fromkeys(MOMENTS, MOMENT) | dict.fromkeys(NOT_TIMES),
    ),
    (ColumnKind.TIME, "string", "month_first", {"3/5/2024": DAY, "13/5/2024": None}),
    (
        ColumnKind.TIME,
        "long",
        None,
        {1709649000: MOMENT, 1709649000 * 10**9: MOMENT, 2**62 + 2**61 + 2**60 * 2 - 1: None},
    ),
    (
        ColumnKind.NUMBER,
        "string",
        ".",
        {"1,234.5": 1234.5, "1 234": 1234, "12,34,567": 1234567, "-.5": -0.5, "1e3": 1000},
    ),
    (ColumnKind.NUMBER, "string", ".", dict.fromkeys(["NaN", "inf", "5d", "12,5", "$5", "5%", "1.2.3"])),
    (ColumnKind.NUMBER, "string", ",", {"1.234,5": 1234.5, "1,234": 1.234, "1.234": 1234, "12.5": None}),
    (ColumnKind.FLAG, "string", None, {"TRUE": True, " yes": True, "1.0": True, "No": False, "0": False, "2": None}),
    (ColumnKind.MEMBERSHIP, "string", ".", {"Starter": 4, "PREMIUM": 6, "3": 3, "gold": None}),
    (
        ColumnKind.ID,
        "string",
        None,
        {"007": "007", "NA": "NA", "9223372036854775809": "9223372036854775809", "1.2E+18": None},
    ),
    (ColumnKind.ID, "double", None, {7.0: "7", 7.5: None, 2.0**60: None}),
    (ColumnKind.CODE, "string", None, {" na ": "NA"}),
    (ColumnKind.SKILLS, "string", None, dict.fromkeys(["PHP| c++ ;php,", "['PHP', 'C++']"], ["c++", "php"]) | {"": []}),  # noqa: RUF024
]


@pytest.mark.parametrize(("kind", "given", "spelling", "meanings"), CASES)
def test_each_spelling_has_its_meaning_or_none(spark, kind, given, spelling, meanings):
    cells = spark.createDataFrame([(text,) for text in meanings], f"raw {given}").coalesce(1)
    parsed = cells.select("raw", parse(F.col("raw"), cells.schema[0].dataType, kind, spelling)).toArrow()
    assert dict(zip(*parsed.to_pydict().values(), strict=True)) == meanings


def settle(spark, separator, **columns):
    frame = spark.createDataFrame(list(zip(*columns.values(), strict=True)), list(columns)).coalesce(1)
    return detect_formats(frame, Plan(BIDS, InputSource(), "bids.csv", None, [CsvFile("", "utf-8", separator, 0, ())]))


def test_other_values_settle_an_ambiguous_one(spark):
    settled = settle(spark, ";", price=["1.234", "7"], period_days=["2,5", "3"], bid_at=["01/02/2024", "01/13/2024"])
    assert settled == {"price": ",", "period_days": ",", "bid_at": "month_first"}
    assert settle(spark, ",", price=["1,234"], bid_at=["01/01/2024"])["price"] == "."


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"price": ["1.234", "7"]}, r"bids.csv, column price: '1.234' is ambiguous.*inputs.bids.decimal"),
        ({"bid_at": ["01/02/2024"]}, r"column bid_at: '01/02/2024' is ambiguous.*inputs.bids.date_order"),
        ({"bid_at": ["01/02/2024", "13/02/2024", "02/13/2024"]}, "ambiguous"),
    ],
)
def test_an_ambiguous_value_stops_the_run(spark, columns, message):
    with pytest.raises(InputError, match=message):
        settle(spark, ";", **columns)
