import itertools
import random

import pytest

from gigsignal.errors import InputError
from gigsignal.inputs import id_overlap
from gigsignal.inputs.id_overlap import mismatch

NUMBERS = [str(number) for number in range(50, 1050)]
WORDS = [f"user{number}" for number in NUMBERS]
CASED = ["".join(letters) for letters in itertools.product("abcdeABCDE", repeat=4)]


@pytest.mark.parametrize(
    ("first", "second", "shown"),
    [
        (NUMBERS, [f"{text}.0" for text in NUMBERS], ("'100'", "'100.0'")),
        (["7"], ["7.0"], ("'7'", "'7.0'")),
        pytest.param(NUMBERS, NUMBERS + [f"{text}.0" for text in NUMBERS[:50]], ("'50'", "'50.0'"), id="one file"),
        (WORDS, [text.upper() for text in WORDS], ("'user100'", "'USER100'")),
        (WORDS, [f"{text} " for text in WORDS], ("'user100'", "'user100 '")),
        pytest.param([text.zfill(3) for text in NUMBERS], NUMBERS, ("'050'", "'50'"), id="some lose their zeros"),
        (NUMBERS, WORDS, ("'100'", "'user100'")),
    ],
)
def test_ids_that_fail_to_meet_are_shown_from_both_sides(first, second, shown):
    _, *examples = mismatch(first, second, must_overlap=True)
    assert tuple(side.split(", ")[0] for side in examples) == shown


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (NUMBERS, NUMBERS[-30:] + WORDS),
        (NUMBERS[:5], NUMBERS[5:]),
        (["007", "7"], ["7"]),
        pytest.param(random.Random(0).sample(CASED, 700), random.Random(1).sample(CASED, 700), id="case matters"),
        ([], NUMBERS),
    ],
)
def test_sound_ids_pass(first, second):
    assert mismatch(first, second, must_overlap=True) is None


@pytest.mark.parametrize(("column", "other"), [("contractor_id", "contracts"), ("post_id", "posts")])
def test_a_sample_of_the_ids_stops_the_run_and_names_both_tables(clean, monkeypatch, column, other):
    monkeypatch.setattr(id_overlap, "_ROWS_SAMPLED", 200)
    rows = [{"post_id": text, "contractor_id": text, "ended_at": ""} for text in NUMBERS]
    with pytest.raises(InputError, match=rf"(?s)\.{column} do not meet: 100% .*  {other}: '\d+\.0'"):
        clean(bids=rows, **{other: [row | {column: f"{row[column]}.0"} for row in rows]})
