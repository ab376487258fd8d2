"""Whom to invite, and where to bid: what the SQL functions `invite` and `openings` give, without Spark."""

import pandas as pd

from gigsignal.errors import GigsignalError
from gigsignal.lake.published import Published
from gigsignal.matching.functions import FIGURES, NAMING_CONTRACTORS, NO_CONTRACTOR, NO_MODEL
from gigsignal.reputation.ranking_sql import NO_POST


def invite(published: Published, post_id: str | int) -> pd.DataFrame:
    """The contractors suggested for a post, best first. A closed post has none, and an unknown one is an error."""
    rows = _invitations(published, "contractor_id", post_id=[str(post_id)])
    if rows.empty and published.table("pools", ["post_id"], post_id=[str(post_id)]).empty:
        raise GigsignalError(f"{NO_POST}{post_id}")
    return rows.sort_values("rank", ignore_index=True)


def openings(published: Published, contractor_id: str | int) -> pd.DataFrame:
    """The open posts that a contractor is suggested for, the likeliest first. An unknown contractor is an error."""
    ids = [str(contractor_id)]
    rows = _invitations(published, "post_id", contractor_id=ids)
    if rows.empty and all(
        published.table(name, ["contractor_id"], contractor_id=ids).empty for name in NAMING_CONTRACTORS
    ):
        raise GigsignalError(f"{NO_CONTRACTOR}{contractor_id}")
    return rows.sort_values(["probability", "post_id"], ascending=[False, True], ignore_index=True)


def _invitations(published: Published, shown: str, **among: list[str]) -> pd.DataFrame:
    if not published.run.model_id("matching"):
        raise GigsignalError(NO_MODEL)
    return published.table("invitations", [shown, *FIGURES], **among)
