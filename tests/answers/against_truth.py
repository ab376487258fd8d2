"""Compares price advice with a simulated market's true law: python tests/answers/against_truth.py MARKET OUTPUT"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from gigsignal.answers.advice import advise
from gigsignal.lake.location import OutputLocation
from gigsignal.lake.published import Published
from gigsignal.simulate.truth import true_probability


def compare(market, published, pools):
    """Takes one random bid from each of that many test pools, and tries the default prices.

    A bidder who gets no recommendation is taken to keep their price.
    """
    bids = published.table("bid_scores", split=["test"]).sort_values(["post_id", "contractor_id"])
    chosen = bids.groupby("post_id").sample(1, random_state=0).sample(frac=1, random_state=0).head(pools)
    rows = []
    for bid in chosen.itertuples():
        curve = advise(published, bid.post_id, bid.contractor_id).prices
        truth = true_probability(market, bid.post_id, bid.contractor_id, curve.price)
        if not curve.is_current.any():  # its price is outside those that training saw
            continue
        now, revenue = curve.is_current.idxmax(), curve.price * truth
        others = curve.assign(truth=truth, true_change=revenue / revenue[now] - 1).drop(now)
        recommended = curve.is_recommended.any()
        advised = curve.is_recommended.idxmax() if recommended else now
        rows.append(
            {
                "error": (curve.probability - truth).abs().mean(),
                "error_of_equal_chances": np.abs(1 / bid.pool_size - truth).mean(),
                "change": np.log(others.probability / curve.probability[now]),
                "true_change": np.log(others.truth / truth[now]),
                "recommended": recommended,
                "recommended_earns_more": float(revenue[advised] > revenue[now]) if recommended else np.nan,
                "intervals_cover": others.true_change.between(
                    others.revenue_change_low, others.revenue_change_high
                ).mean(),
                "revenue_advised": revenue[advised] / revenue.max(),
                "revenue_as_bid": revenue[now] / revenue.max(),
                "revenue_at_top_price": revenue.iloc[-1] / revenue.max(),
            }
        )
    figures = pd.DataFrame(rows)
    change, true_change = (np.concatenate(figures.pop(name)) for name in ("change", "true_change"))
    return figures.mean().to_dict() | {
        "correlation_of_changes": np.corrcoef(change, true_change)[0, 1],
        "slope_of_changes": change @ true_change / (true_change @ true_change),
        "bids": len(figures),
    }


if __name__ == "__main__":
    output = Published(OutputLocation(str(Path(sys.argv[2]).resolve()), (), None))
    print(pd.Series(compare(Path(sys.argv[1]), output, pools=200)).round(3).to_string())
