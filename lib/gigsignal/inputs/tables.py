"""The clean tables: every input row, typed and with its status, and each post's pool."""

from gigsignal.settings.input_tables import BIDS, CONTRACTORS, CONTRACTS, FROM_POOL, FROM_POST, POSTS, InputTable
from gigsignal.spark.tables import Columns, Table

ROW_STATUS, REASON, ROW, PERIOD = "_status", "_reason", "_row", "_period"
DIGEST, POST_DIGEST, BIDS_DIGEST = "_digest", "_post_digest", "_bids_digest"
USED, REFUSED, WITHDRAWN, OWN_POST = "used", "refused", "withdrawn", "own_post"
IS_USED = f"{ROW_STATUS} = '{USED}'"
BROKEN_LINE = "the line is broken, or has too few or too many cells"

OWN_COLUMN = "From hiring.extra_features"
"""The comment on a marketplace's own columns, labels included. Released tables are read by it, so it cannot change."""

_STATUS = {
    ROW_STATUS: ("string", "used, duplicate, repeat, withdrawn, own_post, forgotten or refused. Models read used rows"),
    REASON: ("string", "The first rule that a refused row broke"),
    ROW: ("string", "A refused row's values as JSON, or the text of a broken line"),
}
_COPIED = {name: (kind, f"A copy of the post's {name.removeprefix('post_')}") for name, (kind, _) in FROM_POST.items()}
_PERIOD = {PERIOD: ("int", "The stretch of time that the post falls in. Its bids lie in that period's file")}
_DIGEST = {DIGEST: ("bigint", "A hash of the row as it was parsed, by which the next night tells whether it changed")}


def _clean(table: InputTable, added: Columns, other_columns: str = "") -> Table:
    parsed = {name: (kind.sql_type, f"Parsed as {kind.value}") for name, kind in table.columns.items()}
    columns, seldom_repeated = {**parsed, **added, **_STATUS}, (*Table.seldom_repeated, DIGEST)
    return Table(
        f"clean_{table.name}", f"row of {table.name}", columns, None, other_columns, seldom_repeated=seldom_repeated
    )


CLEAN_TABLES = {
    "posts": _clean(POSTS, {}, OWN_COLUMN),
    "bids": _clean(BIDS, _COPIED | FROM_POOL | _PERIOD | _DIGEST, OWN_COLUMN),
    "contractors": _clean(CONTRACTORS, {}, OWN_COLUMN),
    "contracts": _clean(CONTRACTS, _COPIED),
    "pools": Table(
        "clean_pools",
        "post",
        {
            "post_id": ("string", "The post"),
            "category": ("string", "The post's category, in its commonest spelling"),
            "skills": ("array<string>", "The skills asked for, in lower case"),
            "budget": ("double", "The middle of the budget, in the common currency"),
            "budget_min": ("double", "The budget's lower end"),
            "price_type": ("string", "fixed or hourly"),
            "size": ("int", "Bids in the pool"),
            "hires": ("int", "Bids that were hired"),
            "status": (
                "string",
                "trains, or why it cannot teach who is hired: no bids, one bid, no hire, every bid hired, still open, "
                "a refused bid, a self-hire or mixed currencies",
            ),
            "currency": ("string", "The currency of the post's money, if no exchange rate converts it"),
            "posted_at": ("timestamp", "When the post was made"),
            "opened_at": ("timestamp", "posted_at, or without it the time of the first bid"),
            "category_key": ("string", "The category in lower case"),
            "employer_country": ("string", "In upper case"),
            **_PERIOD,
            "employer_id": ("string", "The employer"),
            "is_open": ("boolean", "Whether the post was still open at the run's as_of"),
            "first_bid_at": ("timestamp", "The time of the first bid"),
            "last_bid_at": ("timestamp", "The time of the last bid"),
            "decided_at": ("timestamp", "When the outcome of a post with bids counts as known"),
            "settled_at": ("timestamp", "closed_at, or without that column hiring.open_days after the last bid"),
            "has_settled": ("boolean", "Whether that time has passed, or the post has no time at all"),
            POST_DIGEST: ("bigint", "A hash of the post's clean row"),
            BIDS_DIGEST: ("bigint", "The sum of its bids' _digest"),
        },
    ),
}
