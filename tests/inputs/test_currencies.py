import pytest

from gigsignal.inputs.common_currency import Currency, unconverted_currencies


@pytest.mark.parametrize(
    ("rates", "unconverted"),
    [
        ({"USD": [None]}, []),
        ({"USD": [None], "EUR": [1.1]}, []),
        ({"USD": [None], "KES": [None]}, ["KES", "USD"]),
        ({"USD": [1, None], "KES": [None]}, ["KES"]),
        ({"USD": [None], "EUR": [1.1, None]}, ["EUR"]),
    ],
)
def test_only_one_currency_without_a_rate_can_be_the_common_one(rates, unconverted):
    currencies = [Currency(code, None in own, tuple(filter(None, own))) for code, own in rates.items()]
    assert unconverted_currencies(currencies) == unconverted
