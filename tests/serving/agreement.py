"""Compares the scorer with what a run published."""

import pandas as pd

from outputs import BID


def assert_scores_as_published(scorer, published, posts, bids, **options):
    """Returns the rows that were compared."""
    by_post = dict(list(bids.groupby("post_id")))
    pools = [(post, by_post[post["post_id"]]) for post in posts.to_dict("records") if post["post_id"] in by_post]
    scored = [scorer.score(*pool, **options) for pool in pools]
    ours = pd.concat([rows for rows in scored if len(rows)])
    theirs = published.table("bid_scores", post_id=[str(post["post_id"]) for post, _ in pools])
    assert list(ours) == list(theirs)
    ours, theirs = (rows.drop(columns="run_id").set_index(BID).sort_index() for rows in (ours, theirs))
    # The network computes in single precision, and rounds a row by its position in the matrix.
    pd.testing.assert_frame_equal(ours, theirs.astype({"hired": object}), rtol=0, atol=2e-6)
    return ours
