"""The attributes of a bid that has not been made. The scorer's code works them out, from this contractor's state."""

import numpy as np
import pandas as pd

from gigsignal.answers.pool import Pool, skills_of
from gigsignal.answers.text import amount
from gigsignal.errors import GigsignalError
from gigsignal.hiring.serving_tables import SERVING_EMPLOYERS
from gigsignal.lake.published import Published
from gigsignal.serving.attributes import Attributes
from gigsignal.serving.hiring_model import hiring_parameters
from gigsignal.serving.request import Row
from gigsignal.serving.state import State
from gigsignal.serving.times import from_micros, to_micros
from gigsignal.settings.attributes import ATTRIBUTES
from gigsignal.settings.own_columns import OwnColumn


def unmade_bid(published: Published, pool: Pool, contractor_id: str) -> tuple[pd.Series, str]:
    """Returns the bid's attributes, and a note on what was assumed. The caller sets the price attributes."""
    rivals, state = pool.attributes, State.read(published, pool.model.attributes, only=[contractor_id])
    if not len(state.contractors):
        raise GigsignalError(
            f"Contractor {contractor_id!r} has no bid on any post in {published.place}, no contract and no profile."
        )
    dated = published.table("bid_features", ["bid_at"], post_id=[pool.post.post_id]).bid_at.dropna()
    bid_times = [to_micros(time) for time in dated]
    bid_at = state.as_of if pool.post.is_open else max(bid_times, default=None)
    assumed = _assumed_columns(rivals)
    computed = [name for name in rivals if name not in assumed.index and OwnColumn.behind(name).table != "posts"]
    post, bid = _post(published, pool), {"contractor_id": contractor_id, "bid_at": bid_at}
    opened_at = min(bid_times, default=None) if post["posted_at"] is None else post["posted_at"]
    design = hiring_parameters(published)["design"]
    (values,) = Attributes(design, state, computed).of(post, [bid], np.array([np.nan]), np.nan, opened_at)
    attributes = rivals.iloc[0].copy()  # The post's own columns are the same for every bid.
    attributes.loc[computed], attributes.loc[assumed.index] = values, assumed

    facts = [f"{name} {'unknown' if pd.isna(value) else amount(value)}" for name, value in assumed.items()]
    if bid_at is not None:
        moment = "the time of the published run" if pool.post.is_open else "the time of the post's last bid"
        facts.insert(0, f"it comes at {from_micros(bid_at):%Y-%m-%d %H:%M} UTC, {moment}")
    return attributes, "This bid has not been made." + f" Assumed: {'; '.join(facts)}." * bool(facts)


def _assumed_columns(rivals: pd.DataFrame) -> pd.Series:
    """What only the bidder can say. It is taken from the pool's median, except that they were not invited."""
    own = [name for name in rivals if name not in ATTRIBUTES and OwnColumn.behind(name).table == "bids"]
    usual = {name: rivals[name].dropna().median() for name in rivals if name in ("period_days", "invited", *own)}
    labels = {name: np.floor(usual[name]) for name in own if OwnColumn.behind(name).is_label}
    not_invited = {"invited": 0 * usual["invited"]} if "invited" in usual else {}  # Missing, if every rival's is.
    return pd.Series(usual | labels | not_invited, dtype=float)


def _post(published: Published, pool: Pool) -> Row:
    post, of_employer = pool.post, ["employer_id", "employer_country"]
    employer = published.arrow(SERVING_EMPLOYERS.name, of_employer, post_id=[post.post_id]).to_pylist()
    posted_at = None if pd.isna(post.posted_at) else to_micros(post.posted_at)
    known = {
        "post_id": post.post_id,
        "category": post.category,
        "skills": tuple(skills_of(post)),
        "posted_at": posted_at,
    }
    return known | (employer[0] if employer else dict.fromkeys(of_employer))
