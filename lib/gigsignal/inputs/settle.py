"""Bids and contracts meet their posts, in buckets of whole posts. A window and a join take far longer."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gigsignal.inputs.rows import CONTENT, REASON, REFUSED, ROW_STATUS, USED, WEIGHT
from gigsignal.settings.input_tables import FROM_POST, InputTable
from gigsignal.spark.buckets import HASH, Buckets

CONTRACTOR_HASH, POST_HASH = "_contractor_hash", "_post_hash"
SPENT = ("withdrawn", "currency", "exchange_rate")
"""The columns of bids that nothing reads once they are clean."""
_ORPHAN = "post_id is not in posts, or its post was refused"


def settle(rows: pa.Table, table: InputTable, posts: pa.Table, *, needs_post: bool) -> pa.Table:
    """Leaves one used row for each post and contractor, and gives each row its post's columns."""
    rows = _collapse(rows, table)
    post = pc.index_in(rows["post_id"], posts["post_id"].combine_chunks())
    if needs_post:
        orphan = pc.and_(post.is_null(), _is_used(rows))
        rows = _changed(rows, orphan, {ROW_STATUS: REFUSED, REASON: _ORPHAN})
    copied = posts.drop_columns(["post_id", HASH]).take(post)
    return pa.table(_columns(rows) | _columns(copied))


def finish_bids(bids: pa.Table) -> pa.Table:
    """Sets withdrawn bids aside, and converts the others' prices."""
    bids = _changed(bids, pc.and_(bids["withdrawn"], _is_used(bids)), {ROW_STATUS: "withdrawn"})
    in_own_currency = pc.not_equal(bids["currency"], bids["post_currency"]).fill_null(False)
    rate = pc.coalesce(bids["exchange_rate"], pc.if_else(in_own_currency, None, bids["post_exchange_rate"]))
    converted = {
        "price": pc.multiply(bids["price"], rate.fill_null(1.0)),
        "currency": pc.coalesce(bids["currency"], bids["post_currency"]),
        "exchange_rate": rate,
    }
    return _changed(bids, _is_used(bids), converted)


def digest(bids: pa.Table, table: InputTable) -> pa.Table:
    """Enough to count by. A post's used, unhired bids merge into one row for each currency and rate.

    That row has their number as its `WEIGHT`, no contractor, and the least value of every other column.
    """
    merges = pc.and_not(_is_used(bids), bids["hired"].fill_null(False))
    keys = ["post_id", "currency", "exchange_rate"]
    others = [name for name in table.names if name not in (*keys, "contractor_id")]
    groups = bids.select([*keys, *others]).filter(merges).group_by(keys, use_threads=False)
    merged = groups.aggregate([*((name, "min") for name in others), ([], "count_all")])
    merged = merged.rename_columns([*keys, *others, WEIGHT]).append_column(ROW_STATUS, pa.repeat(USED, len(merged)))
    kept = bids.filter(pc.invert(merges))
    return pa.concat_tables([kept.append_column(WEIGHT, pa.repeat(1, len(kept))), merged], promote_options="default")


def by_contractor(bids: pa.Table, table: InputTable, buckets: Buckets) -> pa.RecordBatch:
    """The used bids, in pieces."""
    carried = _columns(bids.select([*(name for name in table.names if name not in SPENT), *FROM_POST]))
    used, is_used = pa.table(carried | {HASH: bids[CONTRACTOR_HASH], POST_HASH: bids[HASH]}), _is_used(bids)
    return buckets.cut("bids", used if pc.all(is_used).as_py() else used.filter(is_used))


def _collapse(rows: pa.Table, table: InputTable) -> pa.Table:
    """Of the rows that share a key, the latest stays used, whatever their order. It is hired if any of them was."""
    pair = rows[HASH].to_numpy() - 3 * rows[CONTRACTOR_HASH].to_numpy()
    shares_key = pd.Index(pair).duplicated(keep=False) & _is_used(rows).to_numpy()
    if not shares_key.any():
        return rows
    key, order = list(table.key), [(name, "descending") for name in (*table.key, *table.latest_by)]
    versions = rows.filter(shares_key).sort_by([*order, (CONTENT, "ascending")])
    seen = versions.select([*key, CONTENT]).to_pandas()
    changes = {
        ROW_STATUS: pa.array(np.select([seen.duplicated(), seen.duplicated(key)], ["duplicate", "repeat"], USED))
    }
    if "hired" in table.columns:
        hired = versions["hired"].cast(pa.float64()).to_pandas().groupby((~seen.duplicated(key)).cumsum())
        changes["hired"] = pa.array(hired.transform("max")).cast(pa.bool_())
    return pa.concat_tables([rows.filter(~shares_key), pa.table(_columns(versions) | changes, rows.schema)])


def _is_used(rows: pa.Table) -> pa.ChunkedArray:
    return pc.equal(rows[ROW_STATUS], USED)


def _changed(rows: pa.Table, where: pa.ChunkedArray, values: dict[str, str | pa.ChunkedArray]) -> pa.Table:
    if not pc.any(where).as_py():
        return rows
    where = where.fill_null(False)
    return pa.table(_columns(rows) | {name: pc.if_else(where, value, rows[name]) for name, value in values.items()})


def _columns(rows: pa.Table) -> dict[str, pa.ChunkedArray]:
    return dict(zip(rows.column_names, rows.columns, strict=True))
