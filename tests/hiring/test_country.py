import numpy as np
import pandas as pd

from gigsignal.hiring.country import NO_FOLD, PAIR, CountryMatch

BIDS = pd.DataFrame([("web", "US", "IN"), ("web", "US", "XX"), ("art", "US", "IN"), ("web", "US", None)], columns=PAIR)


def test_an_unseen_country_or_category_gets_zero_and_an_unknown_country_nothing():
    match = CountryMatch([("web", "US", "IN", 0, 30), ("web", "DE", "DE", 1, 10)])
    np.testing.assert_allclose(match.of(BIDS.assign(fold=NO_FOLD)), [np.log(35 / 27.5), 0, 0, np.nan])


def test_without_any_hire_every_match_is_zero():
    np.testing.assert_array_equal(CountryMatch([]).of(BIDS.assign(fold=0)), [0, 0, 0, np.nan])
