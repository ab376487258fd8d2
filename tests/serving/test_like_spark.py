"""What the scorer does in Python gives what a run does in Spark."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from gigsignal.inputs.parse import end_of_day, is_allowed, is_blank, is_plain_date, parse
from gigsignal.numerics.xxhash import xxhash64
from gigsignal.serving.cells import BadCell, parse_column
from gigsignal.settings.input_tables import ColumnKind
from gigsignal.settings.inputs import TextFormat

REFUSED = "refused"
SPELLINGS = [
    *(
        "",
        " ",
        "NA",
        "n/a",
        "-",
        "null",
        "NaN",
        "inf",
        "5d",
        "0",
        "1",
        "1.0",
        "1,0",
        "2",
        "-3",
        "+4",
        "007",
        "1.",
        ".5",
    ),
    *("1e3", "1.2E+15", "1,234.5", "1.234,5", "1 234", "1'234", "12,34,567", "12,5", "1,23,4", "$5", "1e999", "3.00"),
    *("TRUE", "f", " Yes ", "no", "maybe", "Fixed ", "HOURLY", "Premier", "us", " Web \u00a0 Design\t", "Straße", "١٢"),
    *("PHP|MySQL", "php, PHP ;C++|", "['a', 'B c']", '["x,y", null]', "[]", "[oops]", "['unclosed", '["UI\\/UX"]'),
    *("2024-01-31", "2024-1-5", "2024/01/31 10:00", "2024.01.31", "2024-02-30", "2024", "10:30", "2024-01-31 10"),
    *("2024-01-31T10:11:12Z", "2024-01-31 10:11:12.123456789+05:30", "2024-01-31T10:11:12-0800", "2024-01-31 25:00"),
    *("2024-01-31 10:11:12 UTC", "2024-01-31 10:11:12 Europe/Paris", "2024-01-31 10:11:12 Nowhere", "2024-01-31 0:00"),
    *("31/01/2024", "01/02/2024 9:05", "01.02.2024, 21:05:06", "1/2/2024 9:05 PM", "13/13/2024", "2024-01-31 1:05 AM"),
    *("31 Jan 2024", "5 March 2024 14:00", "31-JAN-2024", "Jan 31, 2024", "January 5 2024, 2:30:15 pm", "soon"),
    *(
        "20240131",
        "20241399",
        "1706695872",
        "1706695872.5",
        "1.7e9",
        "1706695872000",
        "45000",
        "2024-01-31 10:11:12+01",
    ),
]


def in_python(kind, cell, text_format):
    try:
        (value,) = parse_column("closed_at", kind, [cell], text_format)
    except BadCell:
        return REFUSED
    return list(value) if kind is ColumnKind.SKILLS else value


def test_cells_are_parsed_alike(spark):
    usual, other = TextFormat(decimal=".", date_order="day_first"), TextFormat(decimal=",", date_order="month_first")
    cases = [(kind, usual) for kind in ColumnKind if kind is not ColumnKind.RATING]
    cases += [(ColumnKind.NUMBER, other), (ColumnKind.TIME, other)]
    raw, given, columns = F.col("cell"), StringType(), []
    for kind, text_format in cases:
        value = parse(raw, given, kind, text_format.date_order if kind is ColumnKind.TIME else text_format.decimal)
        if kind is ColumnKind.TIME:
            value = F.unix_micros(F.when(is_plain_date(raw, given), end_of_day(value)).otherwise(value))
        columns.append(F.struct(value, is_allowed(value, kind, (0, 5)), is_blank(raw, given, kind)))
    rows = spark.createDataFrame([(cell,) for cell in SPELLINGS], "cell string").coalesce(1).select(raw, *columns)
    differences = [
        (kind.name, cell, ours, theirs)
        for cell, *parsed in rows.collect()
        for (kind, text_format), (value, allowed, blank) in zip(cases, parsed, strict=True)
        if (ours := in_python(kind, cell, text_format)) != (theirs := value if allowed else None if blank else REFUSED)
    ]
    assert not differences, str(differences)


@pytest.mark.parametrize(
    ("kind", "cells", "expected"),
    [
        (ColumnKind.NUMBER, ["1.234", "12,5"], [1234, 12.5]),
        (ColumnKind.NUMBER, ["1.234"], [1.234]),
        (ColumnKind.TIME, ["01/02/1970", "01/13/1970"], [86_400 * 10**6, 12 * 86_400 * 10**6]),
    ],
)
def test_other_cells_settle_an_ambiguous_one(kind, cells, expected):
    assert parse_column("bid_at", kind, cells, TextFormat()) == expected


def test_values_are_hashed_alike(spark):
    lot, epoch = random.Random(0), datetime(1970, 1, 1, tzinfo=UTC)
    rows = [
        ("".join(lot.choices("ab1é:", k=length)), lot.choice([-0.0, None, lot.random()]), length % 3 == 0, length**7)
        for length in range(80)
    ]
    dated = [(*row[:3], epoch + timedelta(microseconds=row[3])) for row in rows]
    frame = spark.createDataFrame(dated, "a string, b double, c boolean, d timestamp").coalesce(1)
    assert [xxhash64(*row) for row in rows] == [row[0] for row in frame.select(F.xxhash64(*"abcd")).collect()]
