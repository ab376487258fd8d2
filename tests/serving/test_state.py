"""The scorer adds up one pool's histories in its own way. This pins that to the way that a run does it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gigsignal.history.as_of import Bidders
from gigsignal.history.profiles import BID_TIME
from gigsignal.serving.numbering import ABSENT, Numbering
from gigsignal.serving.state import State
from gigsignal.serving.times import to_micros
from gigsignal.settings.input_tables import SKILL_SEPARATOR
from naive_features import draw_market, naive_outcomes


def arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


def clean_tables(seed):
    """The awkward market, with its days stretched so that old events have faded, and with columns as a run has them."""
    market = draw_market(seed)
    outcomes = pd.DataFrame(naive_outcomes(market).values()).rename(columns={"known_at": "decided_at"})
    tables = {name: pd.DataFrame(rows) for name, rows in market.items()} | {"posts": outcomes}
    start = pd.Timestamp("2024-01-01", tz="UTC")
    for table in tables.values():
        for name in table.select_dtypes("datetimetz"):
            table[name] = (start - (start - table[name]) * 30).dt.as_unit("us")
    posts, bids, contracts, profiles = (tables[name] for name in ("posts", "bids", "contracts", "contractors"))
    for table in (posts, profiles):
        table["skills"] = table.skills.map(lambda joined: sorted(filter(None, joined.split("|"))))
    counts = bids.groupby("post_id").hired.agg(size="size", hires="sum")
    return posts.join(counts, on="post_id").assign(split="train"), bids, contracts, profiles


def as_a_run_finds_them(posts, bids, contracts, profiles):
    copied = posts.set_index("post_id").assign(skills=lambda rows: rows.skills.str.join(SKILL_SEPARATOR))
    of_post = copied[["category", "skills", "employer_id", "posted_at"]].add_prefix("post_")
    bids = bids.join(of_post.join(copied[["size", "hires", "decided_at"]].add_prefix("pool_")), on="post_id")
    bidders = Bidders(
        arrow(bids.assign(**{BID_TIME: bids.bid_at.fillna(bids.post_posted_at)})),
        arrow(contracts.join(of_post, on="post_id")),
        arrow(profiles.assign(skills=profiles.skills.str.join(SKILL_SEPARATOR))),
    )
    keys = pd.MultiIndex.from_frame(bidders.bids.select(["post_id", "contractor_id"]).to_pandas())
    return pd.DataFrame(bidders.attributes() | {"country": bidders.profiles.column("country").to_numpy()}, keys)


@pytest.mark.parametrize("seed", range(4))
def test_histories_are_those_of_a_run(seed):
    posts, bids, contracts, profiles = tables = clean_tables(seed)
    expected = as_a_run_finds_them(*tables)
    published = {"pools": posts, "employers": posts, "bids": bids, "contracts": contracts, "profiles": profiles}
    as_of = to_micros(bids.bid_at.quantile(seed / 3))
    state, found = State({name: arrow(table) for name, table in published.items()}, [], as_of), []
    for post in arrow(posts).to_pylist():
        own = arrow(bids[bids.post_id == post["post_id"]]).to_pylist()
        post |= {"posted_at": post["posted_at"] and to_micros(post["posted_at"]), "skills": tuple(post["skills"])}
        values, countries = state.describe(
            post, [bid | {"bid_at": bid["bid_at"] and to_micros(bid["bid_at"])} for bid in own]
        )
        keys = pd.MultiIndex.from_tuples(
            [(bid["post_id"], bid["contractor_id"]) for bid in own], names=expected.index.names
        )
        found.append(pd.DataFrame(values | {"country": countries}, keys))
    pd.testing.assert_frame_equal(pd.concat(found), expected, check_like=True, rtol=1e-9, atol=1e-9)
    assert (expected.nunique() > 2).all()


def test_texts_are_numbered_by_their_positions():
    texts = ["", "é", *map(str, np.random.default_rng(0).permutation(5000))]
    numbering = Numbering(pa.array(["sliced off", *texts])[1:])
    assert numbering.numbers(texts).tolist() == list(range(len(texts)))
    asked = pa.chunked_array([["é", None], [], ["5000", "00", "sliced off", ""]], pa.string())
    assert numbering.column(asked).tolist() == [1, ABSENT, ABSENT, ABSENT, ABSENT, 0]
    assert Numbering(pa.array([], pa.string())).number("") == ABSENT
