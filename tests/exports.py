"""A simulated market's exports as they would have been on earlier days, and with the mistakes that real ones have."""

import numpy as np
import pandas as pd

from gigsignal.lake.tables import RESULTS
from gigsignal.settings.input_tables import SUB_RATINGS

OPEN_DAYS = pd.Timedelta(days=30)


def with_closing_times(market):
    last_bid = market["posts"].post_id.map(market["bids"].groupby("post_id").bid_at.max())
    waited = pd.to_timedelta(1 + market["posts"].post_id % 9, unit="D")
    return market | {"posts": market["posts"].assign(closed_at=last_bid.fillna(market["posts"].posted_at) + waited)}


def cut(market, time):
    """The export that would have been made at this time."""
    posts, bids, contracts = (market[name] for name in ("posts", "bids", "contracts"))
    posts = posts[posts.posted_at <= time]
    contracts = contracts[contracts.post_id.isin(posts.post_id) & ~(contracts.ended_at > time)]
    ratings = contracts[["rated_at", "rating", *SUB_RATINGS]].mask(contracts.rated_at > time)
    contracts = contracts.assign(**ratings)
    if "closed_at" in posts:
        posts = posts.assign(closed_at=posts.closed_at.where(posts.closed_at <= time))
        is_known = bids.post_id.isin(posts.post_id[posts.closed_at.notna()])
    else:
        has_lapsed = bids.groupby("post_id").bid_at.transform("max") + OPEN_DAYS <= time
        is_known = has_lapsed | bids.post_id.isin(contracts.post_id[contracts.ended_at.notna()])
    bids = bids.assign(hired=bids.hired * is_known)[bids.post_id.isin(posts.post_id) & (bids.bid_at <= time)]
    return market | {"posts": posts, "bids": bids, "contracts": contracts}


def with_mistakes(market, rng):
    """Some rows are missing and some wrong. The next export has other mistakes, so these look late or corrected."""
    posts, bids, contractors, contracts = (
        market[name].copy() for name in ("posts", "bids", "contractors", "contracts")
    )

    def some(table, most=2):
        # Half of them are recent, as real corrections mostly are, and so reach few other rows.
        rows = table.index[-len(table) // 20 :] if rng.random() < 0.5 else table.index
        return rng.choice(rows, rng.integers(most + 1), replace=False)

    bids.loc[some(bids), "price"] *= 2
    bids.loc[some(bids), "price"] = -1
    bids.loc[some(bids), "bid_at"] -= pd.Timedelta(days=3)
    bids.loc[some(bids[bids.hired == 1]), "hired"] = 0
    posts.loc[some(posts), "skills"] = posts.skills.iloc[0]
    posts.loc[some(posts), "posted_at"] -= pd.Timedelta(days=200)
    posts.loc[some(posts), "posted_at"] = pd.NaT
    posts.loc[some(posts), "employer_id"] = posts.employer_id.mode()[0]
    contracts.loc[some(contracts), "rating"] = 1
    contracts.loc[some(contracts), "ended_at"] -= pd.Timedelta(hours=1)
    contractors.loc[some(contractors), "verification"] = 0
    bids = pd.concat([bids, bids.loc[some(bids)]], ignore_index=True)
    tables = {"posts": posts, "bids": bids, "contractors": contractors, "contracts": contracts}
    return {name: table.drop(some(table)) for name, table in tables.items()}


def assert_same_tables(ours, theirs, names=RESULTS):
    """Every table, to rounding, apart from the ids of the two runs and of those that last wrote each row."""
    for name in names:
        left, right = (_comparable(published, name) for published in (ours, theirs))
        pd.testing.assert_frame_equal(left, right, rtol=1e-4, atol=1e-6, obj=name)


def _comparable(published, name):
    rows = published.table(name, **({"run_id": [published.run.run_id]} if name == "metrics" else {}))
    rows = rows.drop(columns="run_id", errors="ignore")
    rows = rows.apply(lambda column: column.map(_as_text) if column.dtype == object else column)
    keys = [column for column in rows if rows[column].dtype.kind != "f"]
    return rows.sort_values(keys + [column for column in rows if column not in keys], ignore_index=True)


def _as_text(cell):
    return str(cell.tolist() if isinstance(cell, np.ndarray) else cell)
