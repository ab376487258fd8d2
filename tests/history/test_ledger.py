import numpy as np
import pytest

from gigsignal.history.ledger import NEVER, UNKNOWN, Ledger


@pytest.mark.parametrize("events", [0, 1, 5, 200])
def test_totals_and_latest_events_equal_brute_force(events):
    random = np.random.default_rng(events)
    accounts, times = random.integers(-1, 6, events), random.choice([*range(12), NEVER], events)
    values = random.normal(size=(2, events))
    asked, before = random.integers(-1, 8, 300), random.choice([UNKNOWN, *range(14)], 300)
    seen = (accounts == asked[:, None]) & (times < before[:, None])
    ledger = Ledger(accounts, times)
    np.testing.assert_allclose(ledger.totals(values, asked, before), values @ seen.T, atol=1e-12)
    latest = [max(np.flatnonzero(row), key=lambda event: (times[event], event), default=-1) for row in seen]
    assert ledger.latest(asked, before).tolist() == latest
