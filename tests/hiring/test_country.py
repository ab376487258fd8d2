import numpy as np
import pandas as pd
import pytest

from gigsignal.hiring.country import FOLDS, NO_FOLD, PAIR, CountryMatch, estimate_matches
from gigsignal.hiring.paper_country import PaperCountryMatch

BIDS = pd.DataFrame([("web", "US", "IN"), ("web", "US", "XX"), ("art", "US", "IN"), ("web", "US", None)], columns=PAIR)


def test_in_the_papers_match_an_unseen_country_or_category_gets_zero_and_an_unknown_country_nothing():
    match = PaperCountryMatch([("web", "US", "IN", 0, 30), ("web", "DE", "DE", 1, 10)])
    np.testing.assert_allclose(match.of(BIDS.assign(fold=NO_FOLD)), [np.log(35 / 27.5), 0, 0, np.nan])
    assert match.of(BIDS.assign(fold=0))[0] == 0


@pytest.mark.parametrize(
    "match",
    [PaperCountryMatch([]), CountryMatch(estimate_matches(pd.DataFrame(columns=[*PAIR, "fold", "hires", "expected"])))],
)
def test_without_any_hire_every_match_is_zero(match):
    np.testing.assert_array_equal(match.of(BIDS.assign(fold=0)), [0, 0, 0, np.nan])


def counts_with(taste, expected):
    """Hires drawn at known odds. `taste` and `expected` are functions of the cells."""
    countries = [f"C{number}" for number in range(8)]
    levels = [[f"k{number}" for number in range(10)], countries, countries, range(FOLDS)]
    cells = pd.MultiIndex.from_product(levels, names=[*PAIR, "fold"]).to_frame(index=False).assign(expected=expected)
    return cells.assign(hires=np.random.default_rng(0).poisson(cells.expected * np.exp(taste(cells))))


def error(counts, taste):
    return np.abs(CountryMatch(estimate_matches(counts)).of(counts.assign(fold=NO_FOLD)) - taste(counts))


def test_categories_too_small_to_show_a_taste_borrow_it_from_each_other():
    def taste(cells):
        return 0.7 * (cells.employer_country == cells.country)

    counts = counts_with(taste, 2)
    assert error(counts, taste).mean() < 0.08
    match = CountryMatch(estimate_matches(counts))
    assert match.of(pd.DataFrame([("new category", "C1", "C1", NO_FOLD)], columns=[*PAIR, "fold"]))[0] > 0.4


def test_a_category_with_much_data_keeps_its_own_taste():
    def taste(cells):
        return 0.7 * (cells.employer_country == cells.country) * (cells.category == "k0")

    assert error(counts_with(taste, 400), taste).max() < 0.15


def test_a_pair_that_only_bids_together_often_is_no_match():
    counts = counts_with(lambda cells: 0, lambda cells: 2 + 40 * (cells.employer_country == cells.country))
    assert error(counts, lambda cells: 0).max() < 0.1


def test_a_country_that_every_employer_hires_more_is_no_match():
    counts = counts_with(lambda cells: 0.7 * (cells.country == "C0"), 5)
    assert error(counts, lambda cells: 0).max() < 0.1
