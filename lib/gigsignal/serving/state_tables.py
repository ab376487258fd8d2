"""Reads the published rows that the scorer's state is made of."""

from collections.abc import Sequence

import pyarrow as pa

from gigsignal.errors import GigsignalError
from gigsignal.hiring.serving_tables import SERVING_CONTRACTS, SERVING_EMPLOYERS, SERVING_PROFILES, SERVING_TABLES
from gigsignal.lake.published import Published

_IDS = ("post_id", "contractor_id")
_OF_POOLS = ("post_id", "category", "skills", "size", "hires", "decided_at", "split")
_OF_EMPLOYERS = ("post_id", "employer_id", "settled_at")
_OF_CONTRACTS = [name for name in SERVING_CONTRACTS.columns if name != "run_id"]


def read_state_tables(published: Published, only: Sequence[str] | None = None) -> dict[str, pa.Table]:
    """Everybody's rows or, with `only`, those that these contractors' attributes need."""
    _check_has_state(published)
    people = {} if only is None else {"contractor_id": only}
    tables = {
        "bids": published.arrow("bid_scores", [*_IDS, "hired"], _IDS, **people),
        "contracts": published.arrow(SERVING_CONTRACTS.name, _OF_CONTRACTS, **people),
        "profiles": published.arrow(SERVING_PROFILES.name, **people),
    }

    def posts_in(*names: str) -> dict[str, list[str]]:
        ids = (post_id for name in names for post_id in tables[name]["post_id"].cast(pa.string()).to_pylist())
        return {} if only is None else {"post_id": list(ids)}

    return tables | {
        "pools": published.arrow("pools", _OF_POOLS, **posts_in("bids", "contracts")),
        "employers": published.arrow(SERVING_EMPLOYERS.name, _OF_EMPLOYERS, **posts_in("contracts")),
    }


def _check_has_state(published: Published) -> None:
    # The format counts too, because `rollback` and `forget` give an earlier run empty tables for those that it lacked.
    run = published.run
    if run.format_version < 2 or any(table.name not in run.table_versions for table in SERVING_TABLES):
        raise GigsignalError(
            f"Run {run.run_id} in {published.place} is from an earlier version, which did not publish what a new bid "
            "needs. One `gigsignal score` adds it."
        )
