"""The attribute that changes with a bid's price. Price advice needs it too, without loading Spark."""

import numpy as np


def price_budget(price: np.ndarray, budget_min: np.ndarray | float) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(budget_min > 0, (price - budget_min) / budget_min, np.nan)
